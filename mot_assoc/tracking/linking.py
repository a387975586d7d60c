"""Which pieces of tracks belong to one object, judged by the motion on both sides of each gap."""

from types import SimpleNamespace

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.assignment.problem import Problem
from mot_assoc.assignment.sparse import solve_sparse
from mot_assoc.association.search import overlapping_boxes

LONGEST_GAP_SECONDS = 5.0
SEARCH_HEIGHTS = 1.5


def link_pieces(
    model: SimpleNamespace,
    is_first: Bools,
    times: Floats,
    states: Floats,
    velocities: Floats,
    tracks: Ints,
    agility: float,
) -> Ints:
    """For each row, the first piece of its path. `states` are x, y, width and height."""
    firsts, lasts = np.flatnonzero(is_first), np.flatnonzero(np.roll(is_first, -1))
    before, after = _candidates(times, states, velocities, firsts, lasts, tracks)
    end, start = lasts[before], firsts[after]

    gap = (times[start] - times[end])[:, None]
    height = np.sqrt(states[end, 3:] * states[start, 3:])
    # A short piece says little about its velocity, so the longer one counts for more.
    durations = (times[lasts] - times[firsts])[:, None]
    trust = (durations + 0.01) / (durations + model.offline_link_duration)
    ours, theirs = trust[before], trust[after]
    velocity = (ours * velocities[end, :2] + theirs * velocities[start, :2]) / (ours + theirs)
    spread = model.offline_link_spread + model.offline_link_drift * gap * np.sqrt(agility) / (ours + theirs)
    miss = (states[start, :2] - states[end, :2] - gap * velocity) / (height * spread)
    misfit = miss[:, :1] ** 2 + model.offline_link_y * miss[:, 1:] ** 2
    misfit += model.offline_link_height * np.log(states[start, 3:] / states[end, 3:]) ** 2
    turn = ((velocities[start, :2] - velocities[end, :2]) / height) ** 2
    misfit += model.offline_link_turn * ours * theirs * turn.sum(axis=1, keepdims=True) / agility
    costs = (2.0 * np.log1p(misfit) + 2.0 * np.log(spread / model.offline_link_spread))[:, 0]
    costs -= model.offline_link + model.offline_link_same * (tracks[end] == tracks[start])

    starts, prices = np.searchsorted(before, np.arange(len(firsts) + 1)), np.zeros(len(firsts))
    chosen = solve_sparse(Problem(starts, after, costs, prices, prices))
    root = np.arange(len(firsts))
    root[after[chosen[chosen >= 0]]] = np.flatnonzero(chosen >= 0)
    while not np.array_equal(root, further := root[root]):
        root = further
    return np.asarray(root[np.cumsum(is_first) - 1])


def _candidates(
    times: Floats, states: Floats, velocities: Floats, firsts: Ints, lasts: Ints, tracks: Ints
) -> tuple[Ints, Ints]:
    """Pairs of a piece and a later one: of the same track, or starting near where the first was heading."""
    here, reach = states[lasts, :2], SEARCH_HEIGHTS * states[lasts, 3:]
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
