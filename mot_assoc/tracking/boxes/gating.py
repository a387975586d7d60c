"""The gate: which detections are near enough to each track, and how near."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.association.overlap import NOWHERE, iou, store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.motion.span import position_variance
from mot_assoc.tracking.boxes.cuts import Precision, compare_span, precision_of, visible_box
from mot_assoc.tracking.boxes.filtering import measurement_noise
from mot_assoc.tracking.boxes.geometry import centre, detection_box, square, track_area, track_box
from mot_assoc.tracking.boxes.reading import usable_boxes
from mot_assoc.tracking.records import GatedPairs

SEARCH_DEVIATIONS = 2.0
MOST_SEARCH_SIZES = 1.5  # for a lost track
FARTHEST = 200.0  # a squared Mahalanobis distance
NEAR_OVERLAP = 0.3  # under the Euclidean metric, what the same centre counts for as an IoU


@kernel
def find_near(scene: Record, tracks: Records, detections: Records) -> GatedPairs:
    """The detections that touch each track's box, once that is widened by its uncertainty. Not yet measured."""
    windows = np.empty((len(tracks), 4), np.float64)
    for index in range(len(tracks)):
        track = tracks[index]
        reach_x, reach_y = _reach(scene, track, track.x), _reach(scene, track, track.y)
        left, top, right, bottom = track_box(track)
        window = (left - reach_x, top - reach_y, right + reach_x, bottom + reach_y)
        store_box(windows, index, window if track.chance > 0.0 else NOWHERE)
    starts, cols = overlapping_boxes(windows, usable_boxes(detections, 0.0))
    return GatedPairs(starts, cols, np.empty(len(cols), np.float64), np.empty(len(cols), np.float64))


@in_place_kernel
def _reach(scene: Record, track: Record, span: Record) -> float:
    squared = square(SEARCH_DEVIATIONS) * position_variance(span, 0.0, 0.0)
    if track.life.misses > 0:
        squared = min(squared, square(MOST_SEARCH_SIZES) * track_area(track))
    return math.sqrt(max(squared, square(scene.rules.max_distance) * track_area(track)))


@kernel
def gate_boxes(scene: Record, tracks: Records, _states: Floats, detections: Records, _: Floats) -> GatedPairs:
    pairs = find_near(scene, tracks, detections)
    for index in range(len(tracks)):
        track = tracks[index]
        precisions = precisions_of(scene, track)
        for pair in range(pairs.starts[index], pairs.starts[index + 1]):
            distance, overlap, _cuts = compare_boxes(scene, track, detections[pairs.cols[pair]], precisions)
            pairs.distances[pair], pairs.overlaps[pair] = distance, overlap
    return pairs


@in_place_kernel
def precisions_of(scene: Record, track: Record) -> tuple[Precision, Precision]:
    return (
        precision_of(track.x, measurement_noise(scene.noise.x, track.x, 1.0)),
        precision_of(track.y, measurement_noise(scene.noise.y, track.y, 1.0)),
    )


@in_place_kernel
def compare_boxes(
    scene: Record, track: Record, detection: Record, precisions: tuple[Precision, Precision]
) -> tuple[float, float, tuple[int, int]]:
    """The squared Mahalanobis distance, the overlap from 0 to 1, and the edges that are cut along x and y."""
    along_x, cut_x = compare_span(scene.model, track.x, detection.x, precisions[0])
    along_y, cut_y = compare_span(scene.model, track.y, detection.y, precisions[1])
    overlap = iou(visible_box(track, detection, cut_x, cut_y), detection_box(detection))
    if scene.rules.max_distance > 0.0:
        squared = square(0.5 * (detection.x.low + detection.x.high) - centre(track.x))
        squared += square(0.5 * (detection.y.low + detection.y.high) - centre(track.y))
        nearness = 1.0 - math.sqrt(squared / track_area(track)) / scene.rules.max_distance
        overlap = max(overlap, NEAR_OVERLAP * nearness) if nearness > 0.0 else 0.0
    return along_x + along_y, overlap, (cut_x, cut_y)


@in_place_kernel
def is_within_gate(scene: Record, distance: float, overlap: float) -> bool:
    """Under the Euclidean metric, an overlap of 0 means that the centres are too far apart."""
    return bool((distance <= FARTHEST) & ((overlap > 0.0) | (scene.rules.max_distance == 0.0)))
