"""Stage 4, solve: which measurement belongs to which track.

Tracks with an id compete for the measurements. Candidates do not: they only add to what else could explain
one, and share what the others leave.
"""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.assignment.marginals import pair_probabilities
from mot_assoc.assignment.problem import Problem, filled, filled_ints
from mot_assoc.assignment.solve import solve
from mot_assoc.compiling.kernel import kernel
from mot_assoc.fusion.gating import GatedPairs
from mot_assoc.fusion.records import RigArrays
from mot_assoc.lifecycle.life import NO_ID

LEAST_COST = math.log(1e-12)  # belief propagation subtracts odds, so larger ones would round the others away


class Competition(NamedTuple):
    problem: Problem  # the allowed pairs of the tracks with an id
    pairs: Ints  # where each of those is among the gated pairs
    candidate_odds: Floats  # for each gated pair of a candidate, against an unexplained measurement
    otherwise: Floats  # for each measurement: 1 plus its candidates' odds


class Association(NamedTuple):
    probabilities: Floats  # of each gated pair
    taken: Ints  # for each measurement: the row of its track in the best matching, or -1
    left: Floats  # for each measurement: the probability that it is of no track with an id
    unexplained: Floats  # the probability that it is of no candidate either


@kernel
def competition(records: Records, pairs: GatedPairs, costs: Floats, n_cols: int) -> Competition:
    candidate_odds, otherwise = filled(len(costs), 0.0), filled(n_cols, 1.0)
    starts, chosen, count = np.empty(len(records) + 1, np.int64), np.empty(len(costs), np.int64), 0
    for row in range(len(records)):
        starts[row], life = count, records[row].life
        for pair in range(pairs.starts[row], pairs.starts[row + 1]):
            if life.id == NO_ID:
                candidate_odds[pair] = life.existence * math.exp(-max(costs[pair], LEAST_COST))
                otherwise[pairs.cols[pair]] += candidate_odds[pair]
            elif costs[pair] < np.inf:
                chosen[count] = pair
                count += 1
    starts[len(records)] = count

    cols, net_costs = np.empty(count, np.int64), np.empty(count, np.float64)
    for place in range(count):
        cols[place] = pairs.cols[chosen[place]]
        net_costs[place] = costs[chosen[place]] + math.log(otherwise[cols[place]])
    problem = Problem(starts, cols, net_costs, filled(len(records), 0.0), filled(n_cols, 0.0))
    return Competition(problem, chosen[:count], candidate_odds, otherwise)


@kernel
def best_matching(rig: RigArrays, contest: Competition) -> Ints:
    """For each track: its pair in `contest.problem`, or -1."""
    return solve(contest.problem, rig.settings[0].method, False)


@kernel
def associate(rig: RigArrays, pairs: GatedPairs, contest: Competition, matching: Ints) -> Association:
    """The probability of each pair: by belief propagation (JPDA), or else for the matched pairs alone."""
    problem, n_cols = contest.problem, len(contest.otherwise)
    taken, odds = filled_ints(n_cols, -1), filled(len(problem.cols), 0.0)
    for row in range(len(matching)):
        if matching[row] >= 0:
            taken[problem.cols[matching[row]]] = row
        for place in range(problem.starts[row], problem.starts[row + 1]):
            if rig.settings[0].is_joint or place == matching[row]:
                odds[place] = math.exp(-max(problem.costs[place], LEAST_COST))
    marginals = pair_probabilities(problem.starts, problem.cols, odds, n_cols)

    probabilities, left = filled(len(pairs.cols), 0.0), filled(n_cols, 1.0)
    for place in range(len(marginals)):
        probabilities[contest.pairs[place]] = marginals[place]
        left[problem.cols[place]] = max(left[problem.cols[place]] - marginals[place], 0.0)
    unexplained = np.empty(n_cols, np.float64)
    for col in range(n_cols):
        unexplained[col] = left[col] / contest.otherwise[col]
    for pair in range(len(probabilities)):
        probabilities[pair] += contest.candidate_odds[pair] * unexplained[pairs.cols[pair]]
    return Association(probabilities, taken, left, unexplained)
