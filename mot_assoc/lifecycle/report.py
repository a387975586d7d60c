"""What the results of all trackers have in common."""

import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mot_assoc.arrays import Bools, Floats, Ints, Records
from mot_assoc.lifecycle.life import BORN, LOST, NO_ID, RECOVERED, REMOVED
from mot_assoc.lifecycle.votes import NO_CLASS

# Why a detection has no id.
TRACKED, UNCONFIRMED, NOT_FINITE, NO_AREA, LOW_SCORE, TOO_LATE = range(6)
REASONS = np.array(["", "unconfirmed", "not finite", "no area", "low score", "too late"])


class Events(NamedTuple):
    """The ids of the tracks that one update changed."""

    born: Ints  # given their id
    lost: Ints  # missed, after being seen
    recovered: Ints  # seen, after being missed
    removed: Ints  # gone for good


class Report:
    """Tracks at one moment, one row each. It is a snapshot: later updates never change it."""

    __slots__ = ("_count", "_indices", "_n_inputs", "_records", "timestamp")

    def __init__(self, records: Records, indices: Ints, count: int, timestamp: float) -> None:
        self._records = records  # all tracks, with the fields life, vote, score and detection
        # One array, because one is made every frame: `count` ids, their rows in the records, and then a
        # claim for each detection, which is its track's id or minus the reason why it has none.
        self._indices = indices
        self._count, self._n_inputs = count, len(indices) - 2 * count
        self.timestamp = timestamp

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"{type(self).__name__}(timestamp={self.timestamp}, ids={self.ids})"

    @property
    def ids(self) -> Ints:
        return self._indices[: self._count]

    @property
    def detection_index(self) -> Ints:
        """The input row that each track took, or -1 while it is predicted."""
        return self._input_rows(self._field("detection"))

    @property
    def predicted(self) -> Bools:
        """Whether each track is a prediction, with no detection at this moment."""
        return self.detection_index < 0

    @property
    def classes(self) -> Ints:
        """The label that most of each track's detections had, or -1."""
        return np.asarray(self._records["vote"]["label"][self._rows])

    @property
    def scores(self) -> Floats:
        """The score of each track's latest detection."""
        return self._field("score")

    @property
    def existence(self) -> Floats:
        """The probability that each track follows an object that is there."""
        return self._life("existence")

    @property
    def ages(self) -> Floats:
        """Seconds since each track's first detection."""
        return np.asarray(self.timestamp - self._life("first_seen"))

    @property
    def time_since_seen(self) -> Floats:
        """Seconds since each track's latest detection."""
        return np.asarray(self.timestamp - self._life("last_seen"))

    @property
    def detection_ids(self) -> Ints:
        """For each input row, in input order: its track's id, or -1."""
        return np.maximum(self._claims, NO_ID)

    @property
    def detection_classes(self) -> Ints:
        """For each input row: the class of its track, or -1."""
        classes = np.full(self._n_inputs + 1, NO_CLASS)  # the last is for tracks without a row
        classes[self._input_rows(self._records["detection"])] = self._records["vote"]["label"]
        return classes[:-1]

    @property
    def detection_reasons(self) -> NDArray[np.str_]:
        """For each input row: why it has no id, or "" if it has one."""
        return REASONS[np.maximum(-self._claims, TRACKED)]

    @property
    def events(self) -> Events:
        life = self._records["life"][self._records["life"]["id"] != NO_ID]
        return Events(*(life["id"][life["event"] == event] for event in (BORN, LOST, RECOVERED, REMOVED)))

    @property
    def lost_tracks(self) -> Self:
        """The tracks that have an id but were missed by the latest update, whether reported or not."""
        life = self._records["life"]
        is_lost = (life["id"] != NO_ID) & (life["misses"] > 0) & (life["event"] != REMOVED)
        return self._showing(np.flatnonzero(is_lost))

    @property
    def all_tracks(self) -> Self:
        """Every living track, among them those not yet confirmed, whose id is -1."""
        return self._showing(np.flatnonzero(self._records["life"]["event"] != REMOVED))

    @property
    def _rows(self) -> Ints:
        return self._indices[self._count : 2 * self._count]

    @property
    def _claims(self) -> Ints:
        return self._indices[2 * self._count :][: self._n_inputs]

    def _input_rows(self, detections: Ints) -> Ints:
        return detections

    def _showing(self, rows: Ints) -> Self:
        view = copy.copy(self)
        view._indices = np.concatenate([self._records["life"]["id"][rows], rows, self._claims])
        view._count = len(rows)
        return view

    def _field(self, name: str) -> Records:
        return self._records[name].take(self._rows)

    def _life(self, name: str) -> Records:
        return np.asarray(self._records["life"][name][self._rows])
