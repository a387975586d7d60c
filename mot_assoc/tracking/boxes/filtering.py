"""The filter of a box: its start, its prediction and its update, in box sizes and seconds."""

import math

from mot_assoc.arrays import Record
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.existence import REPORTED_ABOVE
from mot_assoc.motion.span import allow_manoeuvre, position_variance, predict_span, update_edge
from mot_assoc.tracking.boxes.cuts import HIGH, LOW, NEITHER
from mot_assoc.tracking.boxes.geometry import centre, length, square, track_area
from mot_assoc.tracking.boxes.noise import first_velocity, tally_flow, tally_innovations, tally_speed
from mot_assoc.tracking.model import RECENT_RATE
from mot_assoc.tracking.records import BORDER, NOTHING_SEEN

# Priors, as standard deviations in box sizes and seconds. The scene scales them.
EDGE_NOISE, EDGE_WANDER, WANDER = 0.05, 0.4, 0.3
# The squared innovation that shows a manoeuvre, if it comes twice in a row. It is first taken to be slight.
REPEATED, MANOEUVRE_SHARE = 9.0, 0.1
SETTLED_HITS = 3  # by then a track knows its velocity


@in_place_kernel
def measurement_noise(noise: Record, span: Record, factor: float) -> tuple[float, float]:
    """The variances of a detection's low and high edge. `noise` is what the scene has along this axis."""
    variance = factor * square(EDGE_NOISE) * span.unit
    return variance * noise.low.measurement.factor, variance * noise.high.measurement.factor


@in_place_kernel
def start_box(scene: Record, track: Record, detection: Record) -> None:
    """A cut edge may lie as far out again as the box is long."""
    box_area = (detection.x.high - detection.x.low) * (detection.y.high - detection.y.low)
    speed = scene.model.speed * scene.rules.time_scale
    for span, seen, noise in ((track.x, detection.x, scene.noise.x), (track.y, detection.y, scene.noise.y)):
        size = seen.high - seen.low
        span.unit = size * math.sqrt(box_area)
        span.low.place, span.high.place = seen.low, seen.high
        span.low.variance, span.high.variance = measurement_noise(noise, span, detection.noise)
        span.low.is_cut = seen.at_low > seen.at_high
        span.high.is_cut = seen.at_high > seen.at_low
        for edge in (span.low, span.high):
            edge.variance += square(size) if edge.is_cut else 0.0
            edge.with_velocity = edge.innovation = edge.beyond = 0.0
        span.velocity, span.velocity_variance = first_velocity(noise, speed, box_area)
        span.between_edges = span.drift = span.carried = 0.0


@in_place_kernel
def predict_box(scene: Record, track: Record, dt: float) -> None:
    time_scale = scene.rules.time_scale
    unit = track_area(track) * time_scale
    for span, noise in ((track.x, scene.noise.x), (track.y, scene.noise.y)):
        acceleration = square(scene.model.acceleration * time_scale) * noise.acceleration.factor * unit
        predict_span(span, dt, square(WANDER) * noise.wander.factor * unit, acceleration)
        wander = square(EDGE_WANDER) * span.unit * time_scale * dt
        span.low.variance += wander * noise.low.wander.factor
        span.high.variance += wander * noise.high.wander.factor


@in_place_kernel
def update_box(scene: Record, track: Record, detection: Record, cuts: tuple[int, int], learns: bool) -> None:
    """Correct the track. If `learns`, and the track is an ordinary one, the scene's noise takes note."""
    life, is_real = track.life, track.life.existence > REPORTED_ABOVE
    is_typical = learns & (life.misses == 0) & (life.hits > 1) & is_real
    elapsed = max(scene.clock.time - life.last_seen, scene.rules.frame_period)
    for span, seen, noise, cut in (
        (track.x, detection.x, scene.noise.x, cuts[0]),
        (track.y, detection.y, scene.noise.y, cuts[1]),
    ):
        errors = measurement_noise(noise, span, detection.noise)
        # Of a cut edge, all that is known is that it has moved as the other one has.
        low = seen.high - span.high.place if cut == LOW else seen.low - span.low.place
        high = low if cut == HIGH else seen.high - span.high.place
        if is_typical & (cut == NEITHER):
            tally_innovations(scene.model, noise, span, errors, low, high)
        _notice_manoeuvre(span, errors, low, high, elapsed)
        update_span(span, seen, errors, cut)
        _apply_bounds(span, seen, cut)
        if is_typical:
            tally_flow(noise, span)
    box_area = track_area(track)
    for span, noise in ((track.x, scene.noise.x), (track.y, scene.noise.y)):
        span.unit = length(span) * math.sqrt(box_area)
        if (life.hits == SETTLED_HITS) & is_real:
            tally_speed(noise, span, scene.model.speed * scene.rules.time_scale, box_area)
    scene.noise.count += is_typical


@in_place_kernel
def update_span(span: Record, seen: Record, noise: tuple[float, float], left_out: int) -> None:
    """Take in the detection's edges, but for the one that is left out. The span keeps a length."""
    shortest = 0.5 * min(length(span), seen.high - seen.low)
    if left_out != LOW:
        update_edge(span, span.low, span.high, seen.low, noise[0])
    if left_out != HIGH:
        update_edge(span, span.high, span.low, seen.high, noise[1])
    if length(span) < shortest:
        span.low.place, span.high.place = centre(span) - 0.5 * shortest, centre(span) + 0.5 * shortest


@in_place_kernel
def _notice_manoeuvre(
    span: Record, noise: tuple[float, float], low: float, high: float, elapsed: float
) -> None:
    """Widen the covariance if both edges are far off the same way twice, which noise rarely is."""
    moved, moved_before = 0.5 * (low + high), 0.5 * (span.low.innovation + span.high.innovation)
    excess = min(moved * moved_before, low * high) - REPEATED * position_variance(span, noise[0], noise[1])
    if excess > 0.0:
        allow_manoeuvre(span, MANOEUVRE_SHARE * excess, elapsed)
    span.low.innovation, span.high.innovation = low, high
    span.drift += RECENT_RATE * (moved - span.drift)


@in_place_kernel
def _apply_bounds(span: Record, seen: Record, cut: int) -> None:
    """A cut edge is at least as far out as the detection's. If it must move there, it may be further."""
    for edge, bound, cause, outward, is_cut in (
        (span.low, seen.low, seen.at_low, -1.0, cut == LOW),
        (span.high, seen.high, seen.at_high, 1.0, cut == HIGH),
    ):
        if is_cut & (outward * (bound - edge.place) > 0.0):
            edge.place, edge.variance = bound, edge.variance + square(bound - edge.place)
        edge.is_cut = is_cut & (cause != NOTHING_SEEN)
        edge.beyond = edge.place - bound if is_cut & (cause == BORDER) else 0.0
    if (
        length(span) <= span.high.beyond - span.low.beyond
    ):  # the filter has it wholly outside, but it was seen
        span.low.beyond, span.high.beyond = span.low.place - seen.low, span.high.place - seen.high
