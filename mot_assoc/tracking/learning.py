"""The last stage: learn what scores are worth, and let all that was learned fade with time."""

import math

from mot_assoc.arrays import Record, Records
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.life import TIME_TOLERANCE
from mot_assoc.lifecycle.rates import fade
from mot_assoc.tracking.boxes.image import renew_image
from mot_assoc.tracking.scores import fade_scores, learn_scores

FADE_EVERY = 8  # frames. To fade in every frame would take longer, for the same result


@in_place_kernel
def learn(scene: Record, tracks: Records, detections: Records) -> None:
    clock = scene.clock
    if clock.time > clock.start:
        learn_scores(scene.scores, tracks, detections)
    scene.n_detections += len(detections)
    clock.n_frames += 1
    clock.since_fading += clock.dt * scene.rules.time_scale
    if clock.n_frames % FADE_EVERY == 0:
        _fade(scene, math.exp(-clock.since_fading / scene.model.memory) if clock.since_fading > 0.0 else 1.0)
        clock.since_renewal, clock.since_fading = clock.since_renewal + clock.since_fading, 0.0
        if clock.since_renewal > scene.model.memory + TIME_TOLERANCE:
            renew_image(scene.image)
            clock.since_renewal = 0.0


@in_place_kernel
def _fade(scene: Record, kept: float) -> None:
    """Keep this share of every count, so that each estimate returns to its prior unless it is confirmed."""
    rates, noise = scene.rates, scene.noise
    for gap in range(len(rates.sightings)):
        fade(rates.sightings[gap], kept)
    for rate in (rates.births, rates.abutting, rates.rank_change, rates.label_change):
        fade(rate, kept)
    for axis in (noise.x, noise.y):
        fade(axis.flow, kept)
        fade(axis.speed, kept)
    noise.weight *= kept
    scene.similarities.count *= kept
    fade_scores(scene.scores, kept)
