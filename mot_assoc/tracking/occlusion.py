"""Who covers whom, once the detections are assigned."""

import math

from mot_assoc.arrays import Record, Records
from mot_assoc.association.overlap import Box, area, intersection, iou
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.boxes import detection_box, track_box
from mot_assoc.tracking.records import Candidates

NEAR_LOST = 0.5  # how near it counts just to be within reach of a lost track
SPANNED = 0.8  # of a side: an object that covers this much of it can cut the box short


@in_place_kernel
def measure_occlusion(tracks: Records, detections: Records, candidates: Candidates) -> None:
    """For each track with an id: what other objects hide of it, and which detections may be its
    duplicates.
    """
    for index in range(len(tracks)):
        track = tracks[index]
        if track.life.id == NO_ID:
            continue
        x, y, box, covered = track.x, track.y, track_box(track), 0.0
        x.low_cover = x.high_cover = y.low_cover = y.high_cover = math.inf
        for pair in range(candidates.starts[index], candidates.starts[index + 1]):
            detection = detections[candidates.detections[pair]]
            if detection.track == index:
                continue
            other = detection_box(detection)
            if track.detection >= 0:
                _note_rival(tracks, detections[track.detection], detection)
            shared = intersection(box, other)
            if groups_agree(track.group, detection.group):
                detection.nearness = max(
                    detection.nearness, shared / area(other) + NEAR_LOST * (track.detection < 0)
                )
            if shared > 0.0 and detection.track >= 0 and tracks[detection.track].life.id != NO_ID:
                covered += shared
                if _shared_length(box, other, 1) > SPANNED * y.size:
                    x.high_cover, x.low_cover = other[0], other[2]
                if _shared_length(box, other, 0) > SPANNED * x.size:
                    y.high_cover, y.low_cover = other[1], other[3]
        track.hidden = min(covered / area(box), 1.0)


@in_place_kernel
def _note_rival(tracks: Records, taken: Record, detection: Record) -> None:
    """Of two that score the same, the younger track's is the duplicate."""
    is_younger = (
        detection.track < 0 or tracks[detection.track].life.id == NO_ID or detection.track > taken.track
    )
    if (detection.score < taken.score) | ((detection.score == taken.score) & is_younger):
        note_duplicate(taken, detection)


@in_place_kernel
def note_duplicate(better: Record, detection: Record) -> None:
    if groups_agree(better.group, detection.group):
        detection.crowding = max(detection.crowding, iou(detection_box(better), detection_box(detection)))


@in_place_kernel
def _shared_length(a: Box, b: Box, axis: int) -> float:
    return min(a[2 + axis], b[2 + axis]) - max(a[axis], b[axis])
