"""Cut edges, lost frames, odd scores and hard spells, with no settings. All scenes are simulated."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mot_assoc import Settings, Tracker, evaluate, track_offline
from mot_assoc.pipeline.simulation import simulate
from mot_assoc.tracking.replay import Recording, replay
from scripts.fitting.plain_scenes import CAR, IMAGE, PERSON, TRUCK, Scene, steps, within_image
from scripts.fitting.scene_families import load_families
from tests.scenes import crowd, history, person

SEEDS = range(30, 34)


def with_image(seed, frame_rate=30):
    return Scene(seed, Settings(frame_rate, IMAGE))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("image_size", [None, IMAGE])
@pytest.mark.parametrize(("start", "pace"), [(-160, 6), (-160, 25), (1920, -12), (1920, -30)])
def test_a_car_that_enters_by_the_border_gets_one_id(seed, image_size, start, pace):
    scene = Scene(seed, Settings(image_size=image_size)).bystanders(2, 70)
    scene.add(1, start + steps((60, pace)), 400, (160, 80), first=10, cut=within_image, patience=2)
    assert scene.finished().faults() == 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_cut", [False, True])
def test_queued_cars_keep_their_ids_behind_a_bus(seed, is_cut):
    scene, bus = with_image(seed), -100 + steps((300, 6))
    for who, left in enumerate((600, 750, 900)):
        scene.add(who, np.full(300, left), 500, (110, 70), cut=hidden_by(bus, 420, is_cut), label=CAR)
    assert scene.add(9, bus, 400, (420, 190), cut=within_image, label=CAR).finished().faults() == 0


def hidden_by(lefts, length, is_cut):
    def cut(boxes):
        visible, is_before = boxes.copy(), boxes[:, 0] + boxes[:, 2] < 2 * lefts + length
        visible[:, 2] = np.where(is_before, np.minimum(boxes[:, 2], lefts), boxes[:, 2])
        visible[:, 0] = np.where(is_before, boxes[:, 0], np.maximum(boxes[:, 0], lefts + length))
        is_missed = visible[:, 2] - visible[:, 0] < 40
        boxes = visible if is_cut else boxes
        boxes[is_missed, 2] = -np.inf
        return boxes

    return cut


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("pace", [0, 2])
def test_two_who_share_a_box_part_with_their_own_ids(seed, pace):
    apart, along = 100 - steps((30, 0), (35, 2), (60, 0), (35, -2), (30, 0)), 500 + steps((190, pace))
    rng, tracker, ids = np.random.default_rng(seed), Tracker(), []
    for x, gap in zip(along, apart, strict=True):
        left, right = np.array(person(x - gap / 2)), np.array(person(x + gap / 2))
        boxes = [left, right] if gap > 38 else [[*left[:2], *right[2:]]]
        ids.append(tracker.update(rng.normal(boxes, 1), [0.85] * len(boxes)).detection_ids.tolist())
    assert {tuple(each) for each in ids if len(each) == 2} == {(1, 2)}
    assert np.concatenate(ids).max() == 2


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stream_that_loses_frames_keeps_its_cars(seed):
    rng, scene = np.random.default_rng(seed), with_image(seed, 25)
    times = np.cumsum(np.where(np.arange(500) % 37 == 36, rng.integers(5, 14, 500), 1))
    for who in range(30):
        way, lane = (-1) ** who, who % 4
        x = 960 + way * ((9 + lane) * times - 230 * who - 1100)
        scene.add(who, x, 300 + 110 * lane, (120, 70), cut=within_image, patience=3)
    assert scene.finished().faults() == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_a_parked_car_gets_its_id_back_at_once_while_others_drive_past(seed):
    scene = with_image(seed, 10)
    for first, count in ((1, 40), (51, 40)):
        scene.add(0, np.full(count, 900), 400, (120, 70), first=first, score=(0.45, 0.6), patience=3)
    for who in range(1, 9):
        scene.add(who, steps((90, 45)) - 500 * who + 1500, 520, (120, 70), cut=within_image, patience=2)
    assert scene.finished().faults() == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_a_weaker_box_of_another_class_on_a_car_is_no_track(seed):
    scene, x = with_image(seed), 300 + steps((120, 3))
    scene.add(1, x, 400, (120, 70), label=CAR).add(-1, x[40:70] + 3, 401, (120, 70), 41, (0.5, 0.65), TRUCK)
    ids = replay(scene.finished().recording, scene.settings).outcomes["id"]
    assert ids.max() == 1


def test_a_rider_and_a_weaker_bicycle_are_two():
    scene = Scene().add(1, steps((60, 4)), 0, (50, 110), label=PERSON)
    assert (
        scene.add(2, steps((60, 4)), 25, (55, 100), score=(0.55, 0.7), label=1, patience=3)
        .finished()
        .faults()
        == 0
    )


@pytest.mark.parametrize("odd", [1.0000001, 57.0, -1e29])
def test_one_odd_score_has_no_lasting_effect(odd):
    plain, spoilt = crowd(10, 400), crowd(10, 400)
    spoilt[50][1][0] = odd
    counts = [
        len({each for ids, *_ in history(Tracker(), frames) for each in ids}) for frames in (plain, spoilt)
    ]
    assert counts[1] <= counts[0] + 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("one_higher", [False, True])
def test_weak_walkers_are_tracked_and_a_weak_box_that_stands_is_not(seed, one_higher):
    scene = with_image(seed).add(-1, np.full(200, 1500), 300, score=(0.15, 0.28))
    for who in range(4):
        scene.add(who, 300 + steps((200, 2 + who / 2)), 150 * who, score=(0.15, 0.28), patience=30)
    scene.parts[1][100, 2] = 0.35 if one_higher else 0.2
    assert scene.finished().faults() == 0


@pytest.mark.parametrize("far", [1e9, 1e29])
@pytest.mark.parametrize("frames", [[0], [20], range(60)])
def test_one_point_far_away_leaves_the_others_alone(far, frames):
    rng = np.random.default_rng(0)
    walks = 30 * rng.random((40, 2)) + rng.normal(0, 0.1, (60, 40, 2)).cumsum(axis=0)
    plain, spoilt, same = Tracker(shape="point"), Tracker(shape="point"), set()
    for frame, points in enumerate(walks):
        ids = spoilt.update(np.vstack([points, *[[far, far]] * (frame in frames)])).detection_ids[:40]
        same |= set(zip(plain.update(points).detection_ids, ids, strict=True))
    assert len(same) == len({ours for ours, _ in same}) == len({theirs for _, theirs in same})


@pytest.mark.parametrize("far", [1e9, 1e29])
def test_a_box_far_away_that_the_caller_pairs_gives_no_nan(far):
    tracker = Tracker()
    for frame in range(30):
        boxes = [person(frame), [far, far, 1.1 * far, 1.1 * far] if frame == 10 else person(500)]
        count = len(tracker.predict().all_tracks)
        tracks = tracker.update(boxes, pair_costs=np.where(np.eye(count, 2), 0, np.inf))
        assert tracks.ids.tolist() == [1, 2]
        np.testing.assert_allclose(tracks.boxes, boxes, rtol=1e-6, atol=3)


def hota_after(spell, seed):
    """Of an ordinary scene's second half minute, which begins 30 s after the spell has ended."""
    scene, start = simulate(30, 1800, seed), int(spell[-1, 0]) if len(spell) else 0
    rows = np.vstack([spell, scene.detections[:, :7] + (start, 0, 0, 0, 0, 0, 0)])
    boxes = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
    recording = Recording(rows[:, 0].astype(np.int64), boxes, rows[:, 6].copy(), start + 1800)
    found = replay(recording, Settings(image_size=scene.image_size)).rows[:, :7] - (start, 0, 0, 0, 0, 0, 0)
    return 100 * evaluate(scene.truth[scene.truth[:, 0] > 900], found[found[:, 0] > 900]).combined["HOTA"]


