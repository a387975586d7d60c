"""What users stored with earlier releases. The files are simulated."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mot_assoc import FusionTracker, Settings, Tracker
from mot_assoc.pipeline.fuse_logs import fuse_logs
from mot_assoc.pipeline.simulation import simulate
from mot_assoc.pipeline.tuning import tune
from mot_assoc.tracking.model import DEFAULTS

STORED = Path(__file__).parent / "stored/1"
FOLDERS = (STORED, STORED.with_name("2"))


def test_a_tracker_goes_on_and_can_be_saved_again(tmp_path):
    Tracker.load(STORED / "tracker.npz").save(tmp_path / "again.npz")
    tracker, later = Tracker.load(tmp_path / "again.npz"), np.load(STORED / "tracker-next.npz")
    assert (tracker.settings.class_matching, tracker.settings.score_scale) == ("strict", "rank")
    for boxes, scores, expected in zip(later["boxes"], later["scores"], later["detection_ids"], strict=True):
        tracks = tracker.update(boxes, scores, later["classes"], embeddings=later["embeddings"])
        assert tracks.detection_ids.tolist() == expected.tolist()


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_fusion_tracker_goes_on(folder, tmp_path):
    FusionTracker.load(folder / "fusion.npz").save(tmp_path / "again.npz")
    tracker, later = FusionTracker.load(tmp_path / "again.npz"), np.load(folder / "fusion-next.npz")
    for points, time, expected in zip(later["points"], later["times"], later["detection_ids"], strict=True):
        assert tracker.update("lidar", points, timestamp=time).detection_ids.tolist() == expected.tolist()


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_late_scan_reaches_back_into_a_stored_history(folder):
    tracker, later = FusionTracker.load(folder / "fusion.npz"), np.load(folder / "fusion-next.npz")
    before = tracker.predict(later["times"][0])
    tracker.update("lidar", [], timestamp=later["times"][0] - 0.73)
    after = tracker.predict(later["times"][0])
    assert (tracker.refused_scans, after.ids.tolist()) == (0, before.ids.tolist())
    assert after.positions == pytest.approx(before.positions, abs=0.2)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_rig_file_gives_its_four_objects(folder, tmp_path):
    assert fuse_logs(folder / "drive/rig.toml", tmp_path / "out.csv").tracks["id"].nunique() == 4


def test_a_tracker_of_format_2_goes_on():
    tracker, later = Tracker.load(FOLDERS[1] / "tracker.npz"), np.load(FOLDERS[1] / "tracker-next.npz")
    for boxes, scores, expected in zip(later["boxes"], later["scores"], later["detection_ids"], strict=True):
        tracks = tracker.update(boxes, scores, later["classes"], embeddings=later["embeddings"])
        assert tracks.detection_ids.tolist() == expected.tolist()


def test_settings_mean_what_they_did():
    assert Settings.load(STORED / "settings.toml") == Settings(
        max_lost_seconds=5, class_groups=[[2, 7]], min_score=0.2
    )


def test_tuned_constants_go_to_their_successors_and_one_message_names_the_rest():
    with pytest.warns(UserWarning, match="tune` again: noise, size_noise") as caught:
        settings = Tracker.from_settings(Settings.load(STORED / "tuned.toml")).settings
    assert len(caught) == 1
    assert settings.model["speed"] == pytest.approx(DEFAULTS["speed"] * 3.15 / 3.8)
    assert (settings.max_lost_seconds, settings.class_matching) == (5, "strict")


def test_old_trials_are_left_alone(tmp_path):
    journal = Path(shutil.copy(STORED / "tuned.toml.trials", tmp_path))
    simulate(4, 30).write(tmp_path / "video")
    tune(tmp_path / "video", tmp_path / "tuned.toml", trials=3)
    assert journal.read_bytes() == (STORED / "tuned.toml.trials").read_bytes()


SECOND = {
    "box": lambda step: [[step, 0, step + 40, 100], [300, 2 * step, 340, 2 * step + 100]],
    "point": lambda step: [[step, 0, 5], [300, 2 * step, 9]],
    "keypoints": lambda step: [[[step + 1, 1], [step + 40, 100]], [[300, 2 * step], [340, 2 * step + 100]]],
    "oriented": lambda step: [[step, 0, 40, 100, 0.3], [300, 2 * step, 40, 100, 1]],
}


@pytest.mark.parametrize("shape", SECOND)
def test_trackers_of_format_2_go_on(shape):
    """Each was saved after the steps 0 to 9."""
    tracker = Tracker.load(Path(__file__).parent / f"stored/2/{shape}.npz")
    tracks = tracker.update(SECOND[shape](10)[::-1])
    assert (tracker.settings.shape, tracks.detection_ids.tolist()) == (shape, [2, 1])
    assert tracks.velocities[:, :2] == pytest.approx(np.array([[30, 0], [0, 60]]), abs=10)


def test_a_fusion_tracker_of_format_2_goes_on():
    """Two classes with their own motion, at x = t and y = 30 + 2 t, were seen at 10 Hz for a second."""
    tracks = FusionTracker.load(Path(__file__).parent / "stored/2/fusion-by-class.npz").update(
        "lidar", [[0, 32], [1, 0]], classes=[1, 0], timestamp=1
    )
    assert tracks.detection_ids.tolist() == [2, 1]
    assert tracks.velocities == pytest.approx(np.array([[1, 0], [0, 2]]), abs=0.1)
