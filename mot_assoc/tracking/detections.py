"""What all shapes of detection have: a score, a class, and perhaps a better twin."""

import numpy as np

from mot_assoc.arrays import Record, Records
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.report import LOW_SCORE, NOT_FINITE, UNCONFIRMED
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.tracking.appearance import read_embeddings
from mot_assoc.tracking.existence import USUAL_FIT
from mot_assoc.tracking.records import Frame, Neighbours
from mot_assoc.tracking.scores import judge_scores

SAME_OBJECT = 0.75  # the IoU from which a weaker box of another class is a duplicate too


@in_place_kernel
def read_attributes(scene: Record, frame: Frame, detections: Records) -> None:
    """Fill in all of `detections` but their shapes."""
    count = len(detections)
    for row in range(count):
        detection = detections[row]
        detection.score = frame.scores[row] if len(frame.scores) else 1.0
        detection.label = frame.classes[row] if len(frame.classes) else NO_CLASS
        detection.group = frame.classes[count + row] if len(frame.classes) else NO_CLASS
        detection.track = detection.inner = -1
        detection.fit, detection.noise = USUAL_FIT, 1.0
        detection.crowding = detection.nearness = detection.evidence = 0.0
        detection.is_shared = detection.is_steady = detection.has_embedding = False
        if not abs(detection.score) < np.inf:
            detection.reason = NOT_FINITE
        elif (detection.score < scene.rules.min_score) & (detection.reason == UNCONFIRMED):
            detection.reason = LOW_SCORE
    read_embeddings(frame.embeddings, detections)
    judge_scores(scene.scores, scene.model, detections)


@in_place_kernel
def find_duplicates(tracks: Records, detections: Records, neighbours: Neighbours) -> None:
    """Set each detection's crowding. Of two that score the same, the older track's is the better."""
    for row in range(len(detections)):
        detection = detections[row]
        for pair in range(neighbours.starts[row], neighbours.starts[row + 1]):
            col, overlap = neighbours.cols[pair], neighbours.overlaps[pair]
            other = detections[col]
            if overlap <= detection.crowding:
                continue
            if groups_agree(detection.group, other.group):
                is_older = _age_order(tracks, other, col) < _age_order(tracks, detection, row)
                is_better = (other.score > detection.score) | ((other.score == detection.score) & is_older)
            else:
                is_better = (other.score > detection.score) & (overlap > SAME_OBJECT)
            if is_better:
                detection.crowding = overlap


@in_place_kernel
def _age_order(tracks: Records, detection: Record, row: int) -> int:
    """Least for the oldest track with an id. Then come those without, and then detections without a track."""
    if detection.track < 0:
        return 2 * len(tracks) + row
    return int(detection.track + len(tracks) * (tracks[detection.track].life.id == NO_ID))
