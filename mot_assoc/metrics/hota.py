"""HOTA (Luiten et al., 2021): match once, favouring ids that go together, and score at 19 thresholds."""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.metrics.comparison import ROUNDING, Comparison, Pairs, heaviest_matching
from mot_assoc.metrics.links import Links
from mot_assoc.metrics.tally import Fields, Tally, ratio

THRESHOLDS = 0.05 + 0.05 * np.arange(19)


def tally_hota(comparison: Comparison, links: Links) -> Tally:
    truth, results, pairs = comparison.truth, comparison.results, comparison.pairs
    truth_lengths, result_lengths = truth.id_lengths[links.truth_ids()], results.id_lengths[links.result_ids]

    together = np.zeros(len(links.result_ids))
    _add_soft_matches(pairs, links.of_pair, np.zeros(len(results)), together)
    alignment = together / (truth_lengths + result_lengths - together)
    chosen = heaviest_matching(pairs._replace(values=alignment[links.of_pair] * pairs.values), len(results))
    chosen = chosen[chosen >= 0]

    similarity, link = pairs.values[chosen], links.of_pair[chosen]
    level = np.searchsorted(THRESHOLDS - ROUNDING, similarity, side="right")
    used = np.bincount(link, minlength=len(together)) > 0
    hits = _sum_by_threshold((np.cumsum(used) - 1)[link], int(used.sum()), level)
    truth_lengths, result_lengths = truth_lengths[used, None], result_lengths[used, None]
    n_hits = hits.sum(axis=0)
    return {
        "HOTA_TP": n_hits,
        "HOTA_FN": len(truth) - n_hits,
        "HOTA_FP": len(results) - n_hits,
        # Each match scores the agreement of its two ids: TPA / (TPA + FNA + FPA).
        "AssA_sum": (hits * hits / (truth_lengths + result_lengths - hits)).sum(axis=0),
        "AssRe_sum": (hits * hits / truth_lengths).sum(axis=0),
        "AssPr_sum": (hits * hits / result_lengths).sum(axis=0),
        "LocA_sum": _sum_by_threshold(0, 1, level, similarity)[0],
    }


def hota_fields(tally: Tally) -> Fields:
    """Each field's mean over the thresholds, and its values at them as `<field>_curve`."""
    hits, misses, false = tally["HOTA_TP"], tally["HOTA_FN"], tally["HOTA_FP"]
    detection, recall = ratio(hits, hits + misses + false), ratio(hits, hits + misses)
    association = ratio(tally["AssA_sum"], hits)
    curves = {
        "HOTA": np.sqrt(detection * association),
        "DetA": detection,
        "AssA": association,
        "DetRe": recall,
        "DetPr": ratio(hits, hits + false),
        "AssRe": ratio(tally["AssRe_sum"], hits),
        "AssPr": ratio(tally["AssPr_sum"], hits),
        "LocA": np.where(hits > 0, ratio(tally["LocA_sum"], hits), 1.0),
        "OWTA": np.sqrt(recall * association),
        "HOTA_TP": hits,
        "HOTA_FN": misses,
        "HOTA_FP": false,
    }
    return {
        **{name: curve.mean() for name, curve in curves.items()},
        "HOTA(0)": curves["HOTA"][0],
        "LocA(0)": curves["LocA"][0],
        "HOTALocA(0)": curves["HOTA"][0] * curves["LocA"][0],
        **{f"{name}_curve": curve for name, curve in curves.items()},
    }


def _sum_by_threshold(
    group: Ints | int, n_groups: int, level: Ints, values: Floats | None = None
) -> Floats | Ints:
    """For each group and threshold, count or sum the matches. Each reaches the first `level` thresholds."""
    n_levels = len(THRESHOLDS) + 1
    at_level = np.bincount(group * n_levels + level, values, n_groups * n_levels).reshape(n_groups, n_levels)
    return np.cumsum(at_level[:, :0:-1], axis=1)[:, ::-1]


@in_place_kernel
def _add_soft_matches(pairs: Pairs, link_of_pair: Ints, col_sums: Floats, together: Floats) -> None:
    """Credit each link with its pairs' shares of all the similarity in their row and column."""
    starts, cols, values = pairs
    for pair in range(len(cols)):
        col_sums[cols[pair]] += values[pair]
    for row in range(len(starts) - 1):
        row_sum = 0.0
        for pair in range(starts[row], starts[row + 1]):
            row_sum += values[pair]
        for pair in range(starts[row], starts[row + 1]):
            total = row_sum + col_sums[cols[pair]] - values[pair]
            if total > ROUNDING:
                together[link_of_pair[pair]] += values[pair] / total
