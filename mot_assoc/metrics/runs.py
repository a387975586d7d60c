"""A sequence's errors as runs along the paths of its objects and tracks, the longest first."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Ints
from mot_assoc.metrics.comparison import Side
from mot_assoc.metrics.events import Account

SWITCH, MISS, FALSE_TRACK, FRAGMENTATION = range(4)


class Runs(NamedTuple):
    """Rows are places in `path_order`: of the results for a false track, and otherwise of the truth."""

    kind: Ints
    row: Ints  # its first; for a fragmentation, where the object is found again
    length: Ints  # entries: missed, false, held by the new track after a switch, or missed before being found
    last_held: Ints  # the object's latest matched row before, or -1


def path_order(side: Side) -> Ints:
    """Its entries by id, and then by frame."""
    return np.argsort(side.ids, kind="stable")


def error_runs(account: Account) -> Runs:
    truth, results, matches = account.comparison.truth, account.comparison.results, account.matches
    order, result_order = path_order(truth), path_order(results)
    is_first, is_held = np.diff(truth.ids[order], prepend=-1) != 0, matches.result[order] >= 0
    rows = np.arange(len(order))
    latest = np.maximum.accumulate(np.where(is_held, rows, -1))
    last_held = np.append(-1, latest)[:-1]
    last_held[last_held < np.maximum.accumulate(rows * is_first)] = -1

    switches, resumed = (np.flatnonzero(flags[order]) for flags in (matches.switched, matches.resumed))
    holds = np.cumsum(is_first | matches.switched[order])
    misses, n_missed = _runs(~is_held, is_first)
    false, n_false = _runs(
        ~account.result_matched[result_order], np.diff(results.ids[result_order], prepend=-1) != 0
    )
    parts = {
        SWITCH: (
            switches,
            np.bincount(holds, is_held).astype(np.int64)[holds[switches]],
            last_held[switches],
        ),
        MISS: (misses, n_missed, last_held[misses]),
        FALSE_TRACK: (false, n_false, np.full(len(false), -1)),
        FRAGMENTATION: (resumed, resumed - last_held[resumed] - 1, last_held[resumed]),
    }
    kinds = np.repeat(list(parts), [len(part[0]) for part in parts.values()])
    row, length, before = map(np.concatenate, zip(*parts.values(), strict=True))
    worst = np.lexsort((-length, kinds))
    return Runs(kinds[worst], row[worst], length[worst], before[worst])


def _runs(is_wrong: Bools, is_first: Bools) -> tuple[Ints, Ints]:
    """The first row and the length of each stretch of wrong rows within one path."""
    is_start = is_wrong & (is_first | ~np.roll(is_wrong, 1))
    return np.flatnonzero(is_start), np.bincount(np.cumsum(is_start)[is_wrong] - 1)
