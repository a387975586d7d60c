"""What appearance says about a pair, from the unit vectors that `gallery.py` makes.

What a cosine similarity is worth differs from scene to scene, so the tracker learns how similar the same
object, and different objects, usually are. Where all look alike, the two are equal and it counts for nothing.
"""

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel, summing_kernel
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.report import NOT_FINITE
from mot_assoc.tracking.boxes.geometry import clipped, square
from mot_assoc.tracking.metric import DIMENSIONS
from mot_assoc.tracking.model import MOST_COUNT

N_VIEWS = 5  # of each track: its recent one, and then earlier ones
MOST_ODDS = 16.0
LEAST_VARIANCE = 1e-3  # of a similarity
LEAST_VISIBILITY = 0.1

# The mean similarity of the same object and of different ones, its variance, and the pairs behind them.
SIMILARITIES = np.dtype(record_fields("f8", "same other variance count"))
USUAL_SIMILARITIES = (0.9, 0.5, 0.02, 0.0)


@summing_kernel
def similarity(views: Floats, row: int, vectors: Floats, other_row: int) -> float:
    """Between the closest of a track's views and a detection's vector, or another track's recent view."""
    best = -1.0
    for view in range(N_VIEWS):
        total = 0.0
        for axis in range(DIMENSIONS):
            total += views[row, view * DIMENSIONS + axis] * vectors[other_row, axis]
        best = max(best, total)
    return best


@in_place_kernel
def visibility(track: Record) -> float:
    """The share of a track's box that is neither behind others nor beyond the image."""
    return float(max((1.0 - track.hidden) * (1.0 - track.outside), LEAST_VISIBILITY))


@in_place_kernel
def read_embeddings(embeddings: Floats, detections: Records) -> None:
    """A vector of zeros means that a detection has none."""
    for row in range(len(embeddings)):
        squared = 0.0
        for axis in range(DIMENSIONS):
            squared += square(embeddings[row, axis])
        detections[row].has_embedding = squared > 0.0
        if not squared < np.inf:
            detections[row].reason = NOT_FINITE


@in_place_kernel
def appearance_odds(similarities: Record, similarity: float) -> float:
    """The log odds that two vectors with this cosine similarity are of one object."""
    separation = max(similarities.same - similarities.other, 0.0)
    odds = (similarity - 0.5 * (similarities.same + similarities.other)) * separation
    return clipped(odds / (similarities.variance + LEAST_VARIANCE), MOST_ODDS)


@in_place_kernel
def learn_similarities(
    scene: Record, views: Floats, tracks: Records, detections: Records, embeddings: Floats
) -> None:
    """Compare each tracked detection with its own track, and with the track before, which is someone else."""
    similarities, stranger = scene.similarities, -1
    for index in range(len(tracks) if len(views) else 0):
        track = tracks[index]
        if track.life.id == NO_ID or not track.has_embedding or track.detection < 0:
            continue
        if detections[track.detection].has_embedding:
            similarities.count = min(similarities.count + visibility(track), MOST_COUNT)
            rate = visibility(track) / (similarities.count + 2.0)
            gap = similarity(views, track.previous, embeddings, track.detection) - similarities.same
            similarities.same += rate * gap
            if stranger >= 0:
                other_gap = similarity(views, stranger, embeddings, track.detection) - similarities.other
                similarities.other += rate * other_gap
                variance = 0.5 * (square(gap) + square(other_gap))
                similarities.variance += rate * (variance - similarities.variance)
        stranger = track.previous
