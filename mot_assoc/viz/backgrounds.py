"""What tracks are drawn over: a sequence's images, a video, or nothing."""

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.video import Image, open_video
from mot_assoc.viz.drawing import opencv

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp")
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


def image_files(folder: Path) -> list[Path]:
    """Those in the folder, or in its `img1`, with 2 before 10."""
    folder = folder / "img1" if (folder / "img1").is_dir() else folder
    files = [
        file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and file.name[0] != "."
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def from_images(files: list[Path]) -> Background:
    def read(file: Path) -> Image:
        image: Image | None = opencv().imread(str(file))
        if image is None:
            raise InputError(f"{file} cannot be read as an image")
        return image[..., ::-1].copy()  # OpenCV reads BGR

    return Background(map(read, files))


def from_video(path: Path) -> Background:
    video = open_video(path)
    return Background(video.pictures(), frame_rate=video.frame_rate, length=video.length)


def size_of(over: Path | None) -> tuple[int, int]:
    """The width and height of the first picture; a square where there is none."""
    if over is not None:
        for picture in (from_video(over) if over.is_file() else from_images(image_files(over))).pictures:
            return picture.shape[1], picture.shape[0]
    return LONGEST_SIDE, LONGEST_SIDE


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
