"""Allowed pairs to a `Matching`, by searches alone or, where those grow long, after an auction.

The choice is made in Python, so that the auction is compiled only for those who need it.
"""

from mot_assoc.arrays import Floats
from mot_assoc.assignment.auction import solve_by_auction
from mot_assoc.assignment.inputs import Pairs
from mot_assoc.assignment.matching import Matching
from mot_assoc.assignment.solve import GAVE_UP, match_pairs, packed, priced_problem

LEAST_PATIENCE = 20_000


def match(pairs: Pairs, prices: Floats, method: int, maximize: bool) -> Matching:
    n_rows = len(pairs[0]) - 1
    indices, count, total = match_pairs(*pairs, prices, method, maximize, LEAST_PATIENCE + len(pairs[1]) / 8)
    if count == GAVE_UP:
        problem = priced_problem(*pairs, prices)
        indices, count, total = packed(problem, solve_by_auction(problem), maximize)
    return Matching(n_rows, indices, count, total)
