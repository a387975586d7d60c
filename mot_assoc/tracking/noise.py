"""How boxes move in this scene and how well they are measured, learned for x and y alike.

Each variance follows the innovations. Large ones raise it. Those that keep their sign from frame to frame
are blamed on the motion, and those that flip on the detector.
"""

import numpy as np

from mot_assoc.arrays import Record, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.rates import RATE, estimate, tally
from mot_assoc.motion.span import Covariance, product
from mot_assoc.tracking.boxes import clipped, square

MEMORY, PRIOR_WEIGHT = 1000.0, 20.0  # innovations
LEARNING_RATE = 4.0
DRIFT_WEIGHT = 8.0  # innovations that keep their sign for long speak for the acceleration
LEAST, MOST = 0.01, 1e3  # factors on the priors
SPEED_MARGIN = 2.5  # a factor on the variance that was learned
FLOW_MEMORY, SPEED_MEMORY, SPEED_WEIGHT = 30.0, 100.0, 2.0  # velocities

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
NOISE = np.dtype([*record_fields(AXIS_NOISE, "x y"), *record_fields("f8", "weight count")])


@in_place_kernel
def tally_innovations(
    model: Record, noise: Record, extent: Record, inverse: Covariance, centre: float, size: float
) -> None:
    """Project this innovation, and the one before it, on each edge and on the centre."""
    now = product(inverse, centre, size)
    before = product(inverse, extent.centre_innovation, extent.size_innovation)
    for edge, side in ((noise.low, -1.0), (noise.high, 1.0)):
        scale = 1.0 / (0.25 * inverse[0] + side * inverse[1] + inverse[2])
        excess, lag = _statistics(
            model, 0.5 * now[0] + side * now[1], 0.5 * before[0] + side * before[1], scale
        )
        edge.measurement.gradient += excess - lag
        edge.wander.gradient += excess + lag
    scale = 1.0 / inverse[0]
    excess, lag = _statistics(model, now[0], before[0], scale)
    noise.wander.gradient += excess + lag
    noise.acceleration.gradient += excess + DRIFT_WEIGHT * clipped(now[0] * extent.drift, 1.0)


@in_place_kernel
def _statistics(model: Record, now: float, before: float, scale: float) -> tuple[float, float]:
    """How far the squared innovation, and its product with the last, are above their aims. Outliers are
    cut.
    """
    level = min(now * now * scale, 4.0)
    return level - model.innovation_level, clipped(
        now * before * scale, 2.0
    ) - model.innovation_correlation * level


@in_place_kernel
def learn_noise(noise: Record) -> None:
    noise.weight = min(noise.weight + noise.count, MEMORY)
    rate, noise.count = LEARNING_RATE / (noise.weight + PRIOR_WEIGHT + noise.count), 0.0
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
            level.factor = min(max(level.factor * (1.0 + clipped(rate * level.gradient, 0.3)), LEAST), MOST)
            level.gradient = 0.0


@in_place_kernel
def tally_flow(noise: Record, extent: Record) -> None:
    tally(noise.flow, extent.velocity, 1.0, FLOW_MEMORY)


@in_place_kernel
def tally_speed(noise: Record, extent: Record, box_area: float) -> None:
    tally(noise.speed, (square(extent.velocity) + extent.vv) / box_area, 1.0, SPEED_MEMORY)


@in_place_kernel
def first_velocity(noise: Record, usual_speed: float, box_area: float) -> tuple[float, float]:
    """The mean and variance for a new track: it moves as the others do, or it stands."""
    flow = estimate(noise.flow, 0.0, SPEED_WEIGHT)
    speed = estimate(noise.speed, square(usual_speed), SPEED_WEIGHT)
    return flow, SPEED_MARGIN * (speed * box_area + square(flow))
