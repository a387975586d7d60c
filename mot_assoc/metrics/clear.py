"""CLEAR MOT (Bernardin and Stiefelhagen, 2008): match frame by frame, and count the errors."""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Records
from mot_assoc.assignment.problem import Problem, filled
from mot_assoc.assignment.sparse import solve_sparse
from mot_assoc.compiling.kernel import kernel
from mot_assoc.metrics.comparison import Comparison, Pairs, shared_frames
from mot_assoc.metrics.tally import Fields, Tally, ratio

MOSTLY_TRACKED, MOSTLY_LOST = 0.8, 0.2
_CONTINUATION_BONUS = 1000.0  # outweighs any similarity, so that a match lasts while it is allowed
_HISTORY = np.dtype([("result_id", "i8"), ("frame", "i8")])  # a true id's latest match, or -1


class Matches(NamedTuple):
    """What became of each entry of the truth."""

    result: Ints  # the entry of the results that it is matched to, or -1
    similarity: Floats
    switched: Bools  # its previous match was another id
    resumed: Bools  # it was matched before, but not in the previous frame


def match_frames(comparison: Comparison, threshold: float) -> Matches:
    truth, results = comparison.truth, comparison.results
    size = len(truth)
    matches = Matches(np.full(size, -1), np.zeros(size), np.zeros(size, bool), np.zeros(size, bool))
    history = np.full(len(truth.id_lengths), -1, _HISTORY)
    frames = shared_frames(truth.frames, results.frames)
    _match_frames(frames, comparison.pairs_reaching(threshold), truth.ids, results.ids, history, matches)
    return matches


def tally_clear(comparison: Comparison, threshold: float) -> Tally:
    truth = comparison.truth
    matches = match_frames(comparison, threshold)
    matched_ids = truth.ids[matches.result >= 0]
    lengths = truth.id_lengths
    coverage = ratio(np.bincount(matched_ids, minlength=len(lengths)), lengths)[lengths > 0]
    return {
        "CLR_TP": len(matched_ids),
        "CLR_FN": len(truth) - len(matched_ids),
        "CLR_FP": len(comparison.results) - len(matched_ids),
        "IDSW": np.count_nonzero(matches.switched),
        "Frag": np.count_nonzero(matches.resumed),
        "MT": np.count_nonzero(coverage > MOSTLY_TRACKED),
        "PT": np.count_nonzero((coverage >= MOSTLY_LOST) & (coverage <= MOSTLY_TRACKED)),
        "ML": np.count_nonzero(coverage < MOSTLY_LOST),
        "MOTP_sum": matches.similarity.sum(),
    }


def clear_ratios(tally: Tally) -> Fields:
    hits, misses, false, switches = (tally[name] for name in ("CLR_TP", "CLR_FN", "CLR_FP", "IDSW"))
    n_true, n_ids = hits + misses, tally["MT"] + tally["PT"] + tally["ML"]
    return {
        "MOTA": ratio(hits - false - switches, n_true),
        "MOTP": ratio(tally["MOTP_sum"], hits),
        "MODA": ratio(hits - false, n_true),
        "sMOTA": ratio(tally["MOTP_sum"] - false - switches, n_true),
        "MOTAL": ratio(hits - false - math.log10(max(switches, 1)), n_true),
        "CLR_Re": ratio(hits, n_true),
        "CLR_Pr": ratio(hits, hits + false),
        "CLR_F1": ratio(hits, hits + (misses + false) / 2),
        "MTR": ratio(tally["MT"], n_ids),
        "PTR": ratio(tally["PT"], n_ids),
        "MLR": ratio(tally["ML"], n_ids),
        "FP_per_frame": ratio(false, float(tally["CLR_Frames"])),
    }


@kernel
def _match_frames(
    frames: Ints, pairs: Pairs, truth_ids: Ints, result_ids: Ints, history: Records, matches: Matches
) -> None:
    """A frame that one side lacks is passed over, and so interrupts no match, as in TrackEval."""
    for frame in range(len(frames)):
        first_row, end_row, first_col, end_col = frames[frame]
        n_rows, n_pairs = end_row - first_row, pairs.starts[end_row] - pairs.starts[first_row]
        starts, cols = np.empty(n_rows + 1, np.int64), np.empty(n_pairs, np.int64)
        costs, starts[0] = filled(n_pairs, 0.0), 0
        # Backwards, so that of two true boxes that tie for a result the first wins, as usual in TrackEval.
        for place in range(n_rows):
            row = end_row - 1 - place
            latest = history[truth_ids[row]]
            starts[place + 1] = starts[place] + pairs.starts[row + 1] - pairs.starts[row]
            for pair in range(pairs.starts[row], pairs.starts[row + 1]):
                continues = latest.frame == frame - 1 and latest.result_id == result_ids[pairs.cols[pair]]
                entry = starts[place] + pair - pairs.starts[row]
                cols[entry] = pairs.cols[pair] - first_col
                costs[entry] = -(pairs.values[pair] + _CONTINUATION_BONUS * continues)

        chosen = solve_sparse(
            Problem(starts, cols, costs, filled(n_rows, 0.0), filled(end_col - first_col, 0.0))
        )

        for place in range(n_rows):
            row = end_row - 1 - place
            if chosen[place] >= 0:
                pair, latest = pairs.starts[row] + chosen[place] - starts[place], history[truth_ids[row]]
                result_id = result_ids[pairs.cols[pair]]
                matches.result[row], matches.similarity[row] = pairs.cols[pair], pairs.values[pair]
                if latest.result_id >= 0:
                    matches.switched[row] = latest.result_id != result_id
                    matches.resumed[row] = latest.frame != frame - 1
                latest.result_id, latest.frame = result_id, frame
