"""The Kalman filter of a box, and the noise levels that it learns from the scene."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.association.overlap import Box, store_box
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.motion.axis import predict_axis, start_axis, update_axis

NOISE_MEMORY = 2000.0  # residuals
NOISE_PRIOR_WEIGHT = 30.0
LEAST_NOISE, MOST_NOISE = 0.01, 300.0  # factors on the model's variances


@in_place_kernel
def track_box(track: Record) -> Box:
    return _corners(track.x.value, track.y.value, track.width.value, track.height.value)


@kernel
def boxes_of(tracks: Records, rows: Ints) -> Floats:
    boxes = np.empty((len(rows), 4), np.float64)
    for place in range(len(rows)):
        store_box(boxes, place, track_box(tracks[rows[place]]))
    return boxes


@in_place_kernel
def detection_box(detection: Record) -> Box:
    return _corners(detection.x, detection.y, detection.width, detection.height)


@in_place_kernel
def _corners(x: float, y: float, width: float, height: float) -> Box:
    return x - 0.5 * width, y - 0.5 * height, x + 0.5 * width, y + 0.5 * height


@in_place_kernel
def measurement_noise(scene: Record, track: Record, factor: float) -> tuple[float, float, float, float]:
    """The variances of a detection's x, y, width and height."""
    centre, size = factor * scene.model.noise**2, factor * scene.model.size_noise**2
    return (
        centre * scene.x.measurement * track.scale_x,
        centre * scene.y.measurement * track.scale_y,
        size * scene.width.measurement * track.scale_x,
        size * scene.height.measurement * track.scale_y,
    )


@in_place_kernel
def start_box(scene: Record, track: Record, detection: Record) -> None:
    model = scene.model
    track.scale_x, track.scale_y = detection.width * detection.height, detection.height**2
    noise = measurement_noise(scene, track, detection.noise)
    reach = scene.rules.max_distance / scene.rules.frame_period  # the Euclidean cost expects such speeds
    start_axis(track.x, detection.x, noise[0], (model.speed_x**2 + reach**2) * track.scale_x)
    start_axis(track.y, detection.y, noise[1], (model.speed_y**2 + reach**2) * track.scale_y)
    start_axis(track.width, detection.width, noise[2], model.speed_size**2 * track.scale_x)
    start_axis(track.height, detection.height, noise[3], model.speed_size**2 * track.scale_y)
    track.surprise_x = track.surprise_y = track.surprise_width = track.surprise_height = 0.0
    track.agility = 0.0


@in_place_kernel
def predict_boxes(scene: Record, tracks: Records, dt: float) -> None:
    model = scene.model
    while_lost = math.exp(-dt * model.lost_damping * math.sqrt(scene.x.process))
    of_size = math.exp(-dt * model.size_damping)
    wander, size_wander, size_kick = model.wander**2, model.size_wander**2, model.acceleration_size**2
    for index in range(len(tracks)):
        track = tracks[index]
        boost = 1.0 + model.agility * track.agility
        kept = while_lost if track.life.misses > 0 else 1.0
        unit = scene.x.process * track.scale_x * boost
        predict_axis(track.x, dt, wander * unit, model.acceleration_x**2 * unit, kept)
        unit = scene.y.process * track.scale_y * boost
        predict_axis(track.y, dt, wander * unit, model.acceleration_y**2 * unit, kept)
        width, height = track.width.value, track.height.value
        unit = scene.width.process * track.scale_x
        predict_axis(track.width, dt, size_wander * unit, size_kick * unit, of_size)
        unit = scene.height.process * track.scale_y
        predict_axis(track.height, dt, size_wander * unit, size_kick * unit, of_size)
        track.width.value = max(track.width.value, 0.5 * width)
        track.height.value = max(track.height.value, 0.5 * height)


@in_place_kernel
def update_box(scene: Record, track: Record, detection: Record) -> bool:
    """Correct the track. Returns whether its residuals went into the scene's noise estimate."""
    model = scene.model
    factor = detection.noise * (1.0 + model.noise_by_crowding * detection.crowding**2)
    noise = measurement_noise(scene, track, factor)
    x, y = _surprise(track.x, detection.x, noise[0]), _surprise(track.y, detection.y, noise[1])
    width = _surprise(track.width, detection.width, noise[2])
    height = _surprise(track.height, detection.height, noise[3])
    typical = bool(track.life.id != NO_ID and track.life.misses == 0 and track.life.hits > 2)
    if typical:
        _tally(scene.x, x, track.surprise_x)
        _tally(scene.y, y, track.surprise_y)
        _tally(scene.width, width, track.surprise_width)
        _tally(scene.height, height, track.surprise_height)
    track.agility = max(0.0, 0.7 * track.agility + x * track.surprise_x + y * track.surprise_y)
    track.surprise_x, track.surprise_y, track.surprise_width, track.surprise_height = x, y, width, height

    # A box of the wrong size is probably cut or merged, and so its centre is off too.
    across = 1.0 + model.noise_by_misfit * width * width
    along = 1.0 + model.noise_by_misfit * height * height
    update_axis(track.x, detection.x, noise[0] * across)
    update_axis(track.y, detection.y, noise[1] * along)
    update_axis(track.width, detection.width, noise[2] * across)
    update_axis(track.height, detection.height, noise[3] * along)
    track.scale_x, track.scale_y = track.width.value * track.height.value, track.height.value**2
    return typical


@in_place_kernel
def _surprise(axis: Record, measured: float, noise: float) -> float:
    """The residual in standard deviations, limited so that one outlier cannot dominate."""
    return float(min(max((measured - axis.value) / math.sqrt(axis.variance + noise), -4.0), 4.0))


@in_place_kernel
def _tally(noise: Record, surprise: float, previous: float) -> None:
    noise.level += min(surprise * surprise, 4.0)
    noise.correlation += min(max(surprise * previous, -2.0), 2.0)


@in_place_kernel
def learn_noise(scene: Record, count: int) -> None:
    """Large residuals raise both noises. Residuals that keep their sign shift the blame to the motion."""
    model = scene.model
    scene.noise_weight = min(scene.noise_weight + count, NOISE_MEMORY)
    rate = model.learn_rate / (scene.noise_weight + NOISE_PRIOR_WEIGHT + count)
    _adapt(model, scene.x, count, rate, model.learn_correlation)
    _adapt(model, scene.y, count, rate, model.learn_correlation)
    _adapt(model, scene.width, count, rate, model.learn_size_correlation)
    _adapt(model, scene.height, count, rate, model.learn_size_correlation)


@in_place_kernel
def _adapt(model: Record, noise: Record, count: int, rate: float, usual_correlation: float) -> None:
    excess = noise.level - count * model.learn_level
    lag = model.learn_balance * (noise.correlation - usual_correlation * noise.level)
    noise.process = _nudged(noise.process, rate * (excess + lag))
    noise.measurement = _nudged(noise.measurement, rate * (excess - lag))
    noise.level = noise.correlation = 0.0


@in_place_kernel
def _nudged(value: float, change: float) -> float:
    return min(max(value * (1.0 + min(max(change, -0.3), 0.3)), LEAST_NOISE), MOST_NOISE)
