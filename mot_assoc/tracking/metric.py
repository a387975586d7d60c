"""Which differences between appearance vectors tell objects apart, learned from the scene's own tracks.

This is linear discriminant analysis. Directions along which one track's vectors vary count for little, and
only those are kept along which all vectors vary most against that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mot_assoc.arrays import Floats

DIMENSIONS = 32
SHRINKAGE = 0.1  # of the mean variance within tracks, added in every direction
OUTLIER = 5.0  # a squared difference, over the usual one, that is left out
FIRST_FIT, LONGEST_WAIT = 8.0, 4000.0  # detections. The wait between fits doubles from the one to the other
KEPT = 0.8  # of the sums, after each of the longest waits
LIKENESS = 1.5  # what all vectors share, in standard deviations within tracks


@dataclass
class Metric:
    """Vectors end in their weight, so that a weighted sum of them is projected as their mean would be."""

    within: Floats  # the sum of the outer products of differences from a track's own mean
    total: Floats  # and of the vectors themselves
    projection: Floats
    due: float = FIRST_FIT  # the weight in `total` at which it is fitted again

    @classmethod
    def for_width(cls, width: int) -> Self:
        """Until it is fitted, it keeps cosine similarities roughly as they are."""
        projection = np.zeros((width + 1, DIMENSIONS))
        projection[:width, : min(width, DIMENSIONS)] = random_projection(width, DIMENSIONS)
        return cls(np.zeros((width, width)), np.zeros((width + 1, width + 1)), projection)

    def project(self, vectors: Floats) -> Floats:
        """Unit vectors, or zeros for those without weight."""
        return unit_vectors(vectors @ self.projection)

    def learn(self, vectors: Floats, differences: Floats) -> None:
        """Both are scaled by the square roots of their weights."""
        # A track that has changed its object must not teach that the two look alike.
        squares, usual = (differences**2).sum(axis=1), np.trace(self.within) / max(self.total[-1, -1], 1.0)
        is_usual = (squares < OUTLIER * usual) | (self.total[-1, -1] < FIRST_FIT) | (usual == 0)
        self.within += (differences.T * is_usual) @ differences
        self.total += vectors.T @ vectors
        if (count := self.total[-1, -1]) < self.due:
            return
        self._fit()
        kept = KEPT if count > LONGEST_WAIT else 1.0
        self.within *= kept
        self.total *= kept
        self.due = kept * count + min(count, LONGEST_WAIT)

    def _fit(self) -> None:
        count, width = self.total[-1, -1], len(self.within)
        mean, within = self.total[-1, :-1] / count, self.within / count
        total = self.total[:-1, :-1] / count - np.outer(mean, mean)
        # Few detections show few directions. And vectors may be free of noise.
        added = (SHRINKAGE + width / count) * np.trace(within) / width + 1e-4 / width
        whitening = np.linalg.inv(np.linalg.cholesky(within + added * np.eye(width))).T
        directions = whitening @ np.linalg.eigh(whitening.T @ total @ whitening)[1][:, 1 - DIMENSIONS :]
        self.projection = np.zeros((width + 1, DIMENSIONS))
        self.projection[:, : directions.shape[1]] = np.vstack([directions, -mean @ directions])
        # Around the mean, a lone object's vectors would point anywhere.
        self.projection[-1, -1] = LIKENESS * np.sqrt(directions.shape[1])


def random_projection(width: int, most: int) -> Floats:
    """To at most so many columns. It is always the same, and keeps angles roughly as they are."""
    if width <= most:
        return np.eye(width)
    return np.random.RandomState(0).normal(0, most**-0.5, (width, most))  # its stream is frozen


def unit_vectors(vectors: Floats) -> Floats:
    """Along the last axis. Zeros stay, and what is not finite becomes NaN."""
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
        return np.asarray(vectors / (lengths + 0 * lengths + 1e-300))
