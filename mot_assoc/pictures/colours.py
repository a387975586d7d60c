"""How a box looks: a histogram of colours for each of its horizontal stripes."""

import numpy as np
from numpy.typing import NDArray

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.pictures.pixels import Pixels, as_8_bit

ROWS, COLUMNS = 32, 12  # of the pixels that are looked at, whatever the size of the box
STRIPES, LEVELS, TINTS = 4, 7, 3  # bins of brightness, and along each of the two axes of colour
N_BINS = STRIPES * LEVELS * TINTS * TINTS
FULL_TINT, DARK = 0.15, 30.0  # a difference of channels as a share of brightness; and the noise in that

_DOWN, _ACROSS = (np.arange(ROWS) + 0.5) / ROWS, (np.arange(COLUMNS) + 0.5) / COLUMNS
_WEIGHTS = np.outer(np.sin(np.pi * _DOWN) ** 0.25, np.sin(np.pi * _ACROSS) ** 2)  # corners are background


def colour_histograms(pixels: Pixels, boxes: Floats) -> Floats:
    """The square roots of the counts, a row for each box. One that is outside the picture gets zeros."""
    (height, width), corners = (
        pixels.shape[:2],
        np.where((np.abs(boxes) < 1e9).all(axis=1, keepdims=True), boxes, -1)[..., None],
    )
    x = corners[:, 0] + _ACROSS * (corners[:, 2] - corners[:, 0])
    y = corners[:, 1] + _DOWN * (corners[:, 3] - corners[:, 1])
    weights = _WEIGHTS * ((y >= 0) & (y < height))[:, :, None] * ((x >= 0) & (x < width))[:, None]
    rows, columns = y.clip(0, height - 1).astype(np.intp), x.clip(0, width - 1).astype(np.intp)
    samples = as_8_bit(pixels[rows[:, :, None], columns[:, None]], pixels)
    channels = np.ascontiguousarray(samples.take((0, 1, 2), axis=3, mode="clip"))  # grey counts three times
    return np.sqrt(_counted(channels, weights)).reshape(len(boxes), N_BINS)


@kernel
def _counted(samples: NDArray[np.uint8], weights: Floats) -> Floats:
    counts = np.zeros((len(samples) * STRIPES, LEVELS, TINTS, TINTS), np.float64)
    for box in range(len(samples)):
        for row in range(ROWS):
            stripe = box * STRIPES + row * STRIPES // ROWS
            for column in range(COLUMNS):
                first, green = 1.0 * samples[box, row, column, 0], 1.0 * samples[box, row, column, 1]
                last = 1.0 * samples[box, row, column, 2]
                # Swapping red and blue only mirrors one axis, so the order of the channels does not matter.
                brightness = (first + green + last) / 3.0
                scale = 0.5 / (FULL_TINT * (brightness + DARK))
                warmth, greenness = 0.5 * (first - last) * scale, (green - 0.5 * (first + last)) * scale
                place = ((brightness / 255.0) ** 0.5, 0.5 + warmth, 0.5 + greenness)
                _count(counts, stripe, place, weights[box, row, column])
    return counts


@in_place_kernel
def _count(counts: Floats, stripe: int, place: tuple[float, float, float], weight: float) -> None:
    """Share a pixel among the eight bins around its place, which is from 0 to 1 along each axis."""
    (level, a), (warmth, b), (green, c) = _bin(place[0], LEVELS), _bin(place[1], TINTS), _bin(place[2], TINTS)
    for i in range(2):
        for j in range(2):
            share = weight * (a if i else 1.0 - a) * (b if j else 1.0 - b)
            counts[stripe, level + i, warmth + j, green] += share * (1.0 - c)
            counts[stripe, level + i, warmth + j, green + 1] += share * c


@kernel
def _bin(place: float, n_bins: int) -> tuple[int, float]:
    """The bin below a place, and the share that goes to the next."""
    position = min(max(place, 0.0), 1.0) * (n_bins - 1)
    below = min(int(position), n_bins - 2)
    return below, position - below
