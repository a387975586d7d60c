"""How much each detection says about its track being real, and which tracks to report."""

import math

from mot_assoc.arrays import Record, Records
from mot_assoc.association.overlap import area, intersection, iou
from mot_assoc.kernel import in_place_kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.edges import outside_share
from mot_assoc.tracking.fetching import listed_at, row_at
from mot_assoc.tracking.filtering import detection_box, square, track_box
from mot_assoc.tracking.records import Candidates

EVIDENCE_RATE = 0.06  # the least weight of a new detection
MISS_EVIDENCE, LEAST_EVIDENCE = -0.15, -2.0  # for a track without an id
BIRTH_FIT = 0.2  # a first detection has no prediction to fit
CONFIRM_CROWDING = 2.0
SHOW_OUTSIDE = 15.0
USUAL_BIRTH_RATE, PRIOR_BIRTHS = 0.15, 2.0  # new ids per second of tracking one object
BIRTH_MEMORY = 5000.0  # seconds of tracking one object


@in_place_kernel
def measure_crowding(model: Record, tracks: Records, detections: Records, candidates: Candidates) -> None:
    """How much each detection overlaps a better one that a confirmed track took: it may be a duplicate."""
    for index in range(len(tracks)):
        track = row_at(tracks, index)
        if (track.life.id == NO_ID) | (track.detection < 0):
            continue
        taken = detections[track.detection]
        for pair in range(candidates.starts[index], candidates.starts[index + 1]):
            detection = listed_at(detections, candidates.detections, pair)
            better, box = detection_box(taken), detection_box(detection)
            overlap = iou(better, box)
            overlap += model.crowding_inside * (intersection(better, box) / area(box) - overlap)
            is_rival = (detection.track != index) & (detection.score <= taken.score)
            is_rival &= groups_agree(detection.group, taken.group)
            detection.crowding = max(detection.crowding, overlap * is_rival)


@in_place_kernel
def sighting_odds(scene: Record, track: Record, detection: Record, fit: float) -> float:
    """The log odds that the track is real, from this detection alone."""
    model = scene.model
    odds = (
        model.hit
        + model.hit_slow * scene.slowness
        + detection.quality
        + model.hit_peak * (track.peak_rank - 0.7)
    )
    return float(odds + model.hit_fit * (fit - 0.7) - model.hit_crowding * detection.crowding)


@in_place_kernel
def hit_evidence(track: Record, odds: float) -> float:
    """Evidence is a running mean, not a sum: a detector that errs once tends to err again in that place."""
    return float(max(EVIDENCE_RATE, 1.0 / (track.life.hits + 1)) * (odds - track.life.evidence))


@in_place_kernel
def evidence_for_an_id(scene: Record, track: Record, detection: Record) -> float:
    """A young track needs more, except in the first frame, where every object is new."""
    early = scene.model.confirm_early / track.life.hits if track.life.first_seen > scene.start else 0.0
    return float(scene.model.confirm + early + CONFIRM_CROWDING * detection.crowding)


@in_place_kernel
def count_births(scene: Record, n_born: int, n_seen: int) -> None:
    watched = n_seen * min(scene.dt, scene.rules.max_lost)
    kept = BIRTH_MEMORY / (BIRTH_MEMORY + watched)
    scene.births, scene.watched = kept * (scene.births + n_born), kept * (scene.watched + watched)


@in_place_kernel
def birth_rate_odds(scene: Record) -> float:
    """Where few objects arrive, as on a stage, a stray detection is more likely someone who was lost."""
    return math.log((scene.births + PRIOR_BIRTHS) / (USUAL_BIRTH_RATE * scene.watched + PRIOR_BIRTHS))


@in_place_kernel
def hidden_share(track: Record, index: int, detections: Records, candidates: Candidates) -> float:
    """How much of the track's box lies behind tracked detections whose feet are nearer the camera."""
    box, covered = track_box(track), 0.0
    for pair in range(candidates.starts[index], candidates.starts[index + 1]):
        detection = detections[candidates.detections[pair]]
        other = detection_box(detection)
        covered += intersection(box, other) * (
            (detection.track >= 0) & (other[3] > box[3] - 0.1 * track.height.value)
        )
    return covered / max(area(box), covered) if covered > 0.0 else 0.0


@in_place_kernel
def is_worth_predicting(scene: Record, track: Record, hidden: float) -> bool:
    """Whether a missed track's predicted box probably still lies on its object."""
    model = scene.model
    spread = track.x.variance / square(track.width.value) + track.y.variance / square(track.height.value)
    odds = (
        model.show + model.show_hits * math.log(min(track.life.hits, 100) / 30.0) + model.show_hidden * hidden
    )
    odds += model.show_evidence * (track.life.evidence - 3.0) - SHOW_OUTSIDE * outside_share(scene, track)
    odds -= model.show_slow * scene.slowness
    return bool(odds > 0.5 * model.show_spread * math.log(spread / 0.04))
