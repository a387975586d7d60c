"""Which pieces of tracks belong to one object, judged by the motion on both sides of each gap."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.motion.paths import chain
from mot_assoc.tracking.presence import USUAL_BIRTH_RATE

LONGEST_GAP_SECONDS = 5.0
SEARCH_SIZES = 2.5


class Pieces(NamedTuple):
    """Rows of smoothed boxes, piece after piece."""

    is_first: Bools
    times: Floats
    states: Floats  # x, y, width and height
    velocities: Floats
    tracks: Ints  # what the online pass took them for
    groups: Ints


def link_pieces(model: SimpleNamespace, pieces: Pieces, agility: Floats, birth_rate: float) -> Ints:
    """For each row, the first piece of its path. `agility` is the scene's acceleration along x and y."""
    is_first, times, states, velocities, tracks, groups = pieces
    firsts, lasts = np.flatnonzero(is_first), np.flatnonzero(np.roll(is_first, -1))
    before, after = _candidates(times, states, velocities, firsts, lasts, tracks)
    end, start = lasts[before], firsts[after]

    gap = (times[start] - times[end])[:, None]
    size = (states[end, 2:] * states[start, 2:]).prod(axis=1, keepdims=True) ** 0.25
    # A short piece says little about its velocity, so the longer one counts for more.
    durations = (times[lasts] - times[firsts])[:, None]
    trust = (durations + 0.01) / (durations + model.hindsight_link_duration)
    ours, theirs = trust[before], trust[after]
    velocity = (ours * velocities[end, :2] + theirs * velocities[start, :2]) / (ours + theirs)
    agility = agility + model.hindsight_link_agility
    spread = model.hindsight_link_spread + model.hindsight_link_drift * gap * agility / (ours + theirs)
    misfits = ((states[start, :2] - states[end, :2] - gap * velocity) / (size * spread)) ** 2
    misfits += (
        model.hindsight_link_size * np.log(states[start, 2:] / states[end, 2:]) ** 2 * agility.min() / agility
    )
    turn = (velocities[start, :2] - velocities[end, :2]) / (size * agility)
    misfits += model.hindsight_link_turn * ours * theirs * turn**2
    # -log p = 2 log(1 + d^2) + log(spread_x spread_y), up to a constant: Student's t
    costs = 2.0 * np.log1p(misfits.sum(axis=1)) + np.log(spread / model.hindsight_link_spread).sum(axis=1)
    is_same = tracks[end] == tracks[start]
    costs -= model.hindsight_link + model.hindsight_link_same * is_same
    costs += model.hindsight_link_births * np.log(birth_rate / USUAL_BIRTH_RATE)
    is_known = (groups[end] != NO_CLASS) & (groups[lasts[after]] != NO_CLASS)
    costs[is_known & (groups[end] != groups[lasts[after]]) & ~is_same] = 1.0

    return np.asarray(chain(len(firsts), before, after, costs)[np.cumsum(is_first) - 1])


def _candidates(
    times: Floats, states: Floats, velocities: Floats, firsts: Ints, lasts: Ints, tracks: Ints
) -> tuple[Ints, Ints]:
    """Pairs of a piece and a later one: of the same track, or starting near where the first was heading."""
    here, reach = states[lasts, :2], SEARCH_SIZES * np.sqrt(states[lasts, 2:3] * states[lasts, 3:])
    there = here + LONGEST_GAP_SECONDS * velocities[lasts, :2]
    low = np.column_stack([np.minimum(here, there) - reach, np.nextafter(times[lasts], np.inf)])
    high = np.column_stack([np.maximum(here, there) + reach, times[lasts] + LONGEST_GAP_SECONDS])
    starts, after = overlapping_boxes(
        np.hstack([low, high]), np.column_stack([states[firsts, :2], times[firsts]])
    )
    count = len(firsts)
    continued = np.flatnonzero(tracks[firsts][:-1] == tracks[firsts][1:])
    near = np.repeat(np.arange(count), np.diff(starts)) * count + after
    before, after = np.divmod(np.union1d(near, continued * count + continued + 1), count)
    return before, after
