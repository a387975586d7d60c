"""The examples of the docs run, page by page, in a folder that holds a copy of `data/`."""

import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import mot_assoc
from mot_assoc import adapters, fusion
from scripts import make_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
# Programs that follow the released docs must keep working. One changes only as the changelog says.
RELEASED = sorted(ROOT.glob("tests/released/*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    """Those of the blocks that start from the shipped data."""
    lines = [line for block in blocks(page, "sh") if " data/" in block for line in block.splitlines()]
    return [shlex.split(line, comments=True) for line in lines]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def beside_data(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES + RELEASED if blocks(page, "python")], ids=name_of)
def test_examples_run(page, beside_data):
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=name_of)
def test_commands_run(page, beside_data, command):
    for program, *arguments in commands(page):
        status, _, errors = command(*arguments)
        assert (program, status) == ("mot-assoc", 0), errors


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / link if link else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_reference_is_current():
    assert make_reference.PAGE.read_text("utf-8") == make_reference.page(), (
        "run python -m scripts.make_reference"
    )


def test_the_reference_has_every_public_name():
    listed = {name.split(".")[-1] for names in make_reference.SECTIONS.values() for name in names.split()}
    assert {*mot_assoc.__all__, *fusion.__all__, *adapters.__all__} <= listed


@pytest.mark.parametrize(
    "path",
    [
        "formats.sequences:find_sequences",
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
