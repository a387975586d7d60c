"""A Kalman filter for a box along one axis: its centre, its size and its velocity.

Each of its two edges has noise of its own, so a steady edge counts for more than a restless one.
"""

import numpy as np

from mot_assoc.arrays import Record
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.motion.axis import predicted_covariance

# The state, and its covariance P: cs is that of centre and size, and so on.
SPAN = np.dtype([(name, "f8") for name in ("centre", "size", "velocity", "cc", "cs", "ss", "cv", "sv", "vv")])

type Covariance = tuple[float, float, float]  # of centre and size: cc, cs, ss


@in_place_kernel
def of_edges(low: float, high: float) -> Covariance:
    """From the variances of the two edges, as centre = (low + high) / 2 and size = high - low."""
    return 0.25 * (low + high), 0.5 * (high - low), low + high


@in_place_kernel
def start_span(span: Record, centre: float, size: float, noise: Covariance) -> None:
    span.centre, span.size, span.velocity = centre, size, 0.0
    span.cc, span.cs, span.ss = noise
    span.cv = span.sv = span.vv = 0.0


@in_place_kernel
def predict_span(span: Record, dt: float, wander: float, acceleration: float) -> None:
    """Advance `dt` seconds. `wander` and `acceleration` are white noise on centre and velocity."""
    # x = F x, where F adds dt times the velocity to the centre
    span.centre += dt * span.velocity
    span.cc, span.cv, span.vv = predicted_covariance((span.cc, span.cv, span.vv), dt, wander, acceleration)
    span.cs += dt * span.sv


@in_place_kernel
def loosen_edges(span: Record, low: float, high: float) -> None:
    """Add variance to each edge alone. What it then does says nothing about the velocity."""
    cc, cs, ss = of_edges(low, high)
    span.cc, span.cs, span.ss = span.cc + cc, span.cs + cs, span.ss + ss


@in_place_kernel
def loosen_pace(span: Record, variance: float, dt: float) -> None:
    """Allow for a change of velocity `dt` seconds ago, which has added `variance` to the centre."""
    rate = 1.0 / dt
    span.cc += variance
    span.cv += variance * rate
    span.vv += variance * rate * rate


@in_place_kernel
def precision(span: Record, noise: Covariance) -> Covariance:
    """The inverse of the innovation covariance S = H P H' + R."""
    cc, cs, ss = span.cc + noise[0], span.cs + noise[1], span.ss + noise[2]
    inverse = 1.0 / (cc * ss - cs * cs)
    return ss * inverse, -cs * inverse, cc * inverse


@in_place_kernel
def product(matrix: Covariance, centre: float, size: float) -> tuple[float, float]:
    return matrix[0] * centre + matrix[1] * size, matrix[1] * centre + matrix[2] * size


@in_place_kernel
def update_span(span: Record, centre: float, size: float, noise: Covariance) -> None:
    """Take in the innovations of centre and size."""
    # K = P H' inverse(S), row by row
    inverse = precision(span, noise)
    to_centre, to_size = product(inverse, span.cc, span.cs), product(inverse, span.cs, span.ss)
    to_velocity = product(inverse, span.cv, span.sv)
    # x = x + K (z - H x)
    span.centre += to_centre[0] * centre + to_centre[1] * size
    span.size += to_size[0] * centre + to_size[1] * size
    span.velocity += to_velocity[0] * centre + to_velocity[1] * size
    # P = (I - K H) P, whose measured columns are K R
    span.vv = max(span.vv - to_velocity[0] * span.cv - to_velocity[1] * span.sv, 1e-9 * span.vv)
    span.cc, span.cs = product(noise, to_centre[0], to_centre[1])
    span.ss = product(noise, to_size[0], to_size[1])[1]
    span.cv, span.sv = product(noise, to_velocity[0], to_velocity[1])
