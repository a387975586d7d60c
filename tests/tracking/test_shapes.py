"""Points, keypoints and oriented boxes, on simulated scenes whose identities are known."""

import pickle

import numpy as np
import pytest

from mot_assoc import InputError, Settings, Tracker
from mot_assoc.pipeline.run import track_recording
from mot_assoc.tracking.replay import Recording
from mot_assoc.tracking.shapes import SHAPES
from scripts.benchmarks import bench_shapes as bench

OTHERS = [name for name in SHAPES if name != "box"]
POSE = np.random.default_rng(1).uniform((-20, -50), (20, 50), (17, 2))


def scene(shape, n_frames=40, seed=0):
    """Five objects in lanes. Yields the truth, and the detections in the same order."""
    rng = np.random.default_rng(seed)
    for frame in range(n_frames):
        centres = np.column_stack([100 + frame * np.arange(1, 6), 200.0 * np.arange(1, 6)])
        if shape == "point":
            truth, noise = centres, 0.5
        elif shape == "keypoints":
            truth, noise = centres[:, None] + POSE, 1.5
        else:
            truth = np.column_stack([centres, np.tile((60, 20, 2.5 + 0.04 * frame), (5, 1))])
            noise = (1, 1, 1, 1, 0.02)
        yield truth, rng.normal(truth, noise)


def shapes_of(tracks, shape):
    return getattr(tracks, {"point": "points"}.get(shape, shape))


def consistency(frames, **settings):
    """IDF1, where each frame is the objects' numbers and their detections."""
    tracker = Tracker(**settings)
    ids = [tracker.update(found).detection_ids for _, found in frames]
    return bench.idf1(np.concatenate([numbers for numbers, _ in frames]).astype(float), np.concatenate(ids))


@pytest.mark.parametrize("unit", [1e-6, 1, 1e5])
@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(
    ("walk", "speed", "noise", "missed"),
    [(0.03, 0, 0, 0), (0.005, 0.2, 0.01, 0.1), (0, 0, 0.04, 0.1), (0, 0.1, 0, 0)],
)
def test_points_need_no_radius(walk, speed, noise, missed, dims, unit):
    rng, frames = np.random.default_rng(0), []
    places, velocities = rng.random((60, dims)) * 60 ** (1 / dims), rng.normal(0, speed, (60, dims))
    for _ in range(40):
        places, seen = (
            rng.normal(places + velocities, walk),
            rng.permutation(np.flatnonzero(rng.random(60) >= missed)),
        )
        frames.append((seen, unit * rng.normal(places, noise)[seen]))
    assert consistency(frames, shape="point") > 0.93


@pytest.mark.parametrize("step", [(0, 0), (3, 4), (500, 0)])
def test_a_lone_point_keeps_its_id(step):
    assert consistency([([0], [np.multiply(step, frame)]) for frame in range(20)], shape="point") == 1


def test_points_in_3d_may_lie_above_each_other():
    assert (
        consistency([([0, 1], [[1, 1, frame], [1, 1, 50 + frame]]) for frame in range(9)], shape="point") == 1
    )


def test_a_point_that_bounces_keeps_its_id():
    rng = np.random.default_rng(0)
    places = [[(abs(20 - frame) * 5, 0), (frame * 5, 400), (900, frame * 5)] for frame in range(40)]
    assert consistency([([0, 1, 2], rng.normal(each, 0.2)) for each in places], shape="point") == 1


