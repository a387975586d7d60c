"""The Kalman filter of a box, and the noise levels that it learns from the scene."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.association.overlap import Box, store_box
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.motion.axis import predict_axis, start_axis, update_axis

# Standard deviations in box sizes and seconds, as in the model.
SIZE_ACCELERATION, SIZE_SPEED = 0.06, 0.05
UPWARD_SPEED_SHARE = 0.3
MISFIT_NOISE = 0.1  # more variance, as a share, per squared deviation of the size

NOISE_MEMORY, NOISE_PRIOR_WEIGHT = 2000.0, 30.0  # residuals
SPEED_LEARNING_RATE = 0.1
SPEED_LEVEL, LEAST_SPEED = 0.4, 0.3
MOST_NOISE = 300.0
FLOW_MEMORY = 20.0  # velocities


@in_place_kernel
def track_box(track: Record) -> Box:
    return _corners(track.x.value, track.y.value, track.width.value, track.height.value)


@in_place_kernel
def detection_box(detection: Record) -> Box:
    return _corners(detection.x, detection.y, detection.width, detection.height)


@in_place_kernel
def _corners(x: float, y: float, width: float, height: float) -> Box:
    return x - 0.5 * width, y - 0.5 * height, x + 0.5 * width, y + 0.5 * height


@kernel
def boxes_of(tracks: Records, rows: Ints) -> Floats:
    boxes = np.empty((len(rows), 4), np.float64)
    for place in range(len(rows)):
        store_box(boxes, place, track_box(tracks[rows[place]]))
    return boxes


@in_place_kernel
def measurement_noise(scene: Record, track: Record, factor: float) -> tuple[float, float, float, float]:
    """The variances of a detection's x, y, width and height."""
    centre, size = factor * square(scene.model.noise), factor * square(scene.model.size_noise)
    return (
        centre * scene.x.measurement * track.scale_x,
        centre * scene.y.measurement * track.scale_y,
        size * scene.width.measurement * track.scale_x,
        size * scene.height.measurement * track.scale_y,
    )


@in_place_kernel
def square(value: float) -> float:
    """numba compiles `** 2` as a general power, which takes far longer to compile."""
    return value * value


@in_place_kernel
def start_box(scene: Record, track: Record, detection: Record) -> None:
    track.scale_x, track.scale_y = detection.width * detection.height, square(detection.height)
    noise = measurement_noise(scene, track, detection.noise)
    speed = scene.speed * square(scene.model.speed_x)
    # The Euclidean cost expects speeds up to its gate.
    reach = square(scene.rules.max_distance / scene.rules.frame_period)
    start_axis(track.x, detection.x, noise[0], (speed + reach) * track.scale_x)
    start_axis(track.y, detection.y, noise[1], (square(UPWARD_SPEED_SHARE) * speed + reach) * track.scale_y)
    start_axis(track.width, detection.width, noise[2], square(SIZE_SPEED) * track.scale_x)
    start_axis(track.height, detection.height, noise[3], square(SIZE_SPEED) * track.scale_y)
    # It probably moves as the others do, but standing still must remain within two deviations.
    track.x.velocity = _clipped(scene.flow.x, 2.0 * math.sqrt(speed * track.scale_x))
    track.y.velocity = _clipped(scene.flow.y, 2.0 * UPWARD_SPEED_SHARE * math.sqrt(speed * track.scale_y))
    track.surprise_x = track.surprise_y = track.surprise_width = track.surprise_height = 0.0


@in_place_kernel
def predict_box(scene: Record, track: Record, dt: float) -> None:
    model = scene.model
    unit = scene.x.process * track.scale_x
    predict_axis(track.x, dt, square(model.wander) * unit, square(model.acceleration_x) * unit)
    unit = scene.y.process * track.scale_y
    predict_axis(track.y, dt, square(model.wander) * unit, square(model.acceleration_y) * unit)
    _predict_size(track.width, dt, square(model.size_wander), scene.width.process * track.scale_x)
    _predict_size(track.height, dt, square(model.size_wander), scene.height.process * track.scale_y)