@settings(max_examples=25)
@given(
    n_objects=st.sampled_from([0, 2, 30]),
    n_junk=st.sampled_from([0, 1, 20]),
    noise=st.sampled_from([0, 0.05, 0.4]),
    shake=st.sampled_from([0, 30]),
    scores=st.sampled_from([(0.5, 0.95), (0.01, 0.2), (1, 1), (-50, 50)]),
    seed=st.integers(0, 3),
)
def test_30_seconds_after_any_spell_it_does_as_a_fresh_tracker(n_objects, n_junk, noise, shake, scores, seed):
    rng, n_frames = np.random.default_rng(seed), 9000
    places = rng.uniform(0, 1000, (n_frames, n_objects + n_junk, 2))
    places[:, :n_objects] = places[0, :n_objects] + rng.normal(0, shake, (n_frames, 1, 2))
    sizes = (40, 100) * rng.lognormal(0, noise, places.shape)
    places += noise * sizes * rng.normal(size=places.shape)
    frames = np.repeat(np.arange(1, n_frames + 1), places.shape[1])
    columns = [frames, -np.ones(len(frames)), places.reshape(-1, 2), sizes.reshape(-1, 2)]
    spell = np.column_stack([*columns, rng.uniform(*scores, len(frames))])
    assert hota_after(spell, seed) > hota_after(spell[:0], seed) - 2


@pytest.mark.parametrize("seed", SEEDS)
def test_offline_never_links_across_a_hard_cut(seed):
    rng, rows = np.random.default_rng(seed), []
    for shot in range(4):
        for who in range(12):
            x = rng.uniform(0, 120) + 400 * (who // 3) + (60 + 170 * shot) % 280 + steps((90, 5))
            y, size = 100 * (who % 3) + rng.uniform(0, 25), rng.uniform(0.8, 1.2, 2) * (110, 60)
            rows += [[90 * shot + 1 + n, 12 * shot + who + 1, x[n], y, *size, 1] for n in range(90)]
    truth = np.array(sorted(rows))
    detections = truth + rng.normal(0, 1, truth.shape) * (0, 0, 1, 1, 1, 1, 0)
    found = track_offline(detections)
    assert all(len(set((found[found[:, 1] == each, 0] - 1) // 90)) == 1 for each in np.unique(found[:, 1]))
    boxes = np.hstack([detections[:, 2:4], detections[:, 2:4] + detections[:, 4:6]])
    online = replay(Recording(truth[:, 0].astype(np.int64), boxes, np.ones(len(boxes)), 360), Settings()).rows
    assert evaluate(truth, found).combined["HOTA"] >= evaluate(truth, online[:, :7]).combined["HOTA"]


def test_most_runs_of_every_family_are_clean(real_data):
    families = load_families(real_data.parent, range(2000, 2040))
    clean = {name: np.mean([run.is_clean({}) for run in runs]) for name, runs in families.items()}
    assert min(clean.values()) >= 0.4 and np.mean(list(clean.values())) >= 0.9, clean
