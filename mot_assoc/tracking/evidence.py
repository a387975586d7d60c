"""How much each birth, hit and miss says about a track being real, and which tracks to report."""

import math

from mot_assoc.arrays import Record, Records
from mot_assoc.association.overlap import area, intersection, iou
from mot_assoc.kernel import in_place_kernel
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.filtering import detection_box, track_box
from mot_assoc.tracking.records import Candidates


@in_place_kernel
def measure_crowding(model: Record, tracks: Records, detections: Records, candidates: Candidates) -> None:
    """How much each detection overlaps a confirmed track that took another: it may be a duplicate."""
    for index in range(len(tracks)):
        track = tracks[index]
        if track.life.id != NO_ID and track.detection >= 0:
            for pair in range(candidates.starts[index], candidates.starts[index + 1]):
                detection = detections[candidates.detections[pair]]
                if detection.track != index and detection.score <= detections[track.detection].score:
                    a, b = detection_box(detections[track.detection]), detection_box(detection)
                    overlap = iou(a, b)
                    overlap += model.crowding_inside * (intersection(a, b) / area(b) - overlap)
                    detection.crowding = max(detection.crowding, overlap)


@in_place_kernel
def birth_evidence(model: Record, detection: Record, first_frame: bool) -> float:
    evidence = (
        model.birth + model.birth_quality * detection.quality - model.birth_crowding * detection.crowding
    )
    return float(evidence + model.birth_first_frame if first_frame else evidence)


@in_place_kernel
def hit_evidence(model: Record, detection: Record) -> float:
    evidence = model.hit + model.hit_quality * detection.quality + model.hit_fit * detection.fit
    return float(evidence - model.hit_crowding * detection.crowding)


@in_place_kernel
def hidden_share(track: Record, index: int, detections: Records, candidates: Candidates) -> float:
    """How much of the track's box lies behind tracked detections whose feet are nearer the camera."""
    box, covered = track_box(track), 0.0
    for pair in range(candidates.starts[index], candidates.starts[index + 1]):
        detection = detections[candidates.detections[pair]]
        other = detection_box(detection)
        if detection.track >= 0 and other[3] > box[3] - 0.1 * track.height.value:
            covered += intersection(box, other)
    return min(covered / area(box), 1.0)


@in_place_kernel
def is_worth_predicting(scene: Record, track: Record, hidden: float) -> bool:
    """Whether a missed track's predicted box probably still lies on its object."""
    model, rules, box = scene.model, scene.rules, track_box(track)
    outside = 0.0
    if rules.image_width > 0.0:
        outside = 1.0 - intersection(box, (0.0, 0.0, rules.image_width, rules.image_height)) / area(box)
    drift = math.sqrt(track.x.variance / track.width.value**2 + track.y.variance / track.height.value**2)
    odds = model.show + model.show_hits * math.log(min(track.life.hits, 100)) + model.show_hidden * hidden
    odds += model.show_quality * track.quality + model.show_trust * 0.2 * (scene.overall - 1.5)
    odds -= model.show_spread * math.log(drift) + model.show_outside * outside
    return bool(odds > model.show_time * math.log((scene.time - track.life.last_seen) * 10.0 + 0.1))