def test_still_and_restless_points_in_one_scene():
    rng, frames = np.random.default_rng(0), []
    places = np.column_stack([np.arange(12) % 4, np.arange(12) // 4]) * 200.0
    for _ in range(40):
        places = rng.normal(places, np.where(np.arange(12) % 4, 0.1, 8)[:, None])
        frames.append((np.arange(12), places))
    assert consistency(frames, shape="point") > 0.97


def test_a_scene_that_speeds_up_is_learned_anew():
    rng, frames = np.random.default_rng(0), []
    places = rng.random((100, 2)) * 10
    for frame in range(60):
        places = rng.normal(places, 0.001 if frame < 20 else 0.04)
        frames.append((np.arange(100) + 100 * (frame >= 20), places))
    assert consistency(frames, shape="point") > 0.6


def test_max_distance_bounds_every_link():
    tracker = Tracker(shape="point", max_distance=2)
    ids = [tracker.update([[x, 0]]).detection_ids[0] for x in (0, 1.9, 3.8, 5.7, 7.8)]
    assert ids[:4] == [1] * 4 and ids[4] != 1


def test_points_have_velocities_and_predictions():
    tracker = Tracker(10, shape="point")
    for frame in range(20):
        tracks = tracker.update([[frame, 0, -2 * frame]])
    assert tracks.velocities[0] == pytest.approx([10, 0, -20])
    assert tracker.predict(2.1).points[0] == pytest.approx([21, 0, -42], abs=0.1)
    assert tracks.covariances.shape == (1, 3, 3)


def test_the_real_films(real_data):
    films = [bench.read_film(real_data, name) for name in bench.RADII]
    assert np.mean([bench.idf1(film["track"].to_numpy(), bench.live_ids(film)) for film in films]) > 0.82


@pytest.mark.parametrize("missing", ["nan", "origin", "score"])
def test_keypoints_are_filtered_and_the_missing_ones_filled_in(missing):
    tracker, rng, errors = Tracker(shape="keypoints"), np.random.default_rng(0), []
    for frame, (truth, found) in enumerate(scene("keypoints", 80)):
        is_missing = rng.random((5, 17)) < 0.3
        is_missing[:, np.argsort(POSE[:, 1])[6:]] |= 40 < frame < 50  # only the upper body shows
        found[is_missing] = {"nan": np.nan, "origin": 0, "score": 777}[missing]
        tracks = tracker.update(np.dstack([found, 0.9 * ~is_missing]) if missing == "score" else found)
        assert tracks.detection_ids.tolist() == [1, 2, 3, 4, 5]
        assert ((tracks.keypoint_scores == 0) == is_missing).all()
        errors.append(tracks.keypoints - truth)
    assert np.sqrt(np.mean(np.square(errors[15:]))) < 1.5


def test_poses_tell_apart_people_in_the_same_box():
    tracker, rng = Tracker(shape="keypoints"), np.random.default_rng(0)
    tracker.update([POSE + 100, np.add(POSE[::-1], (160, 100))])
    for frame in range(60):
        poses = [POSE + 100, np.add(POSE[::-1], (100 + abs(60 - 3 * frame), 100))]
        order = rng.permutation(2)
        assert (tracker.update(rng.normal(poses, 1)[order]).detection_ids == order + 1).all()


def test_a_lone_keypoint_continues_a_track_but_starts_none():
    tracker, lone = Tracker(shape="keypoints"), np.full((17, 2), np.nan)
    lone[3] = POSE[3] + 100
    tracker.update([POSE + 100])
    tracks = tracker.update([lone, lone + 500, lone * np.nan])
    assert tracks.detection_reasons.tolist() == ["", "no area", "no area"]


def test_a_rectangle_is_the_same_with_its_sides_swapped_or_its_angle_wrapped():
    plain, varied, rng = Tracker(shape="oriented"), Tracker(shape="oriented"), np.random.default_rng(0)
    for frame, (truth, found) in enumerate(scene("oriented")):
        expected, quarters = plain.update(found), rng.integers(-4, 5, 5) * (frame > 0)
        found[:, 4] += quarters * np.pi / 2
        found[quarters % 2 == 1, 2:4] = found[quarters % 2 == 1, 3:1:-1]
        tracks = varied.update(found)
        assert tracks.ids.tolist() == [1, 2, 3, 4, 5]
        assert tracks.oriented == pytest.approx(expected.oriented)
        assert np.abs(np.sin((tracks.oriented[:, 4] - truth[:, 4]) / 2)).max() < 0.05


def test_parked_vehicles_switch_less_than_their_upright_bounds():
    turned, upright = (bench.parked_errors(shape, 0) for shape in ("oriented", "box"))
    assert 2 * turned[0] <= upright[0] and turned[1] <= upright[1]


@pytest.mark.parametrize("shape", OTHERS)
def test_shapes_follow_the_cameras_motion(shape):
    tracker, (truth, _) = Tracker(shape=shape), next(scene(shape))
    for _ in range(5):
        before = tracker.update(truth)
    turn = np.array([[0.96, -0.28, 3000], [0.28, 0.96, 50]])
    truth[..., :2] = truth[..., :2] @ turn[:, :2].T + turn[:, 2]
    truth[..., 4:] += np.arcsin(0.28)
    tracks = tracker.update(truth, camera_motion=turn)
    assert tracks.detection_ids.tolist() == before.ids.tolist()
    assert shapes_of(tracks, shape)[..., :2] == pytest.approx(truth[..., :2], abs=2)


@pytest.mark.parametrize("shape", OTHERS)
def test_a_restored_tracker_goes_on_exactly(shape, tmp_path):
    tracker = Tracker(shape=shape).warmup()
    assert len(shapes_of(tracker.update([]), shape)) == 0
    for frame, (_, found) in enumerate(scene(shape, 12)):
        tracker.save(tmp_path / "state")
        restored = pickle.loads(pickle.dumps(Tracker.load(tmp_path / "state")))
        found = found[: 0 if frame == 7 else 3 + frame % 3]
        ours, theirs = tracker.update(found).all_tracks, restored.update(found).all_tracks
        assert np.array_equal(shapes_of(ours, shape), shapes_of(theirs, shape))
        assert np.array_equal(ours.boxes, theirs.boxes) and len(ours.boxes) == len(ours.velocities)


@pytest.mark.parametrize("shape", OTHERS)
def test_files_give_what_live_frames_do_and_hindsight_fills_gaps(shape):
    tracker, frames, rows, live, truths = Tracker(shape=shape), [], [], [], []
    for frame, (truth, found) in enumerate(scene(shape)):
        found = found[int(20 <= frame < 23) :]
        frames, rows, truths = [*frames, *[frame] * len(found)], [*rows, *found], [*truths, truth[0]]
        live.extend(shapes_of(tracker.update(found), shape))
    flat = SHAPES[shape].flat(rows)
    recording = Recording(np.array(frames), np.empty((0, 4)), np.ones(len(flat)), 39, shapes=flat)

    def as_given(result):
        return result[:, 9:].reshape(len(result), -1, 3)[..., :2] if shape == "keypoints" else result[:, 9:]

    assert as_given(track_recording(recording, Settings(shape=shape))) == pytest.approx(np.array(live))
    offline = track_recording(recording, Settings(shape=shape), offline=True)
    assert len(offline) == 200
    assert as_given(offline[offline[:, 1] == 1])[..., :2] == pytest.approx(np.array(truths)[..., :2], abs=6)


@pytest.mark.parametrize(
    ("shape", "first", "then", "cause"),
    [
        ("box", [], [[1, 2]], r"\(N, 4\)"),
        ("point", [], [[1, 2, 3, 4]], r"\(N, 2\) or \(N, 3\)"),
        ("point", [[1, 2]], [[1, 2, 3]], "first had"),
        ("keypoints", [POSE], [POSE[:5]], "first had"),
        ("keypoints", [], POSE, r"\(N, K, 2\)"),
        ("oriented", [], [[1, 2, 3, 4]], r"\(N, 5\)"),
    ],
)
def test_the_shape_is_stated_and_never_guessed(shape, first, then, cause):
    tracker = Tracker(shape=shape)
    count = len(tracker.update(first))
    with pytest.raises(InputError, match=cause):
        tracker.update(then)
    assert len(tracker.update(first)) == count


@pytest.mark.parametrize("shape", ["point", "oriented"])
@pytest.mark.parametrize("broken", [np.nan, np.inf, 1e300])
def test_a_broken_row_is_skipped(shape, broken):
    tracker = Tracker(shape=shape)
    for frame, (_, found) in enumerate(scene(shape, 10)):
        rows = np.vstack([found, found[0]])
        rows[5, frame % 2 if broken == 1e300 else frame % rows.shape[1]] = broken
        assert tracker.update(rows).detection_ids.tolist() == [1, 2, 3, 4, 5, -1]
