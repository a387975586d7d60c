"""Matching and recovery by the caller's embeddings.

Each track keeps one running unit vector. What a cosine similarity is worth differs from one network to the
next, so the tracker learns how similar the same object, and different objects, usually are.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel, kernel, summing_kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID, REMOVED, take_over
from mot_assoc.lifecycle.report import NOT_FINITE, UNCONFIRMED
from mot_assoc.tracking.boxes import square, track_area

WEIGHT = 0.5  # of the log odds from appearance, against those from motion
MOST_ODDS = 8.0
UPDATE_SHARE = 0.1
RECOVERY_SHARE = 0.7  # of the way from the similarity of different objects to that of the same
MEMORY = 2000.0  # pairs

# The mean similarity of the same object and of different ones, its variance, and the pairs behind them.
SIMILARITIES = np.dtype(record_fields("f8", "same other variance count"))
USUAL_SIMILARITIES = (0.9, 0.5, 0.02, 0.0)


@summing_kernel
def _dot(a: Floats, row: int, b: Floats, other_row: int) -> float:
    total = 0.0
    for axis in range(a.shape[1]):
        total += a[row, axis] * b[other_row, axis]
    return total


@in_place_kernel
def read_embeddings(embeddings: Floats, detections: Records) -> None:
    """A vector of zeros means that a detection has none."""
    for row in range(len(embeddings)):
        squared = _dot(embeddings, row, embeddings, row)
        if not squared < np.inf:
            detections[row].reason = NOT_FINITE
        elif squared > 0.0:
            detections[row].to_unit = 1.0 / math.sqrt(squared)


@in_place_kernel
def appearance_odds(
    similarities: Record, gallery: Floats, track: Record, embeddings: Floats, row: int, to_unit: float
) -> float:
    """The log odds that a detection which looks like this is the track's object."""
    similarity = _dot(gallery, track.embedding, embeddings, row) * to_unit
    odds = (similarity - 0.5 * (similarities.same + similarities.other)) * max(
        similarities.same - similarities.other, 0.0
    )
    return float(WEIGHT * min(max(odds / (similarities.variance + 1e-4), -MOST_ODDS), MOST_ODDS))


@kernel
def update_gallery(
    similarities: Record, gallery: Floats, tracks: Records, detections: Records, embeddings: Floats
) -> Floats:
    """The tracks' new vectors, each in its track's row."""
    _learn_similarities(similarities, gallery, tracks, detections, embeddings)
    width = max(gallery.shape[1], embeddings.shape[1])
    updated = np.empty((len(tracks), width), np.float64)
    for index in range(len(tracks)):
        track = tracks[index]
        share = detections[track.detection].to_unit if track.detection >= 0 else 0.0
        for axis in range(width):
            updated[index, axis] = gallery[track.embedding, axis] if track.embedding >= 0 else 0.0
        if share > 0.0:
            share *= max(UPDATE_SHARE, 1.0 / track.life.hits) * 0.99  # below 1: the sum cannot vanish
            for axis in range(width):
                updated[index, axis] += share * embeddings[track.detection, axis]
            to_unit = 1.0 / math.sqrt(_dot(updated, index, updated, index))
            for axis in range(width):
                updated[index, axis] *= to_unit
        track.embedding = index if share > 0.0 or track.embedding >= 0 else -1
    return updated


@in_place_kernel
def _learn_similarities(
    similarities: Record, gallery: Floats, tracks: Records, detections: Records, embeddings: Floats
) -> None:
    """Compare each tracked detection with its own track, and with the track before, which is someone else."""
    stranger = -1
    for index in range(len(tracks)):
        track = tracks[index]
        if track.life.id == NO_ID or track.embedding < 0 or track.detection < 0:
            continue
        to_unit = detections[track.detection].to_unit
        if to_unit > 0.0 and detections[track.detection].reason == UNCONFIRMED:
            similarities.count = min(similarities.count + 1.0, MEMORY)
            rate = 1.0 / (similarities.count + 3.0)
            gap = _dot(gallery, track.embedding, embeddings, track.detection) * to_unit - similarities.same
            similarities.same += rate * gap
            if stranger >= 0:
                other_gap = (
                    _dot(gallery, stranger, embeddings, track.detection) * to_unit - similarities.other
                )
                similarities.other += rate * other_gap
                similarities.variance += rate * (
                    0.5 * (gap * gap + other_gap * other_gap) - similarities.variance
                )
        stranger = track.embedding


@in_place_kernel
def recover(similarities: Record, gallery: Floats, tracks: Records, newcomer: Record, gate: float) -> bool:
    """Give a track about to be confirmed the id of the lost track that looks most like it, if one does.

    A `gate` above 0 is how far an object can move in a frame, in box sizes.
    """
    best, most = -1, similarities.other + RECOVERY_SHARE * (similarities.same - similarities.other)
    if newcomer.embedding < 0 or similarities.same - similarities.other < math.sqrt(similarities.variance):
        return False
    for index in range(len(tracks)):
        lost = tracks[index]
        is_gone = lost.life.id != NO_ID and lost.life.last_seen < newcomer.life.first_seen
        is_known = lost.embedding >= 0 and lost.life.event != REMOVED
        distance = square(lost.x.centre - newcomer.x.centre) + square(lost.y.centre - newcomer.y.centre)
        in_reach = gate == 0.0 or distance <= square(gate * lost.life.misses) * track_area(lost)
        if is_gone and is_known and in_reach and groups_agree(lost.group, newcomer.group):
            similarity = _dot(gallery, lost.embedding, gallery, newcomer.embedding)
            if similarity > most:
                best, most = index, similarity
    if best >= 0:
        take_over(newcomer.life, tracks[best].life)
        tracks[best].reported = False
    return best >= 0
