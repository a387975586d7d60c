"""The Rauch-Tung-Striebel smoother over the filter of one coordinate."""

import numpy as np

from mot_assoc.arrays import Bools, Floats
from mot_assoc.compiling.kernel import kernel
from mot_assoc.motion.axis import AXIS, predict_axis, start_axis, update_axis


@kernel
def smooth_axis(
    is_first: Bools,
    times: Floats,
    measured: Floats,
    noise: Floats,
    scale: Floats,
    motion: tuple[float, float, float],
) -> tuple[Floats, Floats]:
    """The values and velocities of paths that lie end to end, each from all of its measurements.

    A row whose `noise` is inf has no measurement. `motion` holds the wander, the acceleration and the
    variance of the first velocity, in units of `scale`.
    """
    count, (wander, acceleration, first_velocity) = len(times), motion
    predicted, filtered = np.empty(count, AXIS), np.empty(count, AXIS)
    for row in range(count):
        if is_first[row]:
            start_axis(filtered[row], measured[row], noise[row], first_velocity * scale[row])
            continue
        predicted[row] = filtered[row - 1]
        dt = times[row] - times[row - 1]
        predict_axis(predicted[row], dt, wander * scale[row], acceleration * scale[row])
        filtered[row] = predicted[row]
        if noise[row] < np.inf:
            update_axis(filtered[row], measured[row], noise[row])

    values, velocities = np.empty(count, np.float64), np.empty(count, np.float64)
    for row in range(count - 1, -1, -1):
        now = filtered[row]
        values[row], velocities[row] = now.value, now.velocity
        if row + 1 < count and not is_first[row + 1]:
            # x += P F' inverse(P_next) (x_next smoothed - x_next predicted)
            ahead, dt = predicted[row + 1], times[row + 1] - times[row]
            off, velocity_off = values[row + 1] - ahead.value, velocities[row + 1] - ahead.velocity
            determinant = ahead.variance * ahead.velocity_variance - ahead.cross * ahead.cross
            pull = (ahead.velocity_variance * off - ahead.cross * velocity_off) / determinant
            velocity_pull = (ahead.variance * velocity_off - ahead.cross * off) / determinant + dt * pull
            values[row] += now.variance * pull + now.cross * velocity_pull
            velocities[row] += now.cross * pull + now.velocity_variance * velocity_pull
    return values, velocities
