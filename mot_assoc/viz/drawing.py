"""Boxes, ids and trails on a picture."""

import colorsys
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mot_assoc.arrays import Floats
from mot_assoc.errors import require
from mot_assoc.formats.video import Image

FAR = 2**20  # pixels; OpenCV takes 32-bit coordinates


def opencv() -> Any:
    return require("cv2", "av opencv-python-headless")


class Painter:
    """Draws frame after frame, and remembers where each track has lately been."""

    def __init__(self, trail_frames: int) -> None:
        self._recent: deque[dict[int, Floats]] = deque(maxlen=trail_frames + 1)

    def draw(
        self, image: Image, ids: Sequence[int], labels: Sequence[str], outlines: Floats, feet: Floats
    ) -> None:
        """`outlines` are polygons, and `feet` the points that leave trails, both in pixels."""
        cv2, thickness = opencv(), max(1, round(max(image.shape) / 700))
        self._recent.append(dict(zip(ids, feet, strict=True)))
        for track, label, outline in zip(ids, labels, _pixels(outlines), strict=True):
            shade = _colour(track)
            trail = _pixels(np.array([places[track] for places in self._recent if track in places]))
            cv2.polylines(image, [trail], False, shade, thickness, cv2.LINE_AA)
            cv2.polylines(image, [outline], True, shade, thickness, cv2.LINE_AA)
            corner = (outline.min(axis=0) - (0, 2 + 2 * thickness)).tolist()
            cv2.putText(
                image,
                label,
                corner,
                cv2.FONT_HERSHEY_SIMPLEX,
                0.25 + 0.15 * thickness,
                shade,
                thickness,
                cv2.LINE_AA,
            )


def _pixels(points: Floats) -> NDArray[np.int32]:
    return np.asarray(np.rint(points).clip(-FAR, FAR), np.int32)


def _colour(track: int) -> list[int]:
    """Steps of the golden angle keep successive ids far apart in hue."""
    return [round(255 * part) for part in colorsys.hsv_to_rgb(track * 0.381966 % 1, 0.7, 1.0)]
