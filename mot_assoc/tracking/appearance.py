"""What the caller's embeddings say about a pair.

Each track keeps one running unit vector. What a cosine similarity is worth differs from one network to the
next, so the tracker learns how similar the same object, and different objects, usually are.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel, kernel, summing_kernel
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.report import NOT_FINITE
from mot_assoc.tracking.boxes.geometry import clipped, square
from mot_assoc.tracking.model import MOST_COUNT

WEIGHT = 0.5  # of the log odds from appearance, against those from motion
MOST_ODDS = 8.0
UPDATE_SHARE = 0.1  # of a detection, in its track's vector
LEAST_VARIANCE = 1e-4  # of a similarity

# The mean similarity of the same object and of different ones, its variance, and the pairs behind them.
SIMILARITIES = np.dtype(record_fields("f8", "same other variance count"))
USUAL_SIMILARITIES = (0.9, 0.5, 0.02, 0.0)


@summing_kernel
def dot(a: Floats, row: int, b: Floats, other_row: int) -> float:
    total = 0.0
    for axis in range(a.shape[1]):
        total += a[row, axis] * b[other_row, axis]
    return total


@in_place_kernel
def read_embeddings(embeddings: Floats, detections: Records) -> None:
    """A vector of zeros means that a detection has none."""
    for row in range(len(embeddings)):
        squared = dot(embeddings, row, embeddings, row)
        if not squared < np.inf:
            detections[row].reason = NOT_FINITE
        elif squared > 0.0:
            detections[row].to_unit = 1.0 / math.sqrt(squared)


@in_place_kernel
def appearance_odds(similarities: Record, similarity: float) -> float:
    """The log odds that two vectors with this cosine similarity are of one object."""
    separation = max(similarities.same - similarities.other, 0.0)
    odds = (similarity - 0.5 * (similarities.same + similarities.other)) * separation
    return WEIGHT * clipped(odds / (similarities.variance + LEAST_VARIANCE), MOST_ODDS)


@kernel
def update_embeddings(
    scene: Record, previous: Floats, tracks: Records, detections: Records, embeddings: Floats
) -> Floats:
    """The tracks' new unit vectors, from their `previous` ones and their detections' `embeddings`."""
    width = max(previous.shape[1], embeddings.shape[1])
    if width == 0:
        return previous
    _learn_similarities(scene.similarities, previous, tracks, detections, embeddings)
    updated = np.empty((len(tracks), width), np.float64)
    for index in range(len(tracks)):
        track = tracks[index]
        share = detections[track.detection].to_unit if track.detection >= 0 else 0.0
        for axis in range(width):
            updated[index, axis] = previous[track.previous, axis] if track.has_embedding else 0.0
        if share > 0.0:
            share *= max(UPDATE_SHARE, 1.0 / max(track.life.hits, 2))  # below 1: the sum cannot vanish
            for axis in range(width):
                updated[index, axis] += share * embeddings[track.detection, axis]
            to_unit = 1.0 / math.sqrt(dot(updated, index, updated, index))
            for axis in range(width):
                updated[index, axis] *= to_unit
            track.has_embedding = True
    return updated


@in_place_kernel
def _learn_similarities(
    similarities: Record, previous: Floats, tracks: Records, detections: Records, embeddings: Floats
) -> None:
    """Compare each tracked detection with its own track, and with the track before, which is someone else."""
    stranger = -1
    for index in range(len(tracks)):
        track = tracks[index]
        if track.life.id == NO_ID or not track.has_embedding or track.detection < 0:
            continue
        to_unit = detections[track.detection].to_unit
        if to_unit > 0.0:
            similarities.count = min(similarities.count + 1.0, MOST_COUNT)
            rate = 1.0 / (similarities.count + 2.0)
            gap = dot(previous, track.previous, embeddings, track.detection) * to_unit - similarities.same
            similarities.same += rate * gap
            if stranger >= 0:
                other_gap = (
                    dot(previous, stranger, embeddings, track.detection) * to_unit - similarities.other
                )
                similarities.other += rate * other_gap
                similarities.variance += rate * (
                    0.5 * (square(gap) + square(other_gap)) - similarities.variance
                )
        stranger = track.previous
