"""A motion model for each class of object, side by side in one set of arrays."""

from collections.abc import Iterator, Mapping

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.motion.mixtures import WEIGHT
from mot_assoc.motion.models import VAGUE, Estimates, Motion


class MotionByClass(Motion):
    """Shorter states are padded with zeros. The first of a track's extras is the number of its model."""

    def __init__(self, by_class: Mapping[int, Motion], others: Motion, dims: int) -> None:
        self.labels, self.models, self._dims = tuple(by_class), (others, *by_class.values()), dims
        self._blanks = [model.start(np.empty((0, dims)), np.eye(dims)) for model in self.models]
        self._size = max(blank.means.shape[1] for blank in self._blanks)
        self._n_extras = [int(np.prod(blank.extras.shape[1:])) for blank in self._blanks]
        self._memory_ends = np.cumsum([len(model.first_memory()) for model in self.models])

    def first_memory(self) -> Floats:
        return np.concatenate([model.first_memory() for model in self.models])

    def start(self, positions: Floats, covariance: Floats) -> Estimates:
        labels = np.full(len(positions), -1)
        return self.start_in_scene(positions, covariance, self.first_memory(), labels)

    def start_in_scene(
        self, positions: Floats, covariance: Floats, memory: Floats, labels: Ints
    ) -> Estimates:
        estimates, memories = self._zeros(len(positions)), np.split(memory, self._memory_ends)
        for kind, model, rows in self._groups(self._kinds(labels)):
            part = model.start_in_scene(positions[rows], covariance, memories[kind], labels[rows])
            self._put(estimates, kind, rows, part)
        return estimates

    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        predicted = self._zeros(len(estimates.means))
        for kind, model, rows in self._groups(estimates.extras[:, 0]):
            self._put(predicted, kind, rows, model.predict(self._take(estimates, kind, rows), dt, dims))
        return predicted

    def update(
        self, estimates: Estimates, rows: Ints, residuals: Floats, jacobians: Floats, noises: Floats
    ) -> None:
        for kind, model, pairs in self._groups(estimates.extras[rows, 0]):
            part = self._take(estimates, kind, rows[pairs])
            model.update(part, np.arange(len(pairs)), residuals[pairs], jacobians[pairs], noises[pairs])
            self._put(estimates, kind, rows[pairs], part)

    def inflate(self, estimates: Estimates, factors: Floats) -> None:
        for kind, model, rows in self._groups(estimates.extras[:, 0]):
            part = self._take(estimates, kind, rows)
            model.inflate(part, factors[rows])
            self._put(estimates, kind, rows, part)

    def modes(self, estimates: Estimates, dims: int) -> Floats:
        """A track with fewer modes than others repeats its own, each with a part of the weight."""
        parts = [
            (rows, model.modes(self._take(estimates, kind, rows), dims))
            for kind, model, rows in self._groups(estimates.extras[:, 0])
        ]
        count = np.lcm.reduce([1, *(part.shape[1] for _, part in parts)])
        modes = np.empty((len(estimates.means), count, 2 * dims + 3, 2 * dims))
        for rows, part in parts:
            modes[rows] = part.repeat(count // part.shape[1], axis=1)
            modes[rows, :, 2 * dims + 1, WEIGHT] *= part.shape[1] / count
        return modes

    def merge(self, parts: Estimates, sources: Ints, weights: Floats, estimates: Estimates) -> None:
        for kind, model, chosen in self._groups(parts.extras[:, 0]):
            rows, places = np.unique(sources[chosen], return_inverse=True)
            whole = self._take(estimates, kind, rows)
            model.merge(self._take(parts, kind, chosen), places, weights[chosen], whole)
            self._put(estimates, kind, rows, whole)

    def learn(self, memory: Floats, estimates: Estimates, hits: Ints, labels: Ints) -> Floats:
        self._follow_labels(memory, estimates, labels)
        memories = np.split(memory, self._memory_ends)
        for kind, model, rows in self._groups(estimates.extras[:, 0]):
            part = self._take(estimates, kind, rows)
            memories[kind] = model.learn(memories[kind], part, hits[rows], labels[rows])
            self._put(estimates, kind, rows, part)
        return np.concatenate(memories)

    def _follow_labels(self, memory: Floats, estimates: Estimates, labels: Ints) -> None:
        """A track whose class has changed starts anew, with its position and velocity as one measurement."""
        rows = np.flatnonzero(self._kinds(labels) != estimates.extras[:, 0])
        if len(rows) == 0:
            return
        dims, size = self._dims, 2 * self._dims
        known, noises = estimates.means[rows, :size], estimates.covariances[rows, :size, :size]
        vague = VAGUE**2 * noises[:, :dims, :dims].max() * np.eye(dims)
        new = self.start_in_scene(known[:, :dims], vague, memory, labels[rows])
        same = np.tile(np.eye(size), (len(rows), 1, 1))
        self.update(new, np.arange(len(rows)), known - new.means[:, :size], same, noises + 1e-12 * same)
        for whole, part in zip(estimates, new, strict=True):
            whole[rows] = part

    def _kinds(self, labels: Ints) -> Ints:
        return np.asarray((labels[:, None] == self.labels) @ np.arange(1, len(self.models)))

    def _groups(self, kinds: Floats | Ints) -> Iterator[tuple[int, Motion, Ints]]:
        for kind, model in enumerate(self.models):
            if len(rows := (kinds == kind).nonzero()[0]):
                yield kind, model, rows

    def _zeros(self, count: int) -> Estimates:
        shapes = ((self._size,), (self._size, self._size), (1 + max(self._n_extras),))
        return Estimates(*(np.zeros((count, *shape)) for shape in shapes))

    def _take(self, estimates: Estimates, kind: int, rows: Ints) -> Estimates:
        blank = self._blanks[kind]
        size, extras = blank.means.shape[1], estimates.extras[rows, 1 : 1 + self._n_extras[kind]]
        return Estimates(
            estimates.means[rows, :size],
            estimates.covariances[rows, :size, :size],
            extras.reshape(len(rows), *blank.extras.shape[1:]),
        )

    def _put(self, estimates: Estimates, kind: int, rows: Ints, part: Estimates) -> None:
        size, n_extras = part.means.shape[1], self._n_extras[kind]
        estimates.means[rows, :size], estimates.covariances[rows, :size, :size] = part[:2]
        estimates.extras[rows, 0] = kind
        estimates.extras[rows, 1 : 1 + n_extras] = part.extras.reshape(len(rows), n_extras)
