"""The events behind the CLEAR counts: every switch, miss, false positive and fragmentation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.metrics.clear import Matches, match_frames
from mot_assoc.metrics.comparison import Comparison, Side
from mot_assoc.metrics.measure import Measure


class Objects(NamedTuple):
    """The entries of one side that were scored. `ids` index `labels`, the ids as the user wrote them."""

    frames: Ints
    ids: Ints
    labels: NDArray[Any]
    boxes: Floats


class Clip(NamedTuple):
    """What the truth's files say of its video."""

    frames: tuple[int, int] | None = None  # the first and the last
    frame_rate: float | None = None
    image_size: tuple[int, int] | None = None
    first_picture: int = 1  # the frame of the first image
    counts_milliseconds: bool = False  # in place of frames


@dataclass(frozen=True)
class Account:
    """One sequence, entry by entry."""

    comparison: Comparison
    measure: Measure
    clip: Clip

    @cached_property
    def truth(self) -> Objects:
        return _objects(self.comparison.truth)

    @cached_property
    def results(self) -> Objects:
        return _objects(self.comparison.results)

    @cached_property
    def matches(self) -> Matches:
        return match_frames(self.comparison, self.measure.least_similarity)

    @property
    def result_matched(self) -> Bools:
        return np.bincount(self.matches.result + 1, minlength=len(self.results.ids) + 1)[1:] > 0

    def events(self) -> pd.DataFrame:
        """Columns frame, perhaps time, event, truth_id, result_id and previous_result_id, in frame order."""
        truth, results, matches = self.truth, self.results, self.matches
        # Index -1 picks the None at the end: no id.
        true_ids, result_ids = (np.append(side.labels.astype(object), [None]) for side in (truth, results))
        holders = np.append(results.ids, -1)[matches.result]
        held = np.flatnonzero(holders >= 0)
        previous = np.full(len(holders), -1)
        previous[held] = pd.Series(holders[held]).groupby(truth.ids[held]).shift(fill_value=-1)

        kinds = {"switch": matches.switched, "fragmentation": matches.resumed, "miss": holders < 0}
        parts = [
            (kind, truth.frames[rows], truth.ids[rows], holders[rows], previous[rows])
            for kind, rows in kinds.items()
        ]
        stray = ~self.result_matched
        nobody = np.full(stray.sum(), -1)
        parts.append(("false positive", results.frames[stray], nobody, results.ids[stray], nobody))
        frames, true, now, before = (
            np.concatenate([part[column] for part in parts]) for column in range(1, 5)
        )
        table = pd.DataFrame(
            {"frame": frames, "event": np.repeat([p[0] for p in parts], [len(p[1]) for p in parts])}
        )
        for name, ids in (
            ("truth_id", true_ids[true]),
            ("result_id", result_ids[now]),
            ("previous_result_id", result_ids[before]),
        ):
            table[name] = pd.Series(ids, dtype=object)
        if self.comparison.times is not None:
            table.insert(1, "time", self.comparison.times[frames])
        return table.sort_values("frame", kind="stable", ignore_index=True)


def _objects(side: Side) -> Objects:
    return Objects(side.frames, side.ids, side.labels, side.boxes[side.entries])
