import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from mot_assoc.pipeline.simulation import simulate


@pytest.fixture
def dataset(tmp_path, sample):
    shutil.copytree(sample, tmp_path / "set/train/a")
    shutil.copytree(sample, tmp_path / "set/test/b", ignore=shutil.ignore_patterns("gt"))
    return tmp_path / "set"


def test_demo_runs_from_any_folder_and_leaves_nothing(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = command("demo")
    assert status == 0
    assert float(out.splitlines()[1].split()[1]) > 75
    assert not list(tmp_path.iterdir())


def test_the_version_is_the_installed_one(command):
    assert command("--version") == (0, f"mot-assoc {version('mot-assoc')}\n", "")


def test_the_sample_is_what_the_simulator_makes(sample):
    np.testing.assert_allclose(
        np.loadtxt(sample / "det/det.txt", delimiter=","), simulate(6, 150, 1).detections
    )


def test_every_kind_of_input_gives_the_same_file(command, dataset, tmp_path):
    archive = shutil.make_archive(tmp_path / "labels", "zip", dataset)
    inputs = {
        dataset: "a",
        dataset / "train": "a",
        dataset / "test/b": "b",
        dataset / "train/a/det/det.txt": "det",
    }
    texts = set()
    for index, (path, name) in enumerate([*inputs.items(), (archive, "b")]):
        status, out, _ = command("track", path, "--out", tmp_path / str(index))
        assert status == 0
        assert ("HOTA" in out) == (path != dataset / "test/b")
        texts.add((tmp_path / str(index) / f"{name}.txt").read_text())
    (text,) = texts
    assert {len(line.split(",")) for line in text.splitlines()} == {10}


def test_track_prints_what_eval_finds(command, sample, tmp_path):
    printed = command("track", sample, "--out", tmp_path)[1]
    assert printed == command("eval", sample, tmp_path)[1]
    assert json.loads(command("eval", sample, tmp_path, "--json")[1])["combined"]["MOTA"] > 0.8


def test_an_input_is_never_overwritten(command, sample, tmp_path):
    file = Path(shutil.copy(sample / "det/det.txt", tmp_path))
    status, _, err = command("track", file, "--out", tmp_path)
    assert (status, "overwritten" in err) == (1, True)
    assert file.read_bytes() == (sample / "det/det.txt").read_bytes()


def test_an_interrupted_write_keeps_the_earlier_result(command, sample, tmp_path, monkeypatch):
    def interrupted(path, content):
        path.write_text("half")
        raise KeyboardInterrupt

    (tmp_path / "walkers.txt").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    assert command("track", sample, "--out", tmp_path)[0] == 130
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_bad_sequence_is_named_and_the_others_are_kept(command, dataset, tmp_path):
    (dataset / "test/b/det/det.txt").write_text("1,-1,0,0,5,5,1\n2,-1,0,x,5,5,1\n")
    status, out, err = command("track", dataset, "--out", tmp_path / "out")
    assert (status, "det.txt, line 2" in err, "HOTA" in out) == (1, True, True)
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["a.txt"]


def test_empty_files_and_huge_frame_numbers(command, tmp_path):
    frames = [*range(1, 9), *range(4 * 10**9, 4 * 10**9 + 8)]
    (tmp_path / "far.txt").write_text("".join(f"{frame},-1,0,0,5,9,1\n" for frame in frames))
    (tmp_path / "none.txt").touch()
    for name in ("far", "none"):
        assert command("track", tmp_path / f"{name}.txt", "--out", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/far.txt").read_text().splitlines()[-1].startswith("4000000007,2,")
    assert (tmp_path / "out/none.txt").read_text() == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--solver", "best"], "solver must be"),
        (["--frame-rate", "0"], "frame_rate"),
        (["--config", "no"], "exist"),
    ],
)
def test_bad_options(command, sample, tmp_path, options, message):
    status, _, err = command("track", sample, "--out", tmp_path, *options)
    assert (status, message in err) == (1, True)


def test_scores_that_are_all_weak_get_advice_that_works(command, tmp_path, recwarn):
    seen, config = tmp_path / "seen.txt", tmp_path / "rank.toml"
    seen.write_text("".join(f"{frame},-1,{9 * frame},20,40,100,0.25\n" for frame in range(1, 60)))
    assert command("track", seen, "--out", tmp_path / "moving")[0] == 0
    assert (tmp_path / "moving/seen.txt").read_text()
    seen.write_text("".join(f"{frame},-1,50,20,40,100,0.25\n" for frame in range(1, 30)))
    config.write_text('score_scale = "rank"')
    assert command("track", seen, "--out", tmp_path / "rank", "--config", config)[0] == 0
    assert (tmp_path / "rank/seen.txt").read_text() and not recwarn.list
    with pytest.warns(UserWarning, match=config.read_text()):
        command("track", seen, "--out", tmp_path / "auto")
