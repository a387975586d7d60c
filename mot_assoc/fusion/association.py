"""Which measurement belongs to which track: the one best matching, or the probability of each pair."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.marginals import pair_probabilities
from mot_assoc.assignment.problem import Problem, filled, filled_ints
from mot_assoc.assignment.solve import solve
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion import habits as learned
from mot_assoc.fusion.presence import MOST_REPEATED, new_existence, score_odds
from mot_assoc.lifecycle.life import NO_ID

ASSOCIATIONS = {"assignment": False, "jpda": True}
# For each track: the probability of a hit if it exists, pd g / clutter, the share of its own pair, and
# whether that is a second measurement which might as well be another object's first.
HIT, RATIO, FIT, AMBIGUOUS = range(4)
LEAST_ODDS, CLEAR_ODDS, FEW = 0.05, 3.0, 5
LEAST_CHANCE = 0.3  # of the usual chance: a sensor may begin to see what it has not seen so far
LEAST_SHARE = 0.05  # a less likely pair is left out of a weighted update
MOST_UNPROVEN = 7.0  # the most that one hit says for a track without an id, where one must be wary
SURE, SPLITS = 0.9, 0.25  # a track this sure may give a second measurement, which must start no other
NEAR_RATIO = 0.1  # for a measurement just outside its gate
LARGEST = 1e12  # belief propagation subtracts weights


@kernel
def associate(
    habits: Records,
    tracks: Records,
    pairs: tuple[Ints, Ints, Ints, Floats],
    measurements: Floats,
    scores: Floats,
    is_joint: bool,
    method: int,
) -> tuple[Ints, Floats, Floats, Floats]:
    """Returns each measurement's track or -1, its existence as a new track, outcomes, and each pair's share.

    A track's shares add up to 1 at most. The rest stands for a miss.
    """
    starts, rows, cols, ratios = pairs
    densities, novelty = np.empty(len(scores), np.float64), np.empty(len(scores), np.float64)
    splits, since = filled(len(scores), 0.0), filled(len(scores), np.inf)
    for pair in range(len(cols)):
        track = tracks[rows[pair]]
        if track.life.id != NO_ID and track.life.existence > SURE:  # near it, even outside its gate
            splits[cols[pair]] += SPLITS * track.chance * (ratios[pair] + NEAR_RATIO)
            since[cols[pair]] = min(since[cols[pair]], track.life.first_seen)
    _rate_measurements(habits[0], tracks, measurements, scores, splits, densities, novelty)

    # Against a miss and a false alarm, a pair has the odds w = r pd g / ((1 - r pd) clutter).
    weights, costs = np.empty(len(cols), np.float64), np.empty(len(cols), np.float64)
    for pair in range(len(cols)):
        track, col = tracks[rows[pair]], cols[pair]
        density = densities[col] + splits[col] * (
            (track.life.id == NO_ID) & (track.life.first_seen > since[col])
        )
        ratios[pair] *= max(track.chance, _least_chance(habits[0], track)) / density
        odds = ratios[pair] * math.sqrt(score_odds(scores[col])) / (1.0 - track.life.existence * track.chance)
        weights[pair] = min(track.life.existence * odds, LARGEST)
        # The matching takes every track to exist, or no young one could ever prove itself.
        costs[pair] = -math.log(odds + 1e-300)
        if (
            _is_first_pair(track, scores[col]) and len(scores) <= FEW
        ):  # trying it costs nothing: see AMBIGUOUS
            costs[pair] = -math.log1p(odds) if odds > LEAST_ODDS else 1.0
    shares = pair_probabilities(starts, cols, weights, len(scores)) if is_joint else filled(len(cols), 0.0)
    chosen = solve(
        Problem(starts, cols, costs, filled(len(tracks), 0.0), filled(len(scores), 0.0)), method, False
    )

    taken, outcomes = filled_ints(len(scores), -1), np.empty((len(tracks), 4), np.float64)
    unexplained = float(len(scores))
    for row in range(len(tracks)):
        best, track, missed = chosen[row], tracks[row], 1.0
        if best >= 0:
            taken[cols[best]] = row
        for pair in range(starts[row], starts[row + 1]):
            shares[pair] = (
                shares[pair] if is_joint else weights[pair] / (1.0 + weights[pair]) * (pair == best)
            )
            missed -= shares[pair]
        unexplained -= 1.0 - missed
        # A track without an id is too vague for a weighted update: it would spread until it explained any
        # clutter.
        is_mixed, total, evidence = is_joint and track.life.id != NO_ID, 0.0, 0.0
        for pair in range(starts[row], starts[row + 1]):
            # pd g / clutter: in full for its own pair, and for another less what other tracks claim of it
            free = min(shares[pair] / (max(missed, 1.0 / LARGEST) * weights[pair] + 1e-300), 1.0)
            is_counted = is_mixed and shares[pair] > LEAST_SHARE
            shares[pair] = ratios[pair] * (1.0 if pair == best else free * is_counted)
            total += shares[pair]
            evidence += _evidence(habits[0], track, shares[pair], scores[cols[pair]])
        for pair in range(starts[row], starts[row + 1]):
            share = shares[pair] / (1.0 - track.chance + total) if is_mixed else 1.0 * (pair == best)
            shares[pair] = 1.0 if share > 1.0 - LEAST_SHARE else share * (share >= LEAST_SHARE)
        outcomes[row, HIT] = total / (1.0 - track.chance + total)
        outcomes[row, RATIO], outcomes[row, FIT] = evidence, shares[best] if best >= 0 else 0.0
        outcomes[row, AMBIGUOUS] = (
            best >= 0 and _is_first_pair(track, scores[cols[best]]) and weights[best] < CLEAR_ODDS
        )
    learned.count_unexplained(habits[0], unexplained)
    return taken, novelty, outcomes, shares


@in_place_kernel
def _is_first_pair(track: Record, score: float) -> bool:
    return bool(track.life.hits == 1 and track.life.id == NO_ID and math.isnan(score) and not track.is_glance)


@in_place_kernel
def _least_chance(habits: Record, track: Record) -> float:
    is_unexpected = track.life.misses < 2 or track.chance == 0.0
    return float(LEAST_CHANCE * max(habits.chances[0], 0.1) * is_unexpected)


@in_place_kernel
def _evidence(habits: Record, track: Record, ratio: float, score: float) -> float:
    """What a pair's likelihood ratio is worth, given that a sensor's errors repeat."""
    if not math.isnan(score):
        return min(ratio, MOST_REPEATED) * score_odds(score)
    if track.life.id != NO_ID:
        return ratio
    return min(ratio, MOST_UNPROVEN / (learned.wariness(habits, habits.time - track.life.last_seen) + 1e-3))


@in_place_kernel
def _rate_measurements(
    habits: Record,
    tracks: Records,
    measurements: Floats,
    scores: Floats,
    splits: Floats,
    densities: Floats,
    novelty: Floats,
) -> None:
    """How many unexplained measurements a scan would hold at each one's density, and how many are real."""
    surplus = len(scores) - 2.0 * math.sqrt(len(scores))
    for row in range(len(tracks)):
        surplus -= tracks[row].life.existence * tracks[row].chance
    births, clutter = learned.unexplained_rates(habits, surplus)
    for col in range(len(scores)):
        second = measurements[col, 1] if measurements.shape[1] > 1 else 0.0
        densities[col] = births + clutter * learned.clutter_factor(habits, measurements[col, 0], second)
        novelty[col] = new_existence(scores[col], births / (densities[col] + splits[col]))
