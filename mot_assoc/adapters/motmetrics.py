"""py-motmetrics: our solver inside it, our data in its accumulator, and its figures under our names.

Its rules differ from TrackEval's, and so from our default:

- It keeps an object's latest match, however old, and not only that of the previous frame.
- Of the other pairs it takes the most, and then the least distance, not the greatest total overlap.
- A frame without any result counts towards a fragmentation.
- Mostly tracked means 80% or more, not over 80%.
- MOTP is a distance, which the backend converts to overlap.
- It has no rules for distractors, so the backend applies ours first.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Ints, as_floats
from mot_assoc.assignment.api import assign
from mot_assoc.errors import InputError, require
from mot_assoc.metrics.scores import Scores

_FIELDS = {
    "MOTA": "mota",
    "MOTP": "motp",
    "IDF1": "idf1",
    "IDP": "idp",
    "IDR": "idr",
    "CLR_Re": "recall",
    "CLR_Pr": "precision",
    "CLR_TP": "num_detections",
    "CLR_FP": "num_false_positives",
    "CLR_FN": "num_misses",
    "IDSW": "num_switches",
    "Frag": "num_fragmentations",
    "MT": "mostly_tracked",
    "PT": "partially_tracked",
    "ML": "mostly_lost",
}


def motmetrics_solver(costs: ArrayLike) -> tuple[Ints, Ints]:
    """For `motmetrics.lap.set_default_solver`. There, any value that is not finite forbids a pair."""
    matrix = as_floats(costs, "costs")
    matching = assign(np.where(np.isfinite(matrix), matrix, np.inf))
    return matching.rows, matching.cols


def to_motmetrics(scores: Scores, sequence: str | None = None) -> Any:
    """A filled `MOTAccumulator`, from `evaluate(..., events=True)`. Its distances are 1 - similarity.

    motmetrics takes only ids that a float holds exactly, so any others are numbered from 0.
    """
    if sequence is None and len(scores.sequences) > 1:
        raise InputError(f"name one of the sequences: {', '.join(scores.sequences)}")
    account = scores.account(sequence or next(iter(scores.sequences)))
    motmetrics, sides = require("motmetrics", "motmetrics"), (account.truth, account.results)
    starts, cols, similarities = account.comparison.pairs_reaching(account.measure.least_similarity)
    rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    true_ids, result_ids = (
        side.labels[side.ids]
        if side.labels.dtype.kind == "i" and np.all(np.abs(side.labels) < 2**53)
        else side.ids
        for side in sides
    )
    accumulator = motmetrics.MOTAccumulator()
    with motmetrics.lap.set_default_solver(motmetrics_solver):
        for frame in np.union1d(*(side.frames for side in sides)).tolist():
            (top, bottom), (left, right) = (
                np.searchsorted(side.frames, (frame, frame + 1)) for side in sides
            )
            distances, pairs = (
                np.full((bottom - top, right - left), np.nan),
                slice(starts[top], starts[bottom]),
            )
            distances[rows[pairs] - top, cols[pairs] - left] = 1 - similarities[pairs]
            accumulator.update(true_ids[top:bottom], result_ids[left:right], distances, frameid=frame)
    return accumulator


def rescore_with_motmetrics(scores: Scores) -> Scores:
    """CLEAR and Identity as motmetrics counts them, on what our ground-truth rules have left. No HOTA."""
    if scores.classes:
        raise InputError("the motmetrics backend scores one class at a time")
    motmetrics, names = require("motmetrics", "motmetrics"), list(scores.sequences)
    accumulators = [to_motmetrics(scores, name) for name in names]
    with motmetrics.lap.set_default_solver(motmetrics_solver):
        summary = motmetrics.metrics.create().compute_many(
            accumulators, metrics=list(_FIELDS.values()), names=list(range(len(names))), generate_overall=True
        )
    summary["motp"] = 1 - summary["motp"]
    defined = summary.replace([np.inf, -np.inf], np.nan).fillna(0)  # a ratio of nothing, as we report it
    *each, combined = (
        {ours: row[theirs] for ours, theirs in _FIELDS.items()} for row in defined.to_dict("records")
    )
    return Scores(
        scores.protocol,
        (*scores.rules, "Counted by motmetrics."),
        combined,
        dict(zip(names, each, strict=True)),
    )
