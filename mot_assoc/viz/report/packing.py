"""Columns of whole numbers as compressed text. `script/unpack.js` undoes it."""

import base64
import zlib

import numpy as np
from numpy.typing import ArrayLike


class Blobs:
    """Each distinct column is stored once: trackers share their truth, and MOT17's sequences do too."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._places: dict[bytes, int] = {}

    def add(self, values: ArrayLike, lag: int = 1) -> list[int]:
        """Its place and lag. Each value is kept as its change, mostly small, from `lag` values before."""
        column = np.ravel(values).astype(np.int32)
        changes = np.concatenate([column[:lag], column[lag:] - column[:-lag]])
        folded = ((changes << 1) ^ (changes >> 31)).astype("<i4")  # the sign goes to the lowest bit
        content = folded.view(np.uint8).reshape(-1, 4).T.tobytes()  # all first bytes, then all second, ...
        if content not in self._places:
            self._places[content] = len(self.texts)
            self.texts.append(base64.b64encode(zlib.compress(content, 4)).decode())
        return [self._places[content], lag]
