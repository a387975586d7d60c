import shutil

import optuna
import pytest

from mot_assoc import Settings
from mot_assoc.pipeline.simulation import simulate
from mot_assoc.pipeline.tuning import search as fitting
from mot_assoc.pipeline.tuning import tune


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for seed, name in enumerate("abc"):
        simulate(8, 60, seed).write(folder / name)
    shutil.copytree(folder / "b", folder / "b-other-detector")
    return folder


def counted_trials(monkeypatch):
    calls, merit = [], fitting.merit
    monkeypatch.setattr(fitting, "merit", lambda *arguments: calls.append(1) or merit(*arguments))
    return calls


def test_the_command_reports_both_parts_and_its_file_drives_track(command, videos, tmp_path):
    (tmp_path / "start.toml").write_text("max_lost_seconds = 1\nclass_groups = [[2, 7]]\n")
    out = tmp_path / "tuned.toml"
    status, table, _ = command(
        "tune", videos, "--out", out, "--trials", 25, "--config", tmp_path / "start.toml"
    )
    assert status == 0
    assert [line.split()[0] for line in table.splitlines() if "(held out)" in line] == [
        "b",
        "b-other-detector",
    ]
    assert (Settings.load(out).max_lost_seconds, Settings.load(out).class_groups) == (1, ((2, 7),))
    tuned_hota = next(line for line in table.splitlines() if line.startswith("a ")).split()[4]
    assert tuned_hota in command("track", videos / "a", "--out", tmp_path, "--config", out)[1]


@pytest.mark.parametrize("offline", [False, True])
def test_an_interrupted_search_resumes_to_the_same_result(videos, tmp_path, monkeypatch, offline):
    def interrupt(done, _):
        if done == 23:
            raise KeyboardInterrupt

    unbroken = tune(videos, tmp_path / "unbroken.toml", trials=30, offline=offline)
    with pytest.raises(KeyboardInterrupt):
        tune(videos, tmp_path / "resumed.toml", trials=30, offline=offline, progress=interrupt)
    assert not (tmp_path / "resumed.toml").exists()
    calls = counted_trials(monkeypatch)
    assert tune(videos, tmp_path / "resumed.toml", trials=30, offline=offline).settings == unbroken.settings
    assert len(calls) == 7 + 1  # the trials left, and the mean of the good ones


def test_held_out_truth_has_no_say(videos, tmp_path):
    shutil.copytree(videos / "a", tmp_path / "alone/a")
    alone = tune(tmp_path / "alone", tmp_path / "alone.toml", trials=22)
    assert tune(videos, tmp_path / "all.toml", trials=22, hold_out="[bc]*").settings == alone.settings
    assert list(alone.after) == ["fitted"]


def test_bad_input(command, videos, tmp_path):
    out = tmp_path / "tuned.toml"
    assert "some but not all" in command("tune", videos, "--out", out, "--hold-out", "*")[2]
    assert "overwritten" in command("tune", videos, "--out", videos / "a/gt/gt.txt")[2]
    (tmp_path / "tuned.toml.trials").write_text("notes")
    assert "not a record of trials" in command("tune", videos, "--out", out)[2]


def test_it_finds_the_setting_for_a_detector_that_scores_low(tmp_path):
    scene = simulate(8, 60)
    scene.detections[:, 6] /= 5
    scene.write(tmp_path / "low")
    tuning = tune(tmp_path / "low", tmp_path / "tuned.toml", trials=6)
    assert tuning.settings.score_scale == "rank"
    assert tuning.after["fitted"].combined["HOTA"] > 0.5 > tuning.before["fitted"].combined["HOTA"]


def test_it_says_when_nothing_is_better(command, tmp_path):
    for place in ("det/det.txt", "gt/gt.txt"):
        (tmp_path / "still" / place).parent.mkdir(parents=True)
        (tmp_path / "still" / place).write_text("".join(f"{n},1,0,0,40,100,1\n" for n in range(1, 30)))
    out = tmp_path / "tuned.toml"
    assert "Found nothing better" in command("tune", tmp_path / "still", "--out", out, "--trials", 8)[1]
    assert Settings.load(out) == Settings()


def test_trials_of_other_data_are_neither_used_nor_touched(tmp_path, monkeypatch):
    scene, journal = simulate(8, 60), tmp_path / "tuned.toml.trials"
    scene.write(tmp_path / "video")
    tune(tmp_path / "video", tmp_path / "tuned.toml", trials=4)
    kept, calls = journal.read_bytes(), counted_trials(monkeypatch)
    scene.truth[::2, 6:8] = 0, 7  # only the rules see this: a distractor
    scene.write(tmp_path / "video")
    tune(tmp_path / "video", tmp_path / "tuned.toml", trials=4)
    assert len(calls) >= 4
    assert journal.read_bytes() == kept


def test_the_log_level_of_optuna_stays(videos, tmp_path):
    level = optuna.logging.get_verbosity()
    tune(videos, tmp_path / "tuned.toml", trials=2)
    assert optuna.logging.get_verbosity() == level
