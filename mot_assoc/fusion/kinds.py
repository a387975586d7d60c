"""How common each kind of mover is, for each class. See `motion/interacting.py` for the kinds.

Two things are counted: the kind that suits a new track's speed, and the kind that suits how a track moves.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.motion.interacting import N_KINDS

STARTING, MOVING = range(2)
N_CLASSES = 16  # further classes share their counts with these
LEAST_STARTING, LEAST_MOVING = 0.04, 0.005  # shares: no kind is ever ruled out
KIND_MEMORY = 30.0  # tracks, for both counts
TRACK_HITS = 20.0  # so many hits count as one track
EVEN_COUNT = 0.5  # tracks of each kind that are assumed beforehand


def no_kinds() -> Floats:
    return np.zeros((N_CLASSES, 2, N_KINDS))


@in_place_kernel
def write_shares(kinds: Floats, label: int, which: int, shares: Floats) -> None:
    """Write the share of each kind, for this class. `which` is STARTING or MOVING."""
    counts, total = kinds[label % N_CLASSES, which], N_KINDS * EVEN_COUNT
    for kind in range(N_KINDS):
        total += counts[kind]
    least = LEAST_STARTING if which == STARTING else LEAST_MOVING
    for kind in range(N_KINDS):
        shares[kind] = least + (1.0 - N_KINDS * least) * (counts[kind] + EVEN_COUNT) / total


@in_place_kernel
def count_movement(kinds: Floats, label: int, weights: Floats) -> None:
    """Count one hit of a track whose modes have these weights."""
    _count(kinds[label % N_CLASSES, MOVING], weights, 1.0 / TRACK_HITS)


@in_place_kernel
def count_start(kinds: Floats, label: int, velocity: Floats, priors: Floats, shares: Floats) -> None:
    """Count a new track that has proved to have this velocity. `priors` has a Gaussian for each kind."""
    write_shares(kinds, label, STARTING, shares)
    squared, total, entry = velocity[0] ** 2 + velocity[1] ** 2, 0.0, len(velocity)
    for kind in range(N_KINDS):
        variance = priors[kind, entry, entry] + 1e-12
        shares[kind] *= math.exp(-0.5 * squared / variance) / variance + 1e-300
        total += shares[kind]
    for kind in range(N_KINDS):
        shares[kind] /= total
    _count(kinds[label % N_CLASSES, STARTING], shares, 1.0)


@in_place_kernel
def _count(counts: Floats, shares: Floats, amount: float) -> None:
    for kind in range(N_KINDS):
        counts[kind] += amount * (shares[kind] - counts[kind] / KIND_MEMORY)
