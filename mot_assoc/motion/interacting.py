"""The default motion model: three modes at constant velocity, whose agility and speed are learned."""

import math
from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.checks import check_number
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.motion.mixtures import (
    DRIFT,
    LIKELIHOOD,
    WEIGHT,
    combine,
    merge_modes,
    predict_modes,
    update_modes,
)
from mot_assoc.motion.models import Estimates, Motion

CALM, LIVELY, MANOEUVRING = range(3)
N_MODES = 3
SWITCHING = (0.1, 0.3)  # a second; and between two updates at most
SPREAD = 1.7  # the calm and the lively mode lie this factor below and above the usual drift
MANOEUVRE_FACTOR, LEAST_MANOEUVRE = 5.0, 3.0
# A new track is slow, usual or fast. Whatever the scene has held so far, it may be an aircraft.
SPEED_SHARES, SPEED_FACTORS, LEAST_FAST = np.array([0.35, 0.57, 0.08]), np.array([0.3, 1.3, 6.0]), 180.0

# What it remembers of each class, with the weight behind it: the drift, the mean squared speed, and the share
# of the time that is spent in manoeuvres. Then come the class, and two sums over the latest scan.
USUAL_DRIFT, DRIFT_EVIDENCE, SQUARED_SPEED, N_SPEEDS, MANOEUVRE_SHARE, N_UPDATES = range(6)
LABEL, GRADIENT, CURVATURE, WIDTH = range(6, 10)
FIRST_MEMORY = (1.0, 2.0, 15.0**2, 1.0, 0.05, 100.0, math.nan, 0.0, 0.0)
MOST_CLASSES = 24  # any more share the last one's memory
LEAST_SHARE, MOST_SHARE, MOST_UPDATES = 0.002, 0.3, 500.0
SETTLED_HITS = 4  # by then a track knows its velocity
LEAST_DRIFT, MOST_EVIDENCE, MOST_SPEEDS = 0.01, 100.0, 50.0


@dataclass(frozen=True, kw_only=True)
class InteractingModels(Motion):
    """State: position, velocity. A calm, a lively and a manoeuvring mode run side by side.

    Attributes:
        velocity_drift: The usual one. None: learned from the tracks.
        initial_speed_std: The usual one, along each axis. None: learned likewise.
        turn_drift: More drift in a manoeuvre, as a share of the speed.
        vertical_share: Of each standard deviation, for z.
    """

    velocity_drift: float | None = None
    initial_speed_std: float | None = None
    turn_drift: float = 0.12
    vertical_share: float = 1.0

    def __post_init__(self) -> None:
        for name in ("velocity_drift", "initial_speed_std", "turn_drift", "vertical_share"):
            if getattr(self, name) is not None or name in ("turn_drift", "vertical_share"):
                object.__setattr__(self, name, check_number(name, getattr(self, name), 0.0, 1e12))

    def first_memory(self) -> Floats:
        memory = np.array(FIRST_MEMORY)
        if self.velocity_drift is not None:
            memory[[USUAL_DRIFT, DRIFT_EVIDENCE]] = self.velocity_drift, np.inf
        if self.initial_speed_std is not None:
            memory[[SQUARED_SPEED, N_SPEEDS]] = self.initial_speed_std**2, np.inf
        return np.tile(memory, MOST_CLASSES)

    def start(self, positions: Floats, covariance: Floats) -> Estimates:
        return self.start_in_scene(positions, covariance, self.first_memory(), np.full(len(positions), -1))

    def start_in_scene(
        self, positions: Floats, covariance: Floats, memory: Floats, labels: Ints
    ) -> Estimates:
        count, dims = positions.shape
        modes = np.zeros((count, N_MODES, 2 * dims + 3, 2 * dims))
        modes[:, :, :dims, :dims], modes[:, :, 2 * dims, :dims] = covariance, positions[:, None]
        estimates = Estimates(np.empty((count, 2 * dims)), np.empty((count, 2 * dims, 2 * dims)), modes)
        _start_modes(*estimates, memory.reshape(-1, WIDTH), labels, self.vertical_share)
        return estimates

    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        if dt == 0:
            return Estimates(*(each.copy() for each in estimates))
        means, covariances = np.empty_like(estimates.means), np.empty_like(estimates.covariances)
        modes = estimates.extras.copy()
        predict_modes(modes, float(dt), self.vertical_share, means, covariances)
        return Estimates(means, covariances, modes)

    def update(
        self, estimates: Estimates, rows: Ints, residuals: Floats, jacobians: Floats, noises: Floats
    ) -> None:
        means, covariances, modes = estimates
        update_modes(modes, means, covariances, rows, residuals, jacobians, noises, SWITCHING)

    def inflate(self, estimates: Estimates, factors: Floats) -> None:
        means, covariances, modes = estimates
        size, roots = means.shape[1], np.sqrt(factors)[:, None, None]
        covariances *= factors[:, None, None]
        modes[:, :, :size] *= factors[:, None, None, None]
        modes[:, :, size] += (roots - 1.0) * (modes[:, :, size] - means[:, None])

    def modes(self, estimates: Estimates, dims: int) -> Floats:
        return estimates.extras

    def merge(self, parts: Estimates, sources: Ints, weights: Floats, estimates: Estimates) -> None:
        merge_modes(parts.extras, sources, weights, estimates.extras, estimates.means, estimates.covariances)

    def learn(self, memory: Floats, estimates: Estimates, hits: Ints, labels: Ints) -> Floats:
        memory = memory.copy()
        _learn(memory.reshape(-1, WIDTH), estimates.means, estimates.extras, hits, labels, self.turn_drift)
        return memory


