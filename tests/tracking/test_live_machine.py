"""Any order of updates, predictions, refusals, saves and loads keeps the tracker's promises."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from mot_assoc import InputError, Tracker
from tests.scenes import person

BOXES = st.one_of(
    st.builds(person, st.sampled_from([0, 5, 30, 200, 400])),
    st.builds(person, st.floats(-50, 450), st.floats(50, 150)),
    st.lists(st.floats(), min_size=4, max_size=4),
)
ROWS = st.lists(st.tuples(BOXES, st.floats(0, 1), st.integers(-1, 2), st.integers(0, 3)), max_size=5)
PAUSES = st.sampled_from([0.0, 0.001, 1 / 30, 1 / 30, 0.2, 1.0, 50.0])
LOOKS = np.eye(4, 3)  # the last is no embedding


class Stream(RuleBasedStateMachine):
    """`tracker` goes through everything. `unbroken` sees only the updates, and must agree with it."""

    @initialize(
        metric=st.sampled_from(["iou", "euclidean"]),
        solver=st.sampled_from(["auto", "munkres", "greedy"]),
        class_matching=st.sampled_from(["strict", "ignore"]),
        report_predicted=st.booleans(),
    )
    def start(self, **chosen):
        self.tracker, self.unbroken = Tracker(**chosen), Tracker(**chosen)
        self.time, self.latest, self.living, self.last_id = 1.7e9, None, set(), 0

    @rule(
        rows=ROWS, pause=PAUSES, repeats=st.integers(1, 6), with_looks=st.booleans(), pan=st.integers(-9, 9)
    )
    def update(self, rows, pause, repeats, with_looks, pan):
        boxes, scores, classes, looks = ([row[column] for row in rows] for column in range(4))
        for _ in range(repeats):
            self.time += pause
            options = {
                "timestamp": self.time,
                "embeddings": LOOKS[looks] if with_looks else None,
                "camera_motion": [[1, 0, pan], [0, 1, 0]] if pan else None,
            }
            tracks = self.latest = self.tracker.update(boxes, scores, classes, **options)
            expected = self.unbroken.update(boxes, scores, classes, **options)
            assert tracks.detection_ids.tolist() == expected.detection_ids.tolist()
            assert tracks.all_tracks.boxes.tolist() == expected.all_tracks.boxes.tolist()
            check_rows(tracks)
            self.follow_events(tracks)

    def follow_events(self, tracks):
        born, lost, recovered, removed = (ids.tolist() for ids in tracks.events)
        assert sorted(born) == list(range(self.last_id + 1, self.last_id + 1 + len(born)))
        assert {*lost, *recovered, *removed} <= self.living
        self.last_id, self.living = self.last_id + len(born), (self.living | set(born)) - set(removed)
        assert sorted(each for each in tracks.all_tracks.ids if each > 0) == sorted(self.living)

    @precondition(lambda self: self.latest is not None)
    @rule(pause=PAUSES)
    def predict(self, pause):
        tracks = self.tracker.predict(self.time + pause)
        assert tracks.ids.tolist() == self.latest.ids.tolist()
        assert tracks.all_tracks.ids.tolist() == self.latest.all_tracks.ids.tolist()
        assert tracks.predicted.all()
        assert not any(len(ids) for ids in tracks.events)
        assert np.isfinite(tracks.boxes).all()

    @precondition(lambda self: self.latest is not None)
    @rule()
    def go_back_in_time(self):
        with pytest.raises(InputError, match="backwards"):
            self.tracker.update([person(0)], timestamp=self.time - 1)

    @rule()
    def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            self.tracker.save(Path(folder, "state"))
            self.tracker = Tracker.load(Path(folder, "state"))


def check_rows(tracks):
    seen, has_id = ~tracks.predicted, tracks.detection_ids > 0
    assert tracks.detection_ids[tracks.detection_index[seen]].tolist() == tracks.ids[seen].tolist()
    assert seen.sum() == has_id.sum()
    assert np.array_equal(tracks.detection_reasons == "", has_id)
    living = tracks.all_tracks
    assert all(np.isfinite(each).all() for each in (living.boxes, living.velocities, living.covariances))
    assert (living.boxes[:, 2:] >= living.boxes[:, :2]).all()


TestStream = Stream.TestCase
TestStream.settings = settings(max_examples=60, stateful_step_count=25)
