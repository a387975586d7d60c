"""A Kalman filter for a box along one axis: its two edges, and the velocity that they share.

Each edge is measured by itself. So a steady edge counts for more than a noisy one, and a cut one not at all.
A span is a record with `SPAN_FIELDS`, and with the edges `low` and `high`, which have `EDGE_FIELDS`.
"""

from mot_assoc.arrays import Record, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.motion.axis import predicted_covariance

EDGE_FIELDS = record_fields("f8", "place variance with_velocity")  # the last is a covariance
SPAN_FIELDS = record_fields("f8", "velocity velocity_variance between_edges")  # and so is this last
ROUNDING = 1e-9  # of a variance: a difference of two is never taken to be less


@in_place_kernel
def predict_span(span: Record, dt: float, wander: float, acceleration: float) -> None:
    """Advance `dt` seconds. `wander` and `acceleration` are white noise on the position and the velocity."""
    of_velocity, with_velocity = (
        span.velocity_variance,
        0.5 * (span.low.with_velocity + span.high.with_velocity),
    )
    span.between_edges = predicted_covariance(
        (span.between_edges, with_velocity, of_velocity), dt, wander, acceleration
    )[0]
    for edge in (span.low, span.high):
        edge.place += dt * span.velocity
        edge.variance, edge.with_velocity, span.velocity_variance = predicted_covariance(
            (edge.variance, edge.with_velocity, of_velocity), dt, wander, acceleration
        )


@in_place_kernel
def shift_span(span: Record, shift: float, variance: float) -> None:
    """Move both edges by an amount that has this variance."""
    span.between_edges += variance
    for edge in (span.low, span.high):
        edge.place, edge.variance = edge.place + shift, edge.variance + variance


@in_place_kernel
def allow_manoeuvre(span: Record, variance: float, dt: float) -> None:
    """Allow for a change of velocity `dt` seconds ago, which has added `variance` to the position."""
    shift_span(span, 0.0, variance)
    span.low.with_velocity += variance / dt
    span.high.with_velocity += variance / dt
    span.velocity_variance += variance / (dt * dt)


@in_place_kernel
def size_variance(span: Record, low_noise: float, high_noise: float) -> float:
    """Of the distance between the edges, once these variances are added to theirs."""
    low, high = span.low.variance + low_noise, span.high.variance + high_noise
    return float(max(low + high - 2.0 * span.between_edges, ROUNDING * low))


@in_place_kernel
def position_variance(span: Record, low_noise: float, high_noise: float) -> float:
    """Of the best-known weighted mean of the edges, once these variances are added to theirs."""
    low = span.low.variance + low_noise
    alone = low - span.between_edges
    return float(low - alone * alone / size_variance(span, low_noise, high_noise))


@in_place_kernel
def update_edge(span: Record, edge: Record, other: Record, measured: float, noise: float) -> None:
    """Take in a measurement of `edge`, whose variance is `noise`."""
    # K = P H' / (H P H' + R)
    inverse, innovation = 1.0 / (edge.variance + noise), measured - edge.place
    gain, other_gain = edge.variance * inverse, span.between_edges * inverse
    velocity_gain = edge.with_velocity * inverse
    # x = x + K (z - H x)
    edge.place += gain * innovation
    other.place += other_gain * innovation
    span.velocity += velocity_gain * innovation
    # P = (I - K H) P, whose measured column is K R
    other.variance = max(other.variance - other_gain * span.between_edges, ROUNDING * other.variance)
    other.with_velocity -= other_gain * edge.with_velocity
    span.velocity_variance = max(
        span.velocity_variance - velocity_gain * edge.with_velocity, ROUNDING * span.velocity_variance
    )
    edge.variance, span.between_edges, edge.with_velocity = (
        gain * noise,
        other_gain * noise,
        velocity_gain * noise,
    )
