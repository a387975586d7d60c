"""For the offline pass: where the film is cut, and which pieces of tracks belong to one object."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Records
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import kernel
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.motion.paths import chain, changes
from mot_assoc.tracking.lifetimes import LONGEST_GAP
from mot_assoc.tracking.linking import End, link_cost
from mot_assoc.tracking.reidentification import Appearances

SEARCH_SIZES = 2.5  # box sizes, to either side of where a piece was heading
SIZE_JUMP = 3.0  # times the change of size that nine in ten stay under
FEWEST_AT_A_CUT = 4  # objects on either side: with fewer, it may as well be chance


class Pieces(NamedTuple):
    """Rows of smoothed boxes, piece after piece."""

    is_first: Bools
    times: Floats  # seconds
    boxes: Floats  # x, y, width and height
    velocities: Floats  # of x and y
    tracks: Ints  # what the online pass took them for
    groups: Ints
    shots: Ints


def find_cuts(frames: Ints, tracks: Ints, sizes: Floats, step: int) -> Ints:
    """The frames that follow a hard cut, from detections that are in order of track, and then of frame.

    At a cut, under half as many objects go on from the frame before, `step` earlier, as usually do. A track
    whose size jumps has only met another object.
    """
    goes_on = ~changes(tracks) & (np.diff(frames, prepend=0) == step)
    jumps = np.abs(np.diff(np.log(sizes), axis=0, prepend=0)).sum(axis=1)
    goes_on &= jumps <= SIZE_JUMP * np.quantile(jumps, 0.9) + 0.01
    numbers, places, counts = np.unique(frames, return_inverse=True, return_counts=True)
    fewer = np.minimum(counts, np.roll(counts, 1))
    shares, is_judged = np.bincount(places, goes_on) / fewer, np.diff(numbers, prepend=numbers[0]) == step
    is_judged &= fewer >= FEWEST_AT_A_CUT
    usual = np.quantile(shares[is_judged], 0.1) if is_judged.any() else 0.0
    return np.asarray(numbers[is_judged & (shares < 0.5 * usual)])


def link_pieces(
    scenes: Records, pieces: Pieces, acceleration: float, appearances: Appearances | None
) -> Ints:
    """For each row, the first piece of its path. `acceleration` is the scene's, in box sizes and seconds."""
    model, time_scale = scenes[0]["model"], scenes[0]["rules"]["time_scale"]
    firsts, lasts = np.flatnonzero(pieces.is_first), np.flatnonzero(np.roll(pieces.is_first, -1))
    before, after = _candidates(pieces, firsts, lasts, LONGEST_GAP / time_scale)
    end, start = lasts[before], firsts[after]

    # A short piece says little about its velocity, and over the gap that drifts too.
    durations = time_scale * (pieces.times[lasts] - pieces.times[firsts])
    unsure = (model["speed"] / (1.0 + model["hindsight_settling"] * durations)) ** 2
    drift = model["hindsight_drift"] * acceleration * time_scale * (pieces.times[start] - pieces.times[end])
    costs = _link_costs(
        scenes,
        _ends(pieces, end, time_scale**2 * (unsure[before] + drift)),
        _ends(pieces, start, time_scale**2 * unsure[after]),
    )
    is_same = pieces.tracks[end] == pieces.tracks[start]
    costs += model["hindsight_link_against"] - model["hindsight_link_same"] * is_same
    if appearances:
        sums = appearances.sums(np.cumsum(pieces.is_first) - 1)
        costs -= appearances.odds(sums[before], sums[after])
    ours, theirs = pieces.groups[end], pieces.groups[lasts[after]]
    is_other_class = (ours != NO_CLASS) & (theirs != NO_CLASS) & (ours != theirs) & ~is_same
    costs[is_other_class | (pieces.shots[end] != pieces.shots[start]) | ~(costs < 1.0)] = 1.0
    return np.asarray(chain(len(firsts), before, after, costs)[np.cumsum(pieces.is_first) - 1])


def _ends(pieces: Pieces, rows: Ints, velocity_variances: Floats) -> Floats:
    """The fields of an `End` for each of the rows. The variances are given in box sizes."""
    boxes = pieces.boxes[rows]
    variances = velocity_variances * boxes[:, 2] * boxes[:, 3]
    return np.column_stack([pieces.times[rows], boxes, pieces.velocities[rows], variances])


@kernel
def _link_costs(scenes: Records, before: Floats, after: Floats) -> Floats:
    costs = np.empty(len(before), np.float64)
    for pair in range(len(costs)):
        costs[pair] = link_cost(scenes[0], _as_end(before[pair]), _as_end(after[pair]))
    return costs


@kernel
def _as_end(row: Floats) -> End:
    return End(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7])


def _candidates(pieces: Pieces, firsts: Ints, lasts: Ints, longest: float) -> tuple[Ints, Ints]:
    """Pairs of a piece and a later one: of the same track, or starting near where the first was heading."""
    _, times, boxes, velocities, tracks, *_ = pieces
    here, reach = boxes[lasts, :2], SEARCH_SIZES * np.sqrt(boxes[lasts, 2:3] * boxes[lasts, 3:])
    there = here + longest * velocities[lasts]
    low = np.column_stack([np.minimum(here, there) - reach, np.nextafter(times[lasts], np.inf)])
    high = np.column_stack([np.maximum(here, there) + reach, times[lasts] + longest])
    starts, after = overlapping_boxes(
        np.hstack([low, high]), np.column_stack([boxes[firsts, :2], times[firsts]])
    )
    count = len(firsts)
    continued = np.flatnonzero(tracks[firsts][:-1] == tracks[firsts][1:])
    near = np.repeat(np.arange(count), np.diff(starts)) * count + after
    before, after = np.divmod(np.union1d(near, continued * count + continued + 1), count)
    return before, after
