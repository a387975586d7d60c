"""How boxes move in this scene and how well they are measured, learned apart for x and y.

Each variance follows the innovations. Large ones raise it. Those that keep their sign from frame to frame
are blamed on the motion, and those that flip on the detector.
"""

import numpy as np

from mot_assoc.arrays import Record, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.rates import RATE, estimate, tally
from mot_assoc.tracking.boxes.geometry import clipped, square
from mot_assoc.tracking.model import MOST_COUNT, PRIOR_COUNT

LEARNING_RATE, LARGEST_STEP = 4.0, 0.3  # the second is a share of a variance, in one frame
OUTLIER = 2.0  # standard deviations, at which an innovation is clipped
DRIFT_WEIGHT = 8.0  # innovations that keep their sign for long speak for the acceleration
LEAST, MOST = 0.01, 1e3  # factors on the priors
MOST_SPEED = 3.0  # a factor on the prior
SPEED_MARGIN = 2.5  # a factor on the variance that was learned
FLOW_MEMORY, SPEED_WEIGHT = 30.0, 2.0  # velocities

# A variance as a factor on its prior, and this frame's case for raising it.
LEVEL = np.dtype(record_fields("f8", "factor gradient"))
EDGE_NOISE = np.dtype(record_fields(LEVEL, "measurement wander"))
AXIS_NOISE = np.dtype(
    [
        *record_fields(EDGE_NOISE, "low high"),
        *record_fields(LEVEL, "wander acceleration"),
        ("flow", RATE),  # the mean velocity of tracks
        ("speed", RATE),  # the mean squared velocity of new tracks, in box sizes
    ]
)
# The innovations so far, and those of this frame.
NOISE = np.dtype([*record_fields(AXIS_NOISE, "x y"), *record_fields("f8", "weight count")])


@in_place_kernel
def tally_innovations(
    model: Record, noise: Record, span: Record, errors: tuple[float, float], low: float, high: float
) -> None:
    """Add what these innovations, and the span's last ones, say of each edge alone and of both together."""
    of_low, of_high, between = (
        span.low.variance + errors[0],
        span.high.variance + errors[1],
        span.between_edges,
    )
    inverse = 1.0 / (of_low * of_high - between * between)
    last_low, last_high = span.low.innovation, span.high.innovation
    # The gradient of the likelihood is inverse(S) v.
    now = inverse * (of_high * low - between * high), inverse * (of_low * high - between * low)
    last = (
        inverse * (of_high * last_low - between * last_high),
        inverse * (of_low * last_high - between * last_low),
    )
    for edge, side, other in ((noise.low, 0, of_high), (noise.high, 1, of_low)):
        excess, lag = _excesses(model, now[side], last[side], 1.0 / (inverse * other))
        edge.measurement.gradient += excess - lag
        edge.wander.gradient += excess + lag
    scale = 1.0 / (inverse * (of_low + of_high - 2.0 * between))
    excess, lag = _excesses(model, now[0] + now[1], last[0] + last[1], scale)
    noise.wander.gradient += excess + lag
    noise.acceleration.gradient += excess + DRIFT_WEIGHT * clipped((now[0] + now[1]) * span.drift, 1.0)


@in_place_kernel
def _excesses(model: Record, now: float, last: float, scale: float) -> tuple[float, float]:
    """How far the squared innovation, and its product with the last one, are above their aims."""
    level = min(now * now * scale, square(OUTLIER))
    return level - model.innovation_level, clipped(now * last * scale, OUTLIER) - model.innovation_lag * level


@in_place_kernel
def learn_noise(noise: Record) -> None:
    """One step along this frame's gradients."""
    noise.weight = min(noise.weight + noise.count, MOST_COUNT)
    rate, noise.count = LEARNING_RATE / (noise.weight + PRIOR_COUNT + noise.count), 0.0
    for axis in (noise.x, noise.y):
        low, high = axis.low, axis.high
        for level in (
            low.measurement,
            low.wander,
            high.measurement,
            high.wander,
            axis.wander,
            axis.acceleration,
        ):
            level.factor *= 1.0 + clipped(rate * level.gradient, LARGEST_STEP)
            level.factor, level.gradient = min(max(level.factor, LEAST), MOST), 0.0


@in_place_kernel
def tally_flow(noise: Record, span: Record) -> None:
    tally(noise.flow, span.velocity, 1.0, FLOW_MEMORY)


@in_place_kernel
def tally_speed(noise: Record, span: Record, usual_speed: float, box_area: float) -> None:
    squared = (square(span.velocity) + span.velocity_variance) / box_area
    tally(noise.speed, min(squared, square(MOST_SPEED * usual_speed)), 1.0, MOST_COUNT)


@in_place_kernel
def first_velocity(noise: Record, usual_speed: float, box_area: float) -> tuple[float, float]:
    """The mean and variance for a new track: it moves as the others do, or it stands."""
    flow = estimate(noise.flow, 0.0, SPEED_WEIGHT)
    speed = estimate(noise.speed, square(usual_speed), SPEED_WEIGHT)
    return flow, SPEED_MARGIN * (speed * box_area + square(flow))
