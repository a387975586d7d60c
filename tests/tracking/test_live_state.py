"""Resetting, copying and saving a tracker; threads, warming up and long runs."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from mot_assoc import InputError, Tracker
from mot_assoc.lifecycle import storage
from scripts.benchmarks import soak
from tests.scenes import crowd, history, person, settle


@pytest.fixture
def saved(tmp_path):
    tracker = Tracker()
    settle(tracker, [person(0)], embeddings=[[1, 2]])
    tracker.save(tmp_path / "tracker.npz")
    return tmp_path / "tracker.npz"


def rewrite(file, **arrays):
    with np.load(file) as archive:
        changed = dict(archive) | arrays
    np.savez(file, **changed)


def through_a_file(tracker, folder):
    tracker.save(folder / "state")
    return Tracker.load(folder / "state")


def test_reset_starts_afresh():
    tracker = Tracker(15)
    settle(tracker, [person(0)], timestamp=1e9, embeddings=[[1, 2]])
    history(tracker, crowd(seed=1))
    tracker.reset()
    assert history(tracker, crowd()) == history(Tracker(15), crowd())
    assert len(settle(tracker, [person(0)], embeddings=[[1, 2, 3]]).detection_ids) == 1


@pytest.mark.parametrize("cut", [0, 50])
@pytest.mark.parametrize(
    "duplicate",
    [
        lambda tracker, _: copy.copy(tracker),
        lambda tracker, _: copy.deepcopy(tracker),
        lambda tracker, _: pickle.loads(pickle.dumps(tracker)),
        through_a_file,
    ],
    ids=["copy", "deepcopy", "pickle", "file"],
)
def test_a_duplicate_continues_exactly_and_by_itself(duplicate, cut, tmp_path):
    def run(tracker, frames):
        results = [tracker.update(b, s, np.arange(len(b)) % 2, embeddings=b % 7) for b, s in frames]
        return [(each.ids.tolist(), each.boxes.tolist(), each.classes.tolist()) for each in results]

    frames, tracker = crowd(), Tracker(25, image_size=(1200, 700), class_groups=[[0, 1]], model={"birth": 1})
    run(tracker, frames[:cut])
    twin = duplicate(tracker, tmp_path)
    assert twin.settings == tracker.settings
    assert run(twin, frames[cut:]) == run(tracker, frames[cut:])


def test_results_can_be_pickled():
    tracks = pickle.loads(pickle.dumps(settle(Tracker(), [person(0)])))
    assert (tracks.ids.tolist(), tracks.all_tracks.boxes.tolist()) == ([1], [person(0)])


@pytest.mark.parametrize("content", [b"", b"frame_rate = 30", pickle.dumps({})])
def test_a_foreign_file(saved, content):
    saved.write_bytes(content)
    with pytest.raises(InputError, match=r"tracker\.npz is not a saved tracker"):
        Tracker.load(saved)


def test_other_archives_and_missing_files(saved):
    storage.save_state(saved, "FusionTracker", {})
    with pytest.raises(InputError, match="holds a FusionTracker"):
        Tracker.load(saved)
    np.savez(saved, weights=np.ones(3))
    with pytest.raises(InputError, match="not a saved tracker"):
        Tracker.load(saved)
    with pytest.raises(InputError, match="does not exist"):
        Tracker.load(saved.with_name("other"))


def test_a_newer_format(saved, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        Tracker().save(saved)
    with pytest.raises(InputError, match="upgrade mot-assoc"):
        Tracker.load(saved)


@pytest.mark.parametrize("name", ["scene", "tracks", "gallery"])
def test_an_array_that_does_not_fit(saved, name):
    rewrite(saved, **{name: np.empty((0, 2))})
    with pytest.raises(InputError, match="damaged"):
        Tracker.load(saved)


def test_damage_is_an_input_error_or_harmless(saved):
    content, expected = saved.read_bytes(), Tracker.load(saved).predict().boxes.tolist()
    for place in [*range(0, len(content), 97), *range(len(content) - 90, len(content))]:
        saved.write_bytes(content[:place] + bytes([content[place] ^ 0x41]) + content[place + 1 :])
        with suppress(InputError):
            assert Tracker.load(saved).predict().boxes.tolist() == expected
    saved.write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="damaged"):
        Tracker.load(saved)


def test_loading_runs_no_code(saved):
    marker = saved.with_name("ran")

    class Toucher:
        def __reduce__(self):
            return Path.touch, (marker,)

    rewrite(saved, gallery=np.array([Toucher()]))
    with pytest.raises(InputError):
        Tracker.load(saved)
    assert not marker.exists()


def test_a_tracker_in_each_thread():
    scenes = [crowd(30, seed=seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda frames: history(Tracker(), frames), scenes))
    assert together == [history(Tracker(), frames) for frames in scenes]


AFTER_WARMUP = """
import pickle
import numpy as np
from numba.core.event import install_recorder
from mot_assoc import Tracker

Tracker().warmup()
boxes = np.arange(500.0)[:, None] * 100 + (0, 0, 40, 90)
with install_recorder("numba:compiler_lock") as recorder:  # loading from the cache takes the lock too
    for settings in ({}, {"solver": "munkres"}, {"solver": "greedy", "metric": "euclidean"}):
        tracker = Tracker(class_groups=[[0, 1]], **settings)
        tracker.update([]).lost_tracks
        tracker.update(boxes[:1], pair_costs=[])
        tracker.update(boxes[:2], [[1], [2]], [0.0, 1.0], pair_costs=np.ones((2, 1)).T)
        tracker.update(boxes.astype("f4"), embeddings=boxes, camera_motion=np.eye(3), timestamp=1)
        tracker = pickle.loads(pickle.dumps(tracker))
        tracker.update(np.asfortranarray(boxes), boxes[:, 0]).all_tracks.covariances
        tracker.predict(2).lost_tracks.velocities
print(len(recorder.buffer))
"""


def test_warmup_leaves_nothing_to_compile_or_load():
    run = subprocess.run([sys.executable, "-c", AFTER_WARMUP], capture_output=True, text=True)
    assert run.stdout.strip() == "0", run.stderr


def test_warmup_changes_nothing():
    frames, tracker = crowd(), Tracker()
    assert history(tracker, frames[:9]) + history(tracker.warmup(), frames[9:]) == history(Tracker(), frames)


def test_the_state_stays_flat_over_100_000_frames_of_short_lives():
    """A frame's work depends on the state alone. scripts/benchmarks/soak.py measures the time."""
    tracker, frames, sizes = Tracker(max_remembered_seconds=4), soak.passing_objects(500), []
    for _ in range(10):
        for frame in islice(frames, 10_000):
            tracks = tracker.update(**frame)
        sizes.append(len(pickle.dumps(tracker)))
    assert max(sizes) < 1.2 * sizes[0]
    assert tracks.all_tracks.ids.max() > 25_000


def test_the_soak_script_tells_growth_from_noise():
    def run(seconds, leak):
        return [soak.Stretch(seconds(step), 10**8 + leak * step, 50, 99 * step) for step in range(20)]

    assert soak.faults(run(lambda step: 1 + 5 * (step == 18), 1000)) == []
    assert len(soak.faults(run(lambda step: 1 + step, 10**6))) == 2
