"""Identity (Ristani et al., 2016): give each true id one result id for the whole sequence."""

import numpy as np

from mot_assoc.metrics.comparison import Comparison, Pairs, heaviest_matching
from mot_assoc.metrics.links import Links
from mot_assoc.metrics.tally import Fields, Tally, ratio


def tally_identity(comparison: Comparison, links: Links, threshold: float) -> Tally:
    close = comparison.pairs.values >= threshold  # here alone, TrackEval allows for no rounding
    frames_together = np.bincount(links.of_pair[close], minlength=len(links.result_ids))
    weights = Pairs(links.starts, links.result_ids, frames_together.astype(np.float64))
    chosen = heaviest_matching(weights, len(comparison.results.id_lengths))
    hits = frames_together[chosen[chosen >= 0]].sum()
    return {"IDTP": hits, "IDFN": len(comparison.truth) - hits, "IDFP": len(comparison.results) - hits}


def identity_ratios(tally: Tally) -> Fields:
    hits, misses, false = tally["IDTP"], tally["IDFN"], tally["IDFP"]
    return {
        "IDF1": ratio(hits, hits + (misses + false) / 2),
        "IDR": ratio(hits, hits + misses),
        "IDP": ratio(hits, hits + false),
    }
