"""What a user's `cost` and `solver` are given, and the checks of what they return."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints, as_array, as_floats
from mot_assoc.errors import InputError


@dataclass(frozen=True)
class Pairs:
    """The pairs of a track and a detection that passed the gate.

    Attributes:
        rows: For each pair, its row in `tracks`.
        cols: For each pair, its row in `detections`.
        costs: The tracker's own cost of each pair: minus its log odds. A matching takes only those below 0.
        terms: The parts of `costs` by name, which add up to it.
        tracks: The predicted tracks, as in a result. Candidates have the id -1.
        detections: The boxes or measurements, as they were passed to `update`.
        scores: For each of `detections`, its score, or NaN.
        classes: For each of `detections`, its class, or -1.
        sensor: In fusion, the name of the sensor.
    """

    rows: Ints
    cols: Ints
    costs: Floats
    terms: dict[str, Floats]
    tracks: Any
    detections: Floats
    scores: Floats
    classes: Ints
    sensor: str | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Ints) -> Self:
        """Only these pairs."""
        terms = {name: values[chosen] for name, values in self.terms.items()}
        return replace(
            self, rows=self.rows[chosen], cols=self.cols[chosen], costs=self.costs[chosen], terms=terms
        )


type Cost = Callable[[Pairs], ArrayLike]
type Solver = Callable[[Pairs, Floats], ArrayLike]


def checked_cost(cost: Any) -> Cost | None:
    if not (cost is None or callable(cost)):
        raise InputError(f"cost must be a function of the pairs; got {cost!r}")
    return cost  # type: ignore[no-any-return]


def given_again(name: str, function: Any, was_own: bool) -> Any:
    """A saved tracker holds no code, so one that had the user's `cost` or `solver` must be given it."""
    if was_own and function is None:
        raise InputError(f"the {name} is a function of your own: pass it as `{name}`")
    return function


def own_costs(cost: Cost, pairs: Pairs) -> Floats:
    """What the user's function says, checked. It is not called where there are no pairs."""
    costs = as_floats(cost(pairs), "the result of cost") if len(pairs) else np.empty(0)
    if costs.shape != (len(pairs),):
        raise InputError(
            f"cost must return one number for each of the {len(pairs)} pairs; got shape {costs.shape}"
        )
    if len(costs) and not costs[costs.argmin()] > -np.inf:  # a NaN counts as the least
        raise InputError("cost returned NaN or -inf; to forbid a pair, return inf")
    return costs


def own_matching(solver: Solver, pairs: Pairs, costs: Floats) -> Ints:
    """The indices of the pairs that the user's function takes, checked."""
    if len(pairs) == 0:
        return np.empty(0, np.int64)
    chosen = as_array(solver(pairs, costs.copy()), "the result of solver")
    is_indices = chosen.ndim == 1 and (chosen.dtype.kind in "iu" or len(chosen) == 0)
    if not is_indices or ((chosen < 0) | (chosen >= len(pairs))).any():
        raise InputError(f"solver must return indices of pairs, from 0 to {len(pairs) - 1}; got {chosen!r}")
    chosen = chosen.astype(np.int64)
    for name, ends in (("track", pairs.rows), ("detection", pairs.cols)):
        if len(np.unique(ends[chosen])) < len(chosen):
            raise InputError(f"solver took two pairs of one {name}")
    return chosen
