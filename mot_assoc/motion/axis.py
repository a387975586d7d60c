"""A Kalman filter for one coordinate and its velocity. A box is four of them, which needs no matrices."""

import numpy as np

from mot_assoc.arrays import Record
from mot_assoc.compiling.kernel import in_place_kernel

AXIS = np.dtype([(name, "f8") for name in ("value", "velocity", "variance", "cross", "velocity_variance")])


@in_place_kernel
def start_axis(axis: Record, value: float, variance: float, velocity_variance: float) -> None:
    axis.value, axis.velocity = value, 0.0
    axis.variance, axis.cross, axis.velocity_variance = variance, 0.0, velocity_variance


@in_place_kernel
def predict_axis(axis: Record, dt: float, wander: float, acceleration: float) -> None:
    """Advance `dt` seconds. `wander` and `acceleration` are white noise on value and velocity."""
    # x = F x, with F = [[1, dt], [0, 1]]
    axis.value += dt * axis.velocity
    axis.variance, axis.cross, axis.velocity_variance = predicted_covariance(
        (axis.variance, axis.cross, axis.velocity_variance), dt, wander, acceleration
    )


@in_place_kernel
def predicted_covariance(
    covariance: tuple[float, float, float], dt: float, wander: float, acceleration: float
) -> tuple[float, float, float]:
    """The variance of the value, its covariance with the velocity, and that one's variance, `dt` s on."""
    # P = F P F' + Q, with Q = wander [[dt, 0], [0, 0]] + acceleration [[dt^3/3, dt^2/2], [dt^2/2, dt]]
    (variance, cross, of_velocity), gained = covariance, acceleration * dt
    return (
        variance + dt * (2.0 * cross + dt * (of_velocity + gained * (1 / 3)) + wander),
        cross + dt * (of_velocity + 0.5 * gained),
        of_velocity + gained,
    )


@in_place_kernel
def update_axis(axis: Record, measured: float, noise: float) -> None:
    """Take in a measurement of the value, whose variance is `noise`."""
    # K = P H' / (H P H' + R), with H = [1, 0]
    inverse = 1.0 / (axis.variance + noise)
    gain, velocity_gain = axis.variance * inverse, axis.cross * inverse
    # x = x + K (z - H x)
    residual = measured - axis.value
    axis.value += gain * residual
    axis.velocity += velocity_gain * residual
    # P = (I - K H) P
    axis.velocity_variance -= velocity_gain * axis.cross
    axis.variance, axis.cross = gain * noise, velocity_gain * noise
