"""The filter of a box: calm by default, agile when the detections insist, and wary of cut edges."""

import math

from mot_assoc.arrays import Record
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.existence import REPORTED_ABOVE
from mot_assoc.motion.span import (
    Covariance,
    loosen_edges,
    loosen_pace,
    of_edges,
    precision,
    predict_span,
    start_span,
    update_span,
)
from mot_assoc.tracking.boxes import square, track_area
from mot_assoc.tracking.noise import first_velocity, tally_flow, tally_innovations, tally_speed

# Priors, as standard deviations in box sizes and seconds. The scene scales them.
EDGE_NOISE, EDGE_WANDER, WANDER = 0.05, 0.4, 0.3
DRIFT_RATE = 0.2  # the weight of the latest innovation in their recent mean
# Squared innovations that show a change: twice in a row, or once. A change is first taken to be slight.
REPEATED, SUDDEN, KICK_SHARE = 9.0, 25.0, 0.1
CUT_TOLERANCE = 0.06  # of a box: an edge this near to where another object begins is cut by it
BORDER = 0.02  # of a box: an edge this near the image's is cut by it
EXACTLY = 1e-9  # where the image size is unknown, a cut shows as an edge that keeps to the furthest yet seen
BORDER_FREEDOM = 10.0  # squared innovations
SETTLED_HITS = 3  # by then a track knows its velocity


@in_place_kernel
def measurement_noise(noise: Record, extent: Record, factor: float) -> Covariance:
    variance = factor * square(EDGE_NOISE) * extent.unit
    return of_edges(variance * noise.low.measurement.factor, variance * noise.high.measurement.factor)


@in_place_kernel
def start_box(scene: Record, track: Record, detection: Record) -> None:
    box_area = detection.width * detection.height
    for extent, noise, centre, size in (
        (track.x, scene.noise.x, detection.x, detection.width),
        (track.y, scene.noise.y, detection.y, detection.height),
    ):
        extent.unit = size * math.sqrt(box_area)
        start_span(extent, centre, size, measurement_noise(noise, extent, detection.noise))
        extent.velocity, extent.vv = first_velocity(noise, scene.model.speed * scene.rules.tempo, box_area)
        extent.centre_innovation = extent.size_innovation = extent.drift = 0.0
        extent.low_cover = extent.high_cover = math.inf
        extent.carried = extent.leap = 0.0


@in_place_kernel
def predict_box(scene: Record, track: Record, dt: float) -> None:
    model, tempo = scene.model, scene.rules.tempo
    unit = track_area(track) * tempo
    for extent, noise in ((track.x, scene.noise.x), (track.y, scene.noise.y)):
        acceleration = square(model.acceleration * tempo) * noise.acceleration.factor * unit
        predict_span(extent, dt, square(WANDER) * noise.wander.factor * unit, acceleration)
        wander = square(EDGE_WANDER) * extent.unit * tempo * dt
        loosen_edges(extent, wander * noise.low.wander.factor, wander * noise.high.wander.factor)


@in_place_kernel
def innovation(extent: Record, centre: float, size: float) -> tuple[float, float]:
    """Of centre and size. What a box lacks where it ends on another object is taken to be hidden."""
    moved, grown = centre - extent.centre, size - extent.size
    lacking, near = max(-grown, 0.0), CUT_TOLERANCE * extent.size
    low = lacking * (abs(centre - 0.5 * size - extent.low_cover) < near)
    high = (lacking - low) * (abs(centre + 0.5 * size - extent.high_cover) < near)
    return moved + 0.5 * (high - low), grown + low + high


@in_place_kernel
def update_box(scene: Record, track: Record, detection: Record, is_sampled: bool) -> None:
    """Correct the track. The scene learns from it if it is in the sample, and an ordinary one."""
    life, image = track.life, scene.image
    is_typical = is_sampled & (life.misses == 0) & (life.hits > 1) & (life.existence > REPORTED_ABOVE)
    x, y = scene.noise.x, scene.noise.y
    tolerance = BORDER if image.is_given else EXACTLY
    _free_cut_edges(track.x, detection.x, detection.width, image.furthest_x, tolerance)
    _free_cut_edges(track.y, detection.y, detection.height, image.furthest_y, tolerance)
    elapsed = max(scene.clock.time - life.last_seen, scene.rules.frame_period)
    detection.kick_x = _update(
        scene.model, x, track.x, detection.x, detection.width, detection.noise, elapsed, is_typical
    )
    detection.kick_y = _update(
        scene.model, y, track.y, detection.y, detection.height, detection.noise, elapsed, is_typical
    )
    box_area = track_area(track)
    side = math.sqrt(box_area)
    track.x.unit, track.y.unit = track.x.size * side, track.y.size * side
    if is_typical:
        scene.noise.count += 1.0
        tally_flow(x, track.x)
        tally_flow(y, track.y)
    if (life.hits == SETTLED_HITS) & (life.existence > REPORTED_ABOVE):
        tally_speed(x, track.x, box_area)
        tally_speed(y, track.y, box_area)


@in_place_kernel
def _free_cut_edges(extent: Record, centre: float, size: float, end: float, tolerance: float) -> None:
    """An edge on the image's border follows the detection, and says nothing about the speed."""
    at_low, at_high = (
        abs(centre - 0.5 * size) < tolerance * size,
        abs(centre + 0.5 * size - end) < tolerance * size,
    )
    if at_low | at_high:
        freedom = BORDER_FREEDOM * square(size - extent.size)
        loosen_edges(extent, freedom * at_low, freedom * at_high)


@in_place_kernel
def _update(
    model: Record,
    noise: Record,
    extent: Record,
    measured_centre: float,
    measured_size: float,
    noise_factor: float,
    elapsed: float,
    is_typical: bool,
) -> float:
    """Returns the variance that a change of pace added to the centre."""
    centre, size = innovation(extent, measured_centre, measured_size)
    errors = measurement_noise(noise, extent, noise_factor)
    if is_typical:
        tally_innovations(model, noise, extent, precision(extent, errors), centre, size)

    # Noise rarely errs far the same way twice, and never by very much. Beyond that, the object has changed.
    variance = extent.cc + errors[0]
    shared = centre * centre - 0.25 * size * size  # the product of the two edges' innovations
    repeated = min(centre * extent.centre_innovation, shared) - REPEATED * variance
    kick = KICK_SHARE * max(repeated, shared - SUDDEN * variance, 0.0)
    growth = max(size * extent.size_innovation - REPEATED * (extent.ss + errors[2]), 0.0)
    if kick + growth > 0.0:
        loosen_pace(extent, kick, elapsed)
        loosen_edges(extent, growth, growth)
    extent.centre_innovation, extent.size_innovation = centre, size
    extent.drift += (centre - extent.drift) * DRIFT_RATE

    smallest = 0.5 * min(extent.size, measured_size)
    update_span(extent, centre, size, errors)
    extent.size = max(extent.size, smallest)
    return float(kick)
