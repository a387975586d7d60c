"""Who covers whom, and which tracks share one box, once the detections are assigned."""

from mot_assoc.arrays import Record, Records
from mot_assoc.association.overlap import area, intersection, iou
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.boxes.cuts import CUT_TOLERANCE, HIGH, LOW, NEITHER, SPANNED
from mot_assoc.tracking.boxes.filtering import measurement_noise, update_span
from mot_assoc.tracking.boxes.geometry import detection_box, length, track_box
from mot_assoc.tracking.records import GatedPairs

NEAR_LOST = 0.5  # how near it counts just to be within reach of a lost track
SHARED_GAIN = 0.25  # of IoU: by how much two tracks together must fit a box better than either does


@in_place_kernel
def measure_occlusion(scene: Record, tracks: Records, detections: Records, pairs: GatedPairs) -> None:
    """For each track with an id: what other tracks' detections hide of it, and which lie where it is."""
    for index in range(len(tracks)):
        track = tracks[index]
        if track.life.id == NO_ID:
            continue
        box, covered = track_box(track), 0.0
        for pair in range(pairs.near_starts[index], pairs.near_starts[index + 1]):
            detection = detections[pairs.near[pair]]
            if detection.track == index:
                continue
            shared = intersection(box, detection_box(detection))
            if detection.track >= 0 and tracks[detection.track].life.id != NO_ID:
                covered += shared
            if groups_agree(track.group, detection.group):
                nearness = shared / area(detection_box(detection)) + NEAR_LOST * (track.detection < 0)
                detection.nearness = max(detection.nearness, nearness)
                is_just_missed = (track.detection < 0) & (track.life.misses == 0) & (track.is_overruled == 0)
                if is_just_missed & (shared > SPANNED * area(box)):
                    _try_sharing(scene, tracks, index, detection)
        track.hidden = min(covered / area(box), 1.0)


@in_place_kernel
def _try_sharing(scene: Record, tracks: Records, index: int, detection: Record) -> None:
    """A missed track lies within the detection. If another fills the rest, each takes its own edges of it."""
    partner = detection.track if detection.track >= 0 else detection.inner
    detection.inner = index
    if partner < 0 or detection.is_shared or tracks[partner].life.id == NO_ID:
        return
    track, other, seen = tracks[index], tracks[partner], detection_box(detection)
    a, b = track_box(track), track_box(other)
    both = iou((min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])), seen)
    is_free = (track.is_sharing | other.is_sharing) == 0
    if is_free & (both > max(SPANNED, max(iou(a, seen), iou(b, seen)) + SHARED_GAIN)):
        detection.is_shared = track.is_sharing = other.is_sharing = True
        for first, second, edges, noise in (
            (track.x, other.x, detection.x, scene.noise.x),
            (track.y, other.y, detection.y, scene.noise.y),
        ):
            for span, inner in ((first, _inner_edge(first, second)), (second, _inner_edge(second, first))):
                update_span(span, edges, measurement_noise(noise, span, detection.noise), inner)


@in_place_kernel
def _inner_edge(span: Record, other: Record) -> int:
    """Which of the span's edges, if any, lies clearly inside of the other's."""
    low, high = span.low.place - other.low.place, other.high.place - span.high.place
    if max(low, high) < CUT_TOLERANCE * length(span):
        return NEITHER
    return LOW if low > high else HIGH
