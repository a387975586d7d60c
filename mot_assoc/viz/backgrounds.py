"""What tracks are drawn over: a sequence's images, a video, or nothing."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.formats.video import Image, image_files, open_pictures
from mot_assoc.viz.drawing import opencv

LONGEST_SIDE = 1280
PLAIN, GRID_LINE, GRID_TEXT = 32, (60, 60, 60), (150, 150, 150)


class Background(NamedTuple):
    """RGB pictures, from the first frame on. A coordinate is drawn at `coordinate * scale + offset`."""

    pictures: Iterator[Image]
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)
    frame_rate: float | None = None
    length: int | None = None  # as a video's header gives it

    def placed(self, points: Floats) -> Floats:
        return np.asarray(points * self.scale + self.offset)


def from_pictures(path: Path) -> Background:
    """Of a video, or of a folder of images."""
    video = open_pictures(path)
    return Background(video.pictures(), frame_rate=video.frame_rate, length=video.length)


def size_of(over: Path | None) -> tuple[int, int]:
    """The width and height of the first picture; a square where there is none."""
    has_pictures = over is not None and (over.is_file() or image_files(over))
    return open_pictures(over).size if over and has_pictures else (LONGEST_SIDE, LONGEST_SIDE)


def plain(low: Floats, high: Floats, from_above: bool) -> Background:
    """A blank picture of that area. From above, y points up and a labelled grid gives the scale."""
    span = np.maximum(high - low, (high - low).max() / 3 + 1e-9)
    low, scale = (low + high - span) / 2, LONGEST_SIDE / span.max()
    width, height = (2 * np.ceil(span * scale / 2 - 1e-6)).astype(int).tolist()
    image, (left, top) = np.full((height, width, 3), PLAIN, np.uint8), (-low * scale).tolist()
    if from_above:
        top, cv2 = height - top, opencv()
        step = 10 ** math.floor(math.log10(span.max() / 2))
        for axis in (0, 1):
            for value in step * np.arange(math.ceil(low[axis] / step), (low[axis] + span[axis]) / step):
                x, y = (round(left + value * scale), height) if axis == 0 else (0, round(top - value * scale))
                cv2.line(image, (x, y), (x, 0) if axis == 0 else (width, y), GRID_LINE)
                cv2.putText(image, f"{value:.10g}", (x + 3, y - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.4, GRID_TEXT)
    return Background(
        map(np.copy, itertools.repeat(image)), (scale, -scale if from_above else scale), (left, top)
    )
