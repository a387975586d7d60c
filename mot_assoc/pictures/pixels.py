"""Pictures as callers give them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mot_assoc.arrays import as_array
from mot_assoc.errors import InputError

type Pixels = NDArray[Any]  # height x width x 1, 3 or 4 channels; uint8 or uint16

BRIGHTEST_SHARE = 0.001  # of a 16-bit picture's pixels, which may be lost in white or in black


def checked_image(image: ArrayLike) -> Pixels:
    pixels = as_array(image, "image")
    is_picture = pixels.ndim >= 2 and pixels.size > 0 and pixels.shape[2:] in ((), (1,), (3,), (4,))
    if pixels.dtype not in (np.uint8, np.uint16) or not is_picture:
        raise InputError(
            f"image must be uint8 or uint16, height by width, with 1, 3 or 4 channels; "
            f"got {pixels.dtype} of shape {pixels.shape}"
        )
    return pixels if pixels.ndim == 3 else pixels[..., None]


def as_8_bit(part: Pixels, whole: Pixels) -> Pixels:
    """Some pixels of a picture. Cameras fill any part of 16 bits, so the picture's own range is used."""
    if whole.dtype == np.uint8:
        return part
    step = max(whole.shape[:2]) // 100 + 1
    black, white = np.quantile(whole[::step, ::step, :3], (BRIGHTEST_SHARE, 1 - BRIGHTEST_SHARE))
    return np.asarray(((part - black) * (255 / max(white - black, 1))).clip(0, 255), np.uint8)
