"""How objects move in the world. A state starts with the position and then the velocity, in 2 or 3 axes.

All noise is white in continuous time, so one long step equals many short ones. A "drift" is the standard
deviation by which a quantity changes in one second, and grows with the square root of time.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.checks import check_number
from mot_assoc.motion.kalman import correct
from mot_assoc.motion.mixtures import merge_modes, single_modes
from mot_assoc.motion.polynomial import advance, polynomial_model

VAGUE = 1e3  # a new track's prior, in units of its measurement's noise


class Estimates(NamedTuple):
    """One row for each track."""

    means: Floats
    covariances: Floats
    extras: Floats  # whatever else a model must remember, such as the modes of an IMM


class Motion(ABC):
    """A motion model. It keeps no state of its own, so that late scans can be replayed."""

    @abstractmethod
    def start(self, positions: Floats, covariance: Floats) -> Estimates:
        """New tracks at these positions, whose covariance is given, and with unknown velocities."""

    @abstractmethod
    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        """New arrays, `dt` seconds on."""

    def update(
        self, estimates: Estimates, rows: Ints, residuals: Floats, jacobians: Floats, noises: Floats
    ) -> None:
        """Correct these rows in place. A Jacobian covers the position, and perhaps the velocity."""
        correct(estimates.means, estimates.covariances, rows, residuals, jacobians, noises)

    def inflate(self, estimates: Estimates, factors: Floats) -> None:
        """Multiply each track's covariance by its factor, in place."""
        estimates.covariances[:] *= factors[:, None, None]

    def modes(self, estimates: Estimates, dims: int) -> Floats:
        """Each track's position and velocity as a mixture: see `mixtures.py`."""
        return single_modes(estimates.means, estimates.covariances, 2 * dims)

    def merge(self, parts: Estimates, sources: Ints, weights: Floats, estimates: Estimates) -> None:
        """Replace the tracks `sources`, which ascend, by the weighted sums of their parts, in place."""
        if estimates.extras.size:  # nobody else knows how to add those up, so the likeliest part stands
            order = np.argsort(weights)
            for whole, part in zip(estimates, parts, strict=True):
                whole[sources[order]] = part[order]
            return
        size = estimates.means.shape[1]
        modes = single_modes(estimates.means, estimates.covariances, size)
        merge_modes(
            single_modes(parts.means, parts.covariances, size), sources, weights, modes, *estimates[:2]
        )

    def first_memory(self) -> Floats:
        """What the model learns of a scene. The tracker keeps it, and passes it to the next two methods."""
        return np.empty(0)

    def learn(self, memory: Floats, estimates: Estimates, hits: Ints, labels: Ints) -> Floats:
        """The new memory. `hits` is the count for each real track that was just updated, and else 0.

        `labels` are the tracks' classes, or -1.
        """
        return memory

    def start_in_scene(
        self, positions: Floats, covariance: Floats, memory: Floats, labels: Ints
    ) -> Estimates:
        return self.start(positions, covariance)


@dataclass(frozen=True, kw_only=True)
class _Kinematic(Motion):
    initial_speed_std: float = 10.0  # along each axis
    vertical_share: float = 1.0  # of each standard deviation, for z; small for objects on the ground

    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(self, each.name, check_number(each.name, getattr(self, each.name), 0.0, 1e12))

    def start(self, positions: Floats, covariance: Floats) -> Estimates:
        count, dims = positions.shape
        unknown = self._initial_variances(dims)
        means, prior = np.zeros((count, dims + len(unknown))), np.diag(np.append(np.zeros(dims), unknown))
        means[:, :dims], prior[:dims, :dims] = positions, covariance
        return Estimates(means, np.repeat(prior[None], count, axis=0), np.empty((count, 0)))

    def _initial_variances(self, dims: int) -> Floats:
        """Of the state's entries after the position."""
        return self.initial_speed_std**2 * self._shares(dims)

    def _shares(self, dims: int) -> Floats:
        return np.array((1.0, 1.0, self.vertical_share**2)[:dims])

    def _coast(self, estimates: Estimates, order: int, drift: float, dt: float, dims: int) -> Estimates:
        means, covariances = estimates.means.copy(), estimates.covariances.copy()
        advance(means, covariances, *polynomial_model(order, drift, self.vertical_share, float(dt), dims))
        return Estimates(means, covariances, estimates.extras)


@dataclass(frozen=True, kw_only=True)
class ConstantVelocity(_Kinematic):
    """State: position, velocity."""

    velocity_drift: float = 1.0

    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        return self._coast(estimates, 1, self.velocity_drift, dt, dims)


@dataclass(frozen=True, kw_only=True)
class ConstantAcceleration(_Kinematic):
    """State: position, velocity, acceleration."""

    acceleration_drift: float = 1.0
    initial_acceleration_std: float = 2.0

    def _initial_variances(self, dims: int) -> Floats:
        return np.append(
            super()._initial_variances(dims), self.initial_acceleration_std**2 * self._shares(dims)
        )

    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        return self._coast(estimates, 2, self.acceleration_drift, dt, dims)


@dataclass(frozen=True, kw_only=True)
class ConstantTurnRate(_Kinematic):
    """State: position, velocity, and the rate in radians a second at which the velocity turns about z.

    The velocity stays Cartesian, so there is no heading to wrap, nor to lose at a standstill.
    """

    velocity_drift: float = 0.25
    turn_rate_drift: float = 0.15
    initial_turn_rate_std: float = 0.2

    def _initial_variances(self, dims: int) -> Floats:
        return np.append(super()._initial_variances(dims), self.initial_turn_rate_std**2)

    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        means, (count, size) = estimates.means, estimates.means.shape
        transition, noise = np.zeros((2, count, size, size))
        straight = polynomial_model(1, self.velocity_drift, self.vertical_share, float(dt), dims)
        transition[:, :-1, :-1], noise[:, :-1, :-1] = straight
        transition[:, -1, -1] = 1.0

        # As complex numbers: v' = v exp(i a), and p' = p + v dt (exp(i a) - 1) / (i a), for a = rate * dt.
        velocity, half = means[:, dims] + 1j * means[:, dims + 1], 0.5 * dt * means[:, -1]
        turn, chord = np.exp(2j * half), dt * np.exp(1j * half) * np.sinc(half / np.pi)
        for row, factor in ((0, chord), (dims, turn)):
            transition[:, row, dims] = transition[:, row + 1, dims + 1] = factor.real
            transition[:, row + 1, dims], transition[:, row, dims + 1] = factor.imag, -factor.imag
        moved = (transition @ means[:, :, None])[:, :, 0]

        # How the state depends on the rate. For the position, its series is cut after the second term.
        by_rate = np.ones((count, size)) * (np.arange(size) == size - 1)
        for row, slope in (
            (0, 0.5j * dt * velocity * chord * (1 + 1j * half / 3)),
            (dims, 1j * dt * velocity * turn),
        ):
            by_rate[:, row], by_rate[:, row + 1] = slope.real, slope.imag
        transition[:, :, -1] = by_rate
        # The rate's drift reaches the velocity and the position as its first and second integrals.
        depth = np.array([2] * dims + [1] * dims + [0])
        weights = self.turn_rate_drift**2 * dt / (depth[:, None] + depth + 1)
        noise += weights * by_rate[:, :, None] * by_rate[:, None]
        # P = F P F' + Q
        return Estimates(moved, transition @ estimates.covariances @ transition.mT + noise, estimates.extras)