@in_place_kernel
def _predict_size(axis: Record, dt: float, wander: float, unit: float) -> None:
    """A box may shrink to half in one step at most, and then stops shrinking, so it keeps an area."""
    least = 0.5 * axis.value
    predict_axis(axis, dt, wander * unit, square(SIZE_ACCELERATION) * unit)
    if axis.value < least:
        axis.value, axis.velocity = least, 0.0


@in_place_kernel
def update_box(scene: Record, track: Record, detection: Record) -> bool:
    """Correct the track. Returns whether its residuals went into the scene's noise estimate."""
    noise = measurement_noise(scene, track, detection.noise)
    x, y = _surprise(track.x, detection.x, noise[0]), _surprise(track.y, detection.y, noise[1])
    width = _surprise(track.width, detection.width, noise[2])
    height = _surprise(track.height, detection.height, noise[3])

    life = track.life
    typical = bool((life.misses == 0) & (life.hits > 1) & ((life.id != NO_ID) | (track.rank > 0.5)))
    if typical:
        _tally(scene.x, x, track.surprise_x)
        _tally(scene.y, y, track.surprise_y)
        _tally(scene.width, width, track.surprise_width)
        _tally(scene.height, height, track.surprise_height)
        scene.flow.sum_x += track.x.velocity
        scene.flow.sum_y += track.y.velocity
    elif (life.misses == 0) & (life.hits == 1):  # a first step shows how fast things move here
        change = SPEED_LEARNING_RATE * track.rank * (min(x * x, 9.0) - SPEED_LEVEL)
        scene.speed = _nudged(scene.speed, change, LEAST_SPEED)
    track.surprise_x, track.surprise_y, track.surprise_width, track.surprise_height = x, y, width, height

    # A box of the wrong size is probably cut or merged, and so its centre is off too.
    across, along = 1.0 + MISFIT_NOISE * width * width, 1.0 + MISFIT_NOISE * height * height
    update_axis(track.x, detection.x, noise[0] * across)
    update_axis(track.y, detection.y, noise[1] * along)
    update_axis(track.width, detection.width, noise[2] * across)
    update_axis(track.height, detection.height, noise[3] * along)
    track.scale_x, track.scale_y = track.width.value * track.height.value, square(track.height.value)
    return typical


@in_place_kernel
def _surprise(axis: Record, measured: float, noise: float) -> float:
    """The residual in standard deviations, limited so that one outlier cannot dominate."""
    return _clipped((measured - axis.value) / math.sqrt(axis.variance + noise), 4.0)


@in_place_kernel
def _clipped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@in_place_kernel
def _tally(noise: Record, surprise: float, previous: float) -> None:
    noise.level += min(surprise * surprise, 4.0)
    noise.correlation += _clipped(surprise * previous, 2.0)


@in_place_kernel
def learn_noise(scene: Record, count: int) -> None:
    """Large residuals raise both noises. Residuals that keep their sign shift the blame to the motion."""
    model = scene.model
    scene.noise_weight = min(scene.noise_weight + count, NOISE_MEMORY)
    rate = model.learn_rate / (scene.noise_weight + NOISE_PRIOR_WEIGHT + count)
    for noise in (scene.x, scene.y, scene.width, scene.height):
        excess = noise.level - count * model.learn_level
        lag = noise.correlation - model.learn_correlation * noise.level
        noise.process = _nudged(noise.process, rate * (excess + lag), 0.5 * model.least_noise)
        noise.measurement = _nudged(noise.measurement, rate * (excess - lag), model.least_noise)
        noise.level = noise.correlation = 0.0


@in_place_kernel
def learn_flow(flow: Record, count: int) -> None:
    flow.x = (FLOW_MEMORY * flow.x + flow.sum_x) / (FLOW_MEMORY + count)
    flow.y = (FLOW_MEMORY * flow.y + flow.sum_y) / (FLOW_MEMORY + count)
    flow.sum_x = flow.sum_y = 0.0


@in_place_kernel
def _nudged(value: float, change: float, least: float) -> float:
    return min(max(value * (1.0 + _clipped(change, 0.3)), least), MOST_NOISE)
