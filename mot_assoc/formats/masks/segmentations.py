"""COCO's segmentations: run lengths, compressed or not, and polygons.

pycocotools trusts its input, and hangs or crashes on bad run lengths. So it sees only checked polygons.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.compiling.kernel import kernel
from mot_assoc.errors import InputError, require
from mot_assoc.formats.table import Column
from mot_assoc.metrics.masks import Edges, Masks

LONGEST_SIDE = 46_340  # so that a pixel's number fits 31 bits
_MOST_PIXELS = LONGEST_SIDE**2
_FORMS = "a mask must be polygons, or run lengths (counts) with the image's height and width (size)"
_ZERO, _MORE, _SIGN, _BITS = ord("0"), 32, 16, 5

Blame = Callable[[int, str], InputError]  # the error for a row and a cause


def as_column(segmentations: Iterable[Any]) -> Column:
    """With None for a row that has no mask."""
    return np.fromiter((each or None for each in segmentations), object)


def are_masks(segmentations: Column) -> Bools:
    return np.array([isinstance(each, dict | list) for each in segmentations], bool)


def image_size_of(segmentations: Iterable[Any]) -> tuple[int, int]:
    """The width and height that the first run lengths give, or else those that hold every polygon."""
    corner = np.ones(2)
    for each in segmentations:
        with suppress(ValueError, TypeError, KeyError, OverflowError):  # `decoded` names the row
            if isinstance(each, dict):
                return _size(*each["size"])[::-1]
            corner = np.vstack([corner, *_polygons(each)]).max(axis=0)
    return int(corner[0]) + 1, int(corner[1]) + 1


def decoded(segmentations: Column, blame: Blame, image_size: tuple[int, int] | None = None) -> Masks:
    """A row without a mask gets an empty one. Polygons are drawn at `image_size`."""
    width, height = image_size or image_size_of(segmentations)
    sizes: list[int] = []
    texts, plain = [], {}
    for row, each in enumerate(segmentations):
        try:
            rle = each if isinstance(each, dict) else _drawn(each, height, width)
            sizes += _size(*rle["size"])
            counts = rle["counts"].encode() if isinstance(rle["counts"], str) else rle["counts"]
            texts.append(counts if isinstance(counts, bytes) else b"")
            if not isinstance(counts, bytes):
                plain[row] = _edges(counts)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise blame(row, str(error) if isinstance(error, InputError) else _FORMS) from None
    room = np.array([0, *map(len, texts)])
    text_starts = room.cumsum()
    room[1:][list(plain)] = list(map(len, plain.values()))
    starts = room.cumsum()
    edges, ends = np.empty(starts[-1] + 1, np.int32), starts[:-1].copy()
    letters = np.frombuffer(bytearray().join(texts), np.uint8)
    _decompress(letters, text_starts, edges, ends)
    for row, own in plain.items():
        edges[starts[row] : starts[row + 1]], ends[row] = own, starts[row + 1]
    shapes, n_runs = np.array(sizes, np.int64).reshape(-1, 2), ends - starts[:-1]
    is_whole = (n_runs > 0) & (edges[ends - 1] == shapes.prod(axis=1))
    if not is_whole.all():
        row = int(is_whole.argmin())
        raise blame(row, "the run lengths are not those of a mask {} high and {} wide".format(*shapes[row]))
    return Masks.of(edges, np.column_stack([starts[:-1], ends - n_runs % 2]), shapes)


def extents(masks: Masks) -> Floats:
    """Rows of left, top, width and height."""
    return np.hstack([masks.boxes[:, :2], masks.boxes[:, 2:] - masks.boxes[:, :2]])


@lru_cache
def _size(height: Any, width: Any) -> tuple[int, int]:
    if not (0 < height <= LONGEST_SIDE and 0 < width <= LONGEST_SIDE) or height % 1 or width % 1:
        raise InputError(f"a mask's height and width must be 1 to {LONGEST_SIDE:,}; got {height} and {width}")
    return int(height), int(width)


def _edges(counts: Any) -> Ints:
    lengths = np.array(counts, float)
    if lengths.ndim != 1 or not ((lengths >= 0) & (lengths == np.rint(lengths))).all():
        raise InputError("run lengths must be whole numbers, and not negative")
    return np.cumsum(lengths).clip(max=_MOST_PIXELS + 1).astype(np.int64)


def _polygons(segmentation: Any) -> list[Floats]:
    polygons = [np.array(each, float).reshape(-1, 2) for each in segmentation or ()]
    if not all((np.abs(each) < LONGEST_SIDE).all() for each in polygons):
        raise InputError(f"a polygon's corners must be numbers under {LONGEST_SIDE:,}")
    return [each for each in polygons if len(each) > 2]


def _drawn(segmentation: Any, height: int, width: int) -> Any:
    if not (polygons := [each.ravel().tolist() for each in _polygons(segmentation)]):
        return {"size": (height, width), "counts": [height * width]}
    coco = require("pycocotools.mask", "pycocotools")
    return coco.merge(coco.frPyObjects(polygons, *_size(height, width)))


@kernel
def _decompress(letters: NDArray[np.uint8], starts: Ints, edges: Edges, ends: Ints) -> None:
    """Write where each run ends, from `ends[row]` on, and move that along. A bad text leaves it as it is.

    A letter holds five bits of a signed number, lowest first. From the fourth on, a number is the change
    from the run before the last.
    """
    for row in range(len(ends)):
        count = edge = value = shift = last = before_last = 0
        for place in range(starts[row], starts[row + 1]):
            code: Any = np.int64(letters[place]) - _ZERO
            if not 0 <= code < 2 * _MORE or shift > 32:
                count = 0
                break
            value |= (code & (_MORE - 1)) << shift
            shift += _BITS
            if code < _MORE:
                length = value - (1 << shift) * (code >= _SIGN) + before_last * (count > 2)
                edge += length
                if length < 0 or edge > _MOST_PIXELS:
                    count = 0
                    break
                edges[ends[row] + count] = edge
                count, value, shift, last, before_last = count + 1, 0, 0, length, last
        ends[row] += count * (shift == 0)
