"""What users stored with earlier releases. The files are simulated."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mot_assoc import FusionTracker, Settings, Tracker
from mot_assoc.pipeline.simulation import simulate
from mot_assoc.pipeline.tuning import tune
from mot_assoc.tracking.model import DEFAULTS

STORED = Path(__file__).parent / "stored/1"


def test_a_tracker_goes_on_and_can_be_saved_again(tmp_path):
    Tracker.load(STORED / "tracker.npz").save(tmp_path / "again.npz")
    tracker, later = Tracker.load(tmp_path / "again.npz"), np.load(STORED / "tracker-next.npz")
    assert (tracker.settings.class_matching, tracker.settings.score_scale) == ("strict", "rank")
    for boxes, scores, expected in zip(later["boxes"], later["scores"], later["detection_ids"], strict=True):
        tracks = tracker.update(boxes, scores, later["classes"], embeddings=later["embeddings"])
        assert tracks.detection_ids.tolist() == expected.tolist()


def test_a_fusion_tracker_goes_on(tmp_path):
    FusionTracker.load(STORED / "fusion.npz").save(tmp_path / "again.npz")
    tracker, later = FusionTracker.load(tmp_path / "again.npz"), np.load(STORED / "fusion-next.npz")
    for points, time, expected in zip(later["points"], later["times"], later["detection_ids"], strict=True):
        assert tracker.update("lidar", points, timestamp=time).detection_ids.tolist() == expected.tolist()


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
