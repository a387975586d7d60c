"""What the metrics produce: tallies, which add up over sequences, and the fields made from them."""

from typing import Any

import numpy as np

type Tally = dict[str, Any]  # counts and sums; HOTA has an array of them, one for each threshold
type Fields = dict[str, Any]  # TrackEval's names: ints, floats, and lists for the curves


def ratio(part: Any, whole: Any) -> Any:
    """`part / whole`, where a whole under 1 counts as 1, so that nothing is ever NaN."""
    return part / np.maximum(whole, 1)
