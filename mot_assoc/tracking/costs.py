"""The cost of a pair: minus the log odds that the detection is of the track's object.

A cost is the sum of its terms. The shape writes the first four, and `add_attribute_terms` the rest. To add
one, name it in `TERMS` and in the line of their indices, and write its column.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.problem import Problem, filled
from mot_assoc.assignment.solve import solve
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.existence import DROPPED_BELOW
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.rates import estimate, tally
from mot_assoc.tracking.appearance import appearance_odds, similarity, visibility
from mot_assoc.tracking.model import MOST_COUNT, PRIOR_COUNT
from mot_assoc.tracking.records import GatedPairs

TERMS = ("motion", "overlap", "detection", "score", "class", "appearance")
N_TERMS = len(TERMS)
MOTION, OVERLAP, DETECTION, SCORE, CLASS, APPEARANCE = range(N_TERMS)

CHANCE_RANK_CHANGE = 0.3  # between two detections of different objects
USUAL_LABEL_CHANGE = 0.02  # from one hit to the next
FLICKER_SECONDS = 0.1  # after a longer gap, another label speaks for another object


@in_place_kernel
def add_attribute_terms(
    scene: Record,
    tracks: Records,
    detections: Records,
    pairs: GatedPairs,
    embeddings: tuple[Floats, Floats],
    terms: Floats,
) -> None:
    """What a change of rank, of class and of looks says. `embeddings` are the tracks' and the detections'."""
    # A score says who is who only as far as an object keeps its rank in this scene.
    rank_change = estimate(scene.rates.rank_change, 0.5 * CHANCE_RANK_CHANGE, PRIOR_COUNT)
    rank_weight = scene.model.pair_rank * max(1.0 - rank_change / CHANCE_RANK_CHANGE, 0.0)
    for index in range(len(tracks)):
        track, first, end = tracks[index], pairs.starts[index], pairs.starts[index + 1]
        for pair in range(first, end):
            detection = detections[pairs.cols[pair]]
            terms[pair, SCORE] += rank_weight * abs(detection.rank - track.rank)
            terms[pair, CLASS] = (
                0.0 if groups_agree(track.group, detection.group) else _other_class(scene, track)
            )
            terms[pair, APPEARANCE] = 0.0
        if track.has_embedding:
            _add_appearance(scene, track, detections, pairs.cols[first:end], embeddings, terms[first:end])


@in_place_kernel
def _add_appearance(
    scene: Record,
    track: Record,
    detections: Records,
    cols: Ints,
    embeddings: tuple[Floats, Floats],
    terms: Floats,
) -> None:
    """For one track's pairs. One that looks as usual costs nothing, since the other terms favour it enough.

    The light may have changed, so the best-looking of them never costs more than a limit.
    """
    similarities, weight, least = scene.similarities, scene.model.pair_appearance * visibility(track), np.inf
    usual_odds = appearance_odds(similarities, similarities.same)
    for pair in range(len(cols)):
        if detections[cols[pair]].has_embedding:
            odds = appearance_odds(
                similarities, similarity(embeddings[0], track.previous, embeddings[1], cols[pair])
            )
            terms[pair, APPEARANCE] = weight * (usual_odds - odds)
            least = min(least, terms[pair, APPEARANCE])
    for pair in range(len(cols)):
        if detections[cols[pair]].has_embedding:
            terms[pair, APPEARANCE] -= max(least - scene.model.pair_new_look, 0.0)


@in_place_kernel
def _other_class(scene: Record, track: Record) -> float:
    if scene.rules.strict_classes:
        return np.inf
    share = estimate(scene.rates.label_change, USUAL_LABEL_CHANGE, PRIOR_COUNT) + DROPPED_BELOW
    gap = (scene.clock.time - scene.clock.dt - track.life.last_seen) * scene.rules.time_scale
    return float(-math.log(share) * (1.0 + gap / FLICKER_SECONDS))


@kernel
def total_costs(_tracks: Records, _states: Floats, _pairs: GatedPairs, terms: Floats) -> Floats:
    costs = filled(len(terms), 0.0)
    for pair in range(len(terms)):
        for term in range(N_TERMS):
            costs[pair] += terms[pair, term]
    return costs


@kernel
def best_matching(
    scene: Record, tracks: Records, detections: Records, pairs: GatedPairs, costs: Floats
) -> Ints:
    """For each track, its detection or -1. A track or a detection that is left alone costs 0."""
    starts, count = np.empty(len(tracks) + 1, np.int64), 0
    cols, kept = np.empty(len(costs), np.int64), np.empty(len(costs), np.float64)
    for index in range(len(tracks)):
        starts[index] = count
        for pair in range(pairs.starts[index], pairs.starts[index + 1]):
            cols[count], kept[count] = pairs.cols[pair], costs[pair]
            count += costs[pair] < 0.0
    starts[len(tracks)] = count
    prices = filled(max(len(tracks), len(detections)), 0.0)
    problem = Problem(starts, cols[:count], kept[:count], prices[: len(tracks)], prices[: len(detections)])
    chosen = solve(problem, scene.rules.solver, False)
    for index in range(len(tracks)):
        chosen[index] = cols[chosen[index]] if chosen[index] >= 0 else -1
    return chosen


@in_place_kernel
def take_pairs(scene: Record, tracks: Records, detections: Records, matching: Ints) -> None:
    """Tell the tracks and detections of each other, and count how often an object's rank and label change."""
    for index in range(len(tracks)):
        track = tracks[index]
        track.detection = matching[index]
        if track.detection >= 0:
            detection = detections[track.detection]
            detection.track, detection.is_steady = index, track.life.misses == 0
            if track.life.id != NO_ID:
                tally(scene.rates.rank_change, abs(detection.rank - track.rank), 1.0, MOST_COUNT)
                tally(
                    scene.rates.label_change,
                    not groups_agree(track.group, detection.group),
                    1.0,
                    MOST_COUNT,
                )
