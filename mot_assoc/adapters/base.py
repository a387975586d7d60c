"""What the tracker adapters share."""

from typing import Any

import numpy as np

from mot_assoc.arrays import Ints
from mot_assoc.lifecycle.report import Report
from mot_assoc.tracking.tracker import Tracker


class Adapter:
    """A `Tracker` that speaks another library's types. Keywords are the fields of `Settings`."""

    def __init__(self, **settings: Any) -> None:
        self.tracker = Tracker(**settings)

    def reset(self) -> None:
        self.tracker.reset()


def tracked_rows(tracks: Report) -> tuple[Ints, Ints]:
    """The input rows that have an id, in input order, and those ids."""
    ids = tracks.detection_ids
    rows = np.flatnonzero(ids > 0)
    return rows, ids[rows]
