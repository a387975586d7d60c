"""How objects move in the world. A state starts with the position and then the velocity, in 2 or 3 axes.

All noise is white in continuous time, so one long step equals many short ones. A "drift" is the standard
deviation by which a quantity changes in one second, and grows with the square root of time.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.checks import check_number
from mot_assoc.errors import InputError
from mot_assoc.motion.kalman import as_gaussians, predicted


class Estimates(NamedTuple):
    """One row for each track."""

    means: Floats
    covariances: Floats
    extras: Floats  # whatever else the model must remember; measurements leave it unchanged


class Prior(NamedTuple):
    """A new track, as a mixture: see `mixtures.py`."""

    weights: Floats
    modes: Floats
    n_extras: int = 0  # the last entries of the state, which results leave out


class Motion:
    """A motion model. It keeps no state of its own, so that late scans can be replayed.

    A model of your own defines `start` and `predict`. One with several modes defines `prior` and
    `predict_modes` in their place.
    """

    def start(self, positions: Floats, covariance: Floats) -> Estimates:
        """New tracks at these positions, whose covariance is given, and with unknown velocities."""
        raise InputError("a motion model must define start()")

    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        """New arrays, `dt` seconds on, in a world of `dims` axes."""
        raise InputError("a motion model must define predict()")

    def prior(self, position: Floats, covariance: Floats) -> Prior:
        estimates = self.start(position[None], covariance)
        return Prior(np.ones(1), _packed(estimates), estimates.extras.size)

    def predict_modes(self, weights: Floats, modes: Floats, dt: float, dims: int) -> tuple[Floats, Floats]:
        """The mixtures of many tracks, `dt` seconds on."""
        like = self.start(np.zeros((1, dims)), np.eye(dims))
        size, gaussians = like.means.shape[1], modes[:, 0]
        extras = gaussians[:, -1, size:].reshape(len(modes), *like.extras.shape[1:])
        estimates = Estimates(gaussians[:, -1, :size], gaussians[:, :size, :size], extras)
        return weights, _packed(self.predict(estimates, dt, dims))[:, None]


def _packed(estimates: Estimates) -> Floats:
    """As Gaussians, whose last entries are the extras, with no variance."""
    (count, size), extras = estimates.means.shape, estimates.extras
    means = np.hstack([estimates.means, extras.reshape(count, extras.size // count)])
    covariances = np.zeros((count, means.shape[1], means.shape[1]))
    covariances[:, :size, :size] = estimates.covariances
    return as_gaussians(means, covariances)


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

    def _coasted(self, gaussians: Floats, drift: float, dt: float, dims: int) -> Floats:
        accelerations = np.tile(np.diag(drift**2 * self._shares(dims)), (len(gaussians), 1, 1))
        return predicted(gaussians, np.full(len(gaussians), float(dt)), accelerations)


@dataclass(frozen=True, kw_only=True)
class ConstantVelocity(_Kinematic):
    """State: position, velocity."""

    velocity_drift: float = 1.0

    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        moved = self._coasted(as_gaussians(*estimates[:2]), self.velocity_drift, dt, dims)
        return Estimates(moved[:, -1], moved[:, :-1], estimates.extras)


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
        transition = np.kron([[1, dt, dt * dt / 2], [0, 1, dt], [0, 0, 1]], np.eye(dims))
        # The drift reaches the velocity and the position as its first and second integrals.
        reach = np.array([dt * dt / 2, dt, 1])
        weights = np.outer(reach, reach) * dt / np.add.outer((3, 2, 1), (2, 1, 0))
        noise = np.kron(weights, np.diag(self.acceleration_drift**2 * self._shares(dims)))
        covariances = transition @ estimates.covariances @ transition.T + noise
        return Estimates(estimates.means @ transition.T, covariances, estimates.extras)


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
        transition = np.tile(np.eye(size), (count, 1, 1))
        transition[:, :dims, dims : 2 * dims] = dt * np.eye(dims)
        noise = self._coasted(np.zeros((count, size + 1, size)), self.velocity_drift, dt, dims)[:, :-1]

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
