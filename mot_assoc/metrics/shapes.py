"""Similarities of other shapes in an image: the IoU of oriented boxes, and the OKS of keypoints."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.association.keypoints import keypoint_similarity
from mot_assoc.association.oriented import paired_rectangle_ious
from mot_assoc.compiling.kernel import kernel
from mot_assoc.errors import InputError
from mot_assoc.metrics.comparison import ROUNDING, Comparison, Side
from mot_assoc.metrics.world import comparison_of, touching

_PAIRED = {"eye": 0.025, "ear": 0.035, "shoulder": 0.079, "elbow": 0.072, "wrist": 0.062}
_PAIRED |= {"hip": 0.107, "knee": 0.087, "ankle": 0.089}
COCO_SIGMAS = {"nose": 0.026} | {
    f"{side}_{part}": sigma for part, sigma in _PAIRED.items() for side in ("left", "right")
}
USUAL_SIGMA = 0.067  # their mean
_REACH = math.sqrt(-8 * math.log(ROUNDING))  # in sigma * sqrt(area). Further off, the similarity rounds to 0


def compare_oriented(truth: Side, results: Side) -> Comparison:
    true, found = _shapes(truth), _shapes(results)
    rows, cols = touching(truth.frames, truth.boxes, results.frames, results.boxes)
    return comparison_of(truth, results, rows, cols, paired_rectangle_ious(true[rows], found[cols]))


def compare_keypoints(truth: Side, results: Side, given_sigmas: tuple[float, ...] | None) -> Comparison:
    true, found = _shapes(truth), _shapes(results)
    sigmas = _sigmas(given_sigmas, (true if len(true) else found).shape[1] // 3)
    assert truth.areas is not None
    areas, sizes = truth.areas + ROUNDING, np.tile(truth.boxes[:, 2:] - truth.boxes[:, :2], 2)
    outwards = np.array([-1, -1, 1, 1])
    # As in COCO, an object without a labelled keypoint has them anywhere within one size of its box.
    is_bare = np.isnan(true[:, 0::3]).all(axis=1, keepdims=True)
    regions = np.where(is_bare, truth.boxes + outwards * sizes, _bounds(true))
    near = regions + outwards * (_REACH * sigmas.max() * np.sqrt(areas))[:, None]
    rows, cols = touching(truth.frames, near, results.frames, _bounds(found))
    similarities = _paired_oks(true, regions, areas, rows, found, cols, sigmas)
    return comparison_of(truth, results, rows, cols, similarities * (similarities > ROUNDING))


def sigmas_named(names: tuple[str, ...]) -> tuple[float, ...] | None:
    """COCO's, if these are its keypoints in another order."""
    keys = [name.lower().replace(" ", "_") for name in names]
    is_shuffled = keys != list(COCO_SIGMAS) and sorted(keys) == sorted(COCO_SIGMAS)
    return tuple(COCO_SIGMAS[key] for key in keys) if is_shuffled else None


def _shapes(side: Side) -> Floats:
    return np.ascontiguousarray(side.shapes, np.float64)


def _sigmas(given: tuple[float, ...] | None, count: int) -> Floats:
    if given is None:
        return np.array([*COCO_SIGMAS.values()]) if count == len(COCO_SIGMAS) else np.full(count, USUAL_SIGMA)
    if len(given) not in (1, count):
        raise InputError(f"there are {len(given)} sigmas for {count} keypoints; give one, or one for each")
    return np.full(count, given)


def _bounds(flat: Floats) -> Floats:
    """Of the keypoints themselves, which may reach outside their object's box."""
    points = flat.reshape(len(flat), flat.shape[1] // 3, 3)[..., :2]
    return np.hstack([np.nan_to_num(each.reduce(points, axis=1)) for each in (np.fmin, np.fmax)])


@kernel
def _paired_oks(
    true: Floats, regions: Floats, areas: Floats, rows: Ints, found: Floats, cols: Ints, sigmas: Floats
) -> Floats:
    """The mean over the labelled keypoints. One that the result lacks counts as 0."""
    similarities = np.empty(len(rows), np.float64)
    for pair in range(len(rows)):
        row, col, labelled, total = rows[pair], cols[pair], 0, 0.0
        for keypoint in range(len(sigmas)):
            labelled += not math.isnan(true[row, 3 * keypoint])
        for keypoint in range(len(sigmas)):
            x, y = found[col, 3 * keypoint], found[col, 3 * keypoint + 1]
            dx, dy = x - true[row, 3 * keypoint], y - true[row, 3 * keypoint + 1]
            if labelled == 0 and not math.isnan(x):
                dx = max(regions[row, 0] - x, x - regions[row, 2], 0.0)
                dy = max(regions[row, 1] - y, y - regions[row, 3], 0.0)
            if not math.isnan(dx):
                total += keypoint_similarity(dx * dx + dy * dy, areas[row], sigmas[keypoint])
        similarities[pair] = total / (labelled if labelled else len(sigmas))
    return similarities
