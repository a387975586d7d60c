"""Ordinary scenes, with no settings."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from mot_assoc import InputError, Settings, Tracker, track_offline
from scripts.fitting import plain_scenes
from scripts.fitting.plain_scenes import IMAGE, Scene, steps, within_image
from tests.scenes import person, settle

SCENES = [plain_scenes.scenes(seed) for seed in (20, 21, 22)]  # the fit uses other seeds


def live(scene, **settings):
    """Each frame's boxes, and the result for them."""
    tracker, (frames, boxes, scores, last_frame) = Tracker(**settings), scene.finished().recording[:4]
    for frame in range(1, last_frame + 1):
        yield boxes[frames == frame], tracker.update(boxes[frames == frame], scores[frames == frame]), tracker


@pytest.mark.parametrize("name", SCENES[0])
def test_each_object_has_one_id_and_false_alarms_none(name):
    assert [scenes[name].faults() for scenes in SCENES] == [0, 0, 0]


@pytest.mark.parametrize("camera", ["auto", "fixed", "moving"])
@pytest.mark.parametrize("count", [1, 3, 12])
@pytest.mark.parametrize("pace", [0, -4])
def test_velocities_follow_a_stop_or_a_reversal(camera, count, pace):
    scene = Scene()
    for who in range(count):
        scene.add(who, steps((60, 4), (60, pace)), 200 * who)
    *_, (_, tracks, tracker) = live(scene, camera=camera)
    assert tracks.ids.tolist() == list(range(1, count + 1))
    np.testing.assert_allclose(tracks.velocities, [[30 * pace, 0]] * count, atol=12)
    np.testing.assert_allclose(
        tracker.predict(tracks.timestamp + 1).boxes[:, 0], tracks.boxes[:, 0] + 30 * pace, atol=12
    )


def test_velocities_include_the_callers_camera_motion():
    tracker = Tracker()
    for frame in range(30):
        tracks = tracker.update([person(5 * frame)], camera_motion=[[1, 0, 5], [0, 1, 0]])
    np.testing.assert_allclose(tracks.velocities, [[150, 0]], atol=1)
    np.testing.assert_allclose(tracker.predict().boxes, [person(150)], atol=0.1)


@pytest.mark.parametrize(
    ("camera", "n_seen", "is_moved"),
    [("auto", 1, False), ("auto", 5, True), ("fixed", 5, False), ("moving", 1, True)],
)
def test_a_lost_track_moves_with_the_others_only_if_the_camera_does(camera, n_seen, is_moved):
    tracker = Tracker(camera=camera)
    settle(tracker, [person(0, 200 * lane) for lane in range(n_seen + 1)], 30)
    for frame in range(1, 11):
        tracks = tracker.update([person(3 * frame, 200 * lane) for lane in range(n_seen)])
    assert tracks.lost_tracks.boxes[0, 0] == pytest.approx(30 * is_moved, abs=10)


@pytest.mark.parametrize("image_size", [None, IMAGE])
@pytest.mark.parametrize("pace", [10, 15])
def test_a_box_cut_by_the_border_follows_its_detection(image_size, pace):
    scene = Scene().add(1, 500, 1080 - steps((50, pace)), (180, 240), cut=within_image)
    for boxes, tracks, _ in live(scene, image_size=image_size):
        np.testing.assert_allclose(tracks.boxes, boxes, atol=9)


def test_existence_falls_with_misses_and_is_low_for_weak_boxes():
    tracker = Tracker()
    tracks = settle(tracker, [person(0), person(300)], 30, scores=[0.9, 0.1])
    assert tracks.existence[0] > 0.9 > 0.2 > tracks.all_tracks.existence[1]
    lost = [tracker.update([]).lost_tracks.existence[0] for _ in range(20)]
    assert (np.diff(lost) < 0).all()


def test_a_weak_box_is_no_track_offline_either():
    rows = [
        [frame, -1, x, 0, 40, 100, score] for frame in range(1, 90) for x, score in ((0, 0.2), (300, 0.9))
    ]
    assert set(track_offline(rows)[:, 2].round()) == {300}


def test_no_embedding_opens_the_euclidean_gate():
    tracker = Tracker(metric="euclidean", max_distance_box_sizes=1)
    settle(tracker, [person(0), person(900)], 30, embeddings=np.eye(2))
    tracks = tracker.update([person(50, 150), person(900)], embeddings=np.eye(2))
    assert tracks.lost_tracks.ids.tolist() == [1]


@pytest.mark.parametrize(
    "start",
    [
        datetime(2024, 5, 1),
        datetime(2024, 5, 1, tzinfo=UTC),
        np.datetime64("2024-05-01", "ns"),
        pd.Timestamp("2024-05-01", tz="Europe/Oslo"),
        timedelta(0),
        np.timedelta64(0, "ms"),
    ],
)
def test_dates_are_timestamps(start):
    tracker = Tracker()
    step = np.timedelta64(40, "ms") if isinstance(start, np.generic) else timedelta(milliseconds=40)
    for frame in range(50):
        tracks = tracker.update([person(2 * frame)], timestamp=start + frame * step)
    np.testing.assert_allclose(tracks.velocities, [[50, 0]], atol=1)


@pytest.mark.parametrize("start", [0, 1.7e9])
@pytest.mark.parametrize("unit", [1e3, 1e6, 1e9])
def test_numbers_that_cannot_be_seconds(start, unit):
    tracker = Tracker()
    with pytest.raises(InputError, match="must be seconds"):
        for frame in range(3):
            tracker.update([person(0)], timestamp=(start + frame / 30) * unit)


@pytest.mark.parametrize("offline", [[], ["--offline"]])
@pytest.mark.parametrize("labels", [("0", "2"), ("person", "car")])
def test_the_command_keeps_a_person_and_a_later_car_apart(command, tmp_path, labels, offline):
    lines = [f"{n},-1,0,0,80,100,0.9,{labels[n > 60]}\n" for n in (*range(1, 61), *range(90, 150))]
    (tmp_path / "yard.txt").write_text("".join(lines))
    assert command("track", tmp_path / "yard.txt", "--out", tmp_path / "out", *offline)[0] == 0
    rows = [line.split(",") for line in (tmp_path / "out/yard.txt").read_text().splitlines()]
    assert {(row[1], row[7]) for row in rows} == {("1", labels[0]), ("2", labels[1])}


@pytest.mark.parametrize("frames", [range(1, 200, 5), np.cumsum([2, 3] * 40)])
def test_results_have_only_the_frames_on_which_the_detector_ran(command, tmp_path, frames):
    rows = np.array([[frame, -1, 2 * frame, 0, 40, 100, 0.9] for frame in frames])
    np.savetxt(tmp_path / "walk.txt", rows, delimiter=",")
    command("track", tmp_path / "walk.txt", "--out", tmp_path / "out")
    for result in (np.loadtxt(tmp_path / "out/walk.txt", delimiter=","), track_offline(rows, Settings())):
        assert result[:, :2].tolist() == [[frame, 1] for frame in frames]
