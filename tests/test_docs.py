"""Every Python block of the docs runs, page by page, in a folder that holds a copy of `data/`."""

import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from scripts.examples import classic_pipeline

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Programs that follow the released docs must keep working. One changes only as the changelog says.
RELEASED = sorted(ROOT.glob("tests/released/*.md"))


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES + RELEASED if python_blocks(page)],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_classic_pipeline(sample, tmp_path):
    assert classic_pipeline.run(sample, tmp_path / "trails.png") > 0.7
    assert (tmp_path / "trails.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "path",
    [
        "pipeline.kitti:fuse_kitti",
        "pipeline.tuning:tune",
        "pipeline.simulation:simulate",
        "pipeline.rig_simulation:simulate_rig",
        "viz.report:write_report",
        "viz.video:render",
    ],
)
def test_released_names_are_at_home(path):
    module, name = f"mot_assoc.{path}".split(":")
    assert getattr(import_module(module), name).__module__ == module
