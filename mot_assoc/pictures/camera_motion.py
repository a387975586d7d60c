"""Camera motion from images: corners of the background, followed by optical flow."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mot_assoc.arrays import Floats, as_rows
from mot_assoc.errors import InputError, require
from mot_assoc.pictures.pixels import Pixels, as_8_bit, checked_image

type Image = NDArray[np.uint8]

WORKING_SIDE = 480  # pixels; larger images are shrunk to this
MAX_CORNERS = 150
INLIER_PIXELS = 1.5  # in the shrunk image
LEAST_INLIERS, LEAST_INLIER_SHARE = 8, 0.2  # fewer agree by chance, as across a cut


class CameraMotionEstimator:
    """Gives the `camera_motion` of `Tracker.update`: a shift, a rotation and a zoom. It needs OpenCV.

    Show it just the images that you update on, and reset it if their size changes.
    """

    def __init__(self) -> None:
        _opencv()
        self.reset()

    def reset(self) -> None:
        """Forget the previous image."""
        self._size: tuple[int, ...] | None = None
        self._grey: Image | None = None
        self._corners: NDArray[np.float32] | None = None

    def update(self, image: ArrayLike, boxes: ArrayLike = ()) -> Floats:
        """The 2 x 3 transform from the previous image to this one, or the identity if none can be found.

        Args:
            image: uint8 or uint16; grey or colour.
            boxes: N x 4, the objects in this image. They may move by themselves, and so are left out.
        """
        pixels, objects = self._checked_image(image), as_rows(boxes, "boxes", 4)
        grey = _shrunk_grey(pixels)
        scale = np.divide(grey.shape, pixels.shape[:2])[::-1]
        motion = self._motion_to(grey, scale)
        mask = _background(grey, objects * np.tile(scale, 2))
        corners = _opencv().goodFeaturesToTrack(grey, MAX_CORNERS, 0.01, 8, mask=mask)
        self._size, self._grey, self._corners = pixels.shape[:2], grey, corners
        return motion

    def _motion_to(self, grey: Image, scale: Floats) -> Floats:
        if self._corners is None:
            return np.eye(2, 3)
        moved, found, _ = _opencv().calcOpticalFlowPyrLK(
            self._grey, grey, self._corners, None, winSize=(15, 15)
        )
        needed = max(LEAST_INLIERS, LEAST_INLIER_SHARE * len(moved))
        if found.sum() < needed:
            return np.eye(2, 3)
        before, after = (
            (points.reshape(-1, 2)[found.ravel() > 0] + 0.5) / scale - 0.5  # pixel centres, at full size
            for points in (self._corners, moved)
        )
        motion, inliers = _opencv().estimateAffinePartial2D(
            before, after, ransacReprojThreshold=INLIER_PIXELS / scale[0]
        )
        return np.eye(2, 3) if motion is None or inliers.sum() < needed else np.asarray(motion)

    def _checked_image(self, image: ArrayLike) -> Image:
        pixels = checked_image(image)
        if self._size not in (None, pixels.shape[:2]):
            raise InputError(f"the image size changed from {self._size} to {pixels.shape[:2]}; call reset()")
        return pixels


def _opencv() -> Any:
    return require("cv2", "opencv-python-headless")


def _shrunk_grey(pixels: Pixels) -> Image:
    """Always a new array, because cameras reuse their buffers."""
    cv2, (height, width) = _opencv(), pixels.shape[:2]
    factor = min(1.0, WORKING_SIDE / max(height, width))
    size = max(1, round(factor * width)), max(1, round(factor * height))
    # Green stands for brightness in either order of the channels. Averaging every pixel would take too long.
    twice = (
        pixels
        if factor > 0.5
        else cv2.resize(pixels, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST)
    )
    green = cv2.extractChannel(twice, int(pixels.shape[2] > 1))
    return as_8_bit(cv2.resize(green, size, interpolation=cv2.INTER_AREA), pixels)


def _background(grey: Image, boxes: Floats) -> Image:
    mask = np.ones_like(grey)
    widened = boxes[np.isfinite(boxes).all(axis=1)] + (-2, -2, 3, 3)  # an object's outline has corners too
    for left, top, right, bottom in widened.clip(0, WORKING_SIDE).astype(int):
        mask[top:bottom, left:right] = 0
    return mask
