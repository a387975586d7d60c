"""Shapes, ids and trails on a picture."""

import colorsys
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mot_assoc.arrays import Floats
from mot_assoc.errors import require
from mot_assoc.formats.video import Image
from mot_assoc.metrics.masks import Masks

FAR = 2**20  # pixels; OpenCV takes 32-bit coordinates
MASK_OPACITY = 0.4
# Between COCO's 17 keypoints of a person: across the face, from hand to hand, and from foot to foot.
_CHAINS = ((3, 1, 0, 2, 4), (9, 7, 5, 6, 8, 10), (15, 13, 11, 12, 14, 16), (5, 11), (6, 12))
_LIMBS = np.array([limb for chain in _CHAINS for limb in pairwise(chain)])


def opencv() -> Any:
    return require("cv2", "av opencv-python-headless")


class Figure(NamedTuple):
    """One track in one frame, in pixels. Its dots or its mask, if it has any, replace the outline."""

    track: int
    label: str
    outline: Floats
    foot: Floats  # the point that leaves a trail
    dots: Floats | None = None  # NaN where a keypoint is missing
    contours: Sequence[Floats] = ()  # of its mask, holes included


class Painter:
    """Draws frame after frame, and remembers where each track has lately been."""

    def __init__(self, trail_frames: int) -> None:
        self._recent: deque[dict[int, Floats]] = deque(maxlen=trail_frames + 1)

    def draw(self, image: Image, figures: Sequence[Figure]) -> None:
        cv2, thickness = opencv(), max(1, round(max(image.shape) / 700))
        self._recent.append({each.track: each.foot for each in figures})
        _tint(image, [each for each in figures if each.contours])
        for track, label, outline, _, dots, edges in figures:
            pen = _colour(track), thickness, cv2.LINE_AA
            trail = _pixels(np.array([places[track] for places in self._recent if track in places]))
            cv2.polylines(image, [trail], False, *pen)
            if dots is None:
                cv2.polylines(image, [_pixels(each) for each in edges or [outline]], True, *pen)
            else:
                _draw_dots(image, dots, *pen)
            corner = (_pixels(outline).min(axis=0) - (0, 2 + 2 * thickness)).tolist()
            cv2.putText(image, label, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.25 + 0.15 * thickness, *pen)


def contours(masks: Masks, row: int) -> list[Floats]:
    if masks.areas[row] == 0:
        return []
    cv2 = opencv()
    found, _ = cv2.findContours(masks.cropped(row), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [each[:, 0] + masks.boxes[row, :2] for each in found]


def _tint(image: Image, figures: Sequence[Figure]) -> None:
    if figures:
        cv2, filled = opencv(), image.copy()
        for figure in figures:
            cv2.fillPoly(filled, [_pixels(each) for each in figure.contours], _colour(figure.track))
        cv2.addWeighted(filled, MASK_OPACITY, image, 1 - MASK_OPACITY, 0, dst=image)


def _draw_dots(image: Image, dots: Floats, shade: list[int], thickness: int, smoothing: int) -> None:
    cv2, is_seen = opencv(), np.isfinite(dots.sum(axis=1))
    if len(dots) == _LIMBS.max() + 1:
        limbs = _pixels(dots[_LIMBS[is_seen[_LIMBS].all(axis=1)]])
        cv2.polylines(image, list(limbs), False, shade, thickness, smoothing)
    for dot in _pixels(dots[is_seen]).tolist():
        cv2.circle(image, dot, thickness + 2, shade, cv2.FILLED, smoothing)


def _pixels(points: Floats) -> NDArray[np.int32]:
    return np.asarray(np.rint(points).clip(-FAR, FAR), np.int32)


def _colour(track: int) -> list[int]:
    """Steps of the golden angle keep successive ids far apart in hue."""
    return [round(255 * part) for part in colorsys.hsv_to_rgb(track * 0.381966 % 1, 0.7, 1.0)]