@in_place_kernel
def _start_modes(
    means: Floats,
    covariances: Floats,
    modes: Floats,
    memories: Floats,
    labels: Ints,
    vertical_share: float,
) -> None:
    size = means.shape[1]
    for track in range(len(modes)):
        memory = memories[_place_of(memories, labels[track])]
        for index in range(N_MODES):
            speed = SPEED_FACTORS[index] * math.sqrt(memory[SQUARED_SPEED])
            speed = max(speed, LEAST_FAST) if index == MANOEUVRING else speed
            modes[track, index, size + 1, WEIGHT] = SPEED_SHARES[index]
            for axis in range(size // 2):
                deviation = speed * (vertical_share if axis == 2 else 1.0)
                modes[track, index, size // 2 + axis, size // 2 + axis] = deviation * deviation
        _set_agility(modes[track], memory, 0.0)
        combine(modes[track], means[track], covariances[track])


@in_place_kernel
def _set_agility(modes: Floats, memory: Floats, turning: float) -> None:
    usual, share = memory[USUAL_DRIFT], memory[MANOEUVRE_SHARE]
    modes[CALM, -1, 0] = modes[LIVELY, -1, 0] = 0.5 * (1.0 - share)
    modes[MANOEUVRING, -1, 0] = share
    modes[CALM, -2, DRIFT], modes[LIVELY, -2, DRIFT] = usual / SPREAD, usual * SPREAD
    modes[MANOEUVRING, -2, DRIFT] = max(MANOEUVRE_FACTOR * usual, LEAST_MANOEUVRE, turning)


@in_place_kernel
def _place_of(memories: Floats, label: int) -> int:
    """That of the class, or else the first that is free."""
    place = 0
    while place < len(memories) - 1 and abs(memories[place, LABEL] - label) > 0.0:
        place += 1
    return place


@in_place_kernel
def _learn(
    memories: Floats, means: Floats, modes: Floats, hits: Ints, labels: Ints, turn_drift: float
) -> None:
    """Move each class's drift until the calm and the lively mode predict equally well."""
    dims = means.shape[1] // 2
    for track in range(len(hits)):
        if hits[track] < SETTLED_HITS:
            continue
        memory = memories[_place_of(memories, labels[track])]
        memory[LABEL] = labels[track]
        if hits[track] > SETTLED_HITS:
            ratio = modes[track, LIVELY, -2, LIKELIHOOD] - modes[track, CALM, -2, LIKELIHOOD]
            ratio = min(max(ratio, -1.0), 1.0)
            memory[GRADIENT], memory[CURVATURE] = memory[GRADIENT] + ratio, memory[CURVATURE] + ratio * ratio
            memory[N_UPDATES] = min(memory[N_UPDATES] + 1.0, MOST_UPDATES)
            share = memory[MANOEUVRE_SHARE]
            share += (modes[track, MANOEUVRING, -2, WEIGHT] - share) / memory[N_UPDATES]
            memory[MANOEUVRE_SHARE] = min(max(share, LEAST_SHARE), MOST_SHARE)
        elif memory[N_SPEEDS] < np.inf:
            memory[N_SPEEDS] = min(memory[N_SPEEDS] + 1.0, MOST_SPEEDS)
            squared = 0.5 * _squared_speed(means[track], dims)
            memory[SQUARED_SPEED] += (max(squared, 0.01) - memory[SQUARED_SPEED]) / memory[N_SPEEDS]
    for memory in memories:
        if memory[CURVATURE] > 0.0 and memory[DRIFT_EVIDENCE] < np.inf:
            # Newton's step on the log likelihood, with the sum of squared gradients as its curvature
            step = memory[GRADIENT] / (memory[DRIFT_EVIDENCE] + memory[CURVATURE])
            memory[USUAL_DRIFT] = max(memory[USUAL_DRIFT] * math.exp(min(max(step, -0.2), 0.2)), LEAST_DRIFT)
            memory[DRIFT_EVIDENCE] = min(memory[DRIFT_EVIDENCE] + memory[CURVATURE], MOST_EVIDENCE)
        memory[GRADIENT] = memory[CURVATURE] = 0.0
    for track in range(len(hits)):
        if hits[track] > 0:
            turning = turn_drift * math.sqrt(_squared_speed(means[track], dims))
            _set_agility(modes[track], memories[_place_of(memories, labels[track])], turning)


@in_place_kernel
def _squared_speed(mean: Floats, dims: int) -> float:
    return float(mean[dims] * mean[dims] + mean[dims + 1] * mean[dims + 1])
