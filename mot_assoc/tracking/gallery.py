"""What each track has looked like. It turns appearance vectors into those that the step compares."""

from functools import cache
from typing import Any, Self

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, as_floats
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.errors import InputError
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.appearance import N_VIEWS, visibility
from mot_assoc.tracking.metric import DIMENSIONS, Metric, random_projection, unit_vectors
from mot_assoc.tracking.records import NO_MATRIX

MOST_WIDTH = 256  # longer vectors are projected down to this first
RECENT_SHARE = 0.1  # by which the first view fades with each detection
VIEW_SECONDS = 1.0  # each of the other views is the mean over so long

_narrowing = cache(random_projection)


class Gallery:
    """For each track, `N_VIEWS` weighted sums of its detections' vectors. No pixels are kept."""

    def __init__(self, width: int) -> None:
        self.width, own = width, min(width, MOST_WIDTH)
        self.metric, self.views = Metric.for_width(own), np.zeros((0, N_VIEWS, own + 1))

    def read(self, embeddings: Floats) -> Floats:
        """Unit vectors that end in a weight: 1, or 0 for a row of zeros."""
        if len(embeddings) == 0:
            return np.empty((0, self.views.shape[2]))
        vectors = unit_vectors(embeddings)
        if self.width > MOST_WIDTH:
            vectors = vectors @ _narrowing(self.width, MOST_WIDTH)
        return np.column_stack([vectors, vectors.any(axis=1)])

    def projected_views(self) -> Floats:
        """A row for each track, with its views side by side."""
        views = self.metric.project(self.views.reshape(-1, self.views.shape[2]))
        return views.reshape(-1, N_VIEWS * DIMENSIONS) if len(views) else NO_MATRIX

    def remember(self, scene: Record, tracks: Records, vectors: Floats) -> None:
        """After a step: follow its `tracks`, and add the vectors of their detections."""
        views = np.empty((len(tracks), *self.views.shape[1:]))
        lessons = np.empty((len(vectors), 2, views.shape[2]))
        count = _add_views(scene, tracks, (self.views, views), vectors, lessons)
        self.views = views
        self.metric.learn(lessons[:count, 0], lessons[:count, 1, :-1])

    def as_dict(self) -> dict[str, Any]:
        metric = {f"metric_{name}": value for name, value in vars(self.metric).items()}
        return {"gallery_width": self.width, "gallery": self.views} | metric

    @classmethod
    def from_dict(cls, state: dict[str, Any], n_tracks: int) -> Self | None:
        """Formats 1 and 2 have one vector for each track, which becomes its first view."""
        views = as_floats(state.get("gallery", NO_MATRIX), "gallery")
        if "gallery_width" not in state:
            if views.shape[-1] == 0:
                return None
            gallery = cls(views.shape[1])
            gallery.views = np.zeros((n_tracks, *gallery.views.shape[1:]))
            gallery.views[: len(views), 0] = gallery.read(views[:n_tracks])
            return gallery
        gallery = cls(int(state["gallery_width"]))
        metric = {name: as_floats(state[f"metric_{name}"], name).copy() for name in vars(gallery.metric)}
        fits = all(value.size == np.size(getattr(gallery.metric, name)) for name, value in metric.items())
        if not fits or views.shape != (n_tracks, *gallery.views.shape[1:]):
            raise InputError("its appearance vectors do not fit its tracks")
        gallery.metric = Metric(metric["within"], metric["total"], metric["projection"], metric["due"].item())
        gallery.views = views.copy()
        return gallery


@in_place_kernel
def _add_views(
    scene: Record, tracks: Records, views: tuple[Floats, Floats], vectors: Floats, lessons: Floats
) -> int:
    """Fill the new `views` from the previous ones. Returns how many `lessons` there are for the metric."""
    (previous, new), count, period = views, 0, VIEW_SECONDS / scene.rules.time_scale
    for index in range(len(tracks)):
        track, own = tracks[index], new[index]
        for view in range(N_VIEWS):
            for axis in range(own.shape[1]):
                own[view, axis] = previous[track.previous, view, axis] if track.has_embedding else 0.0
        if track.detection < 0 or len(vectors) == 0 or vectors[track.detection, -1] == 0.0:
            continue
        vector, weight = vectors[track.detection], visibility(track) ** 2
        if track.has_embedding and track.life.id != NO_ID:
            _write_lesson(own, vector, weight, lessons[count])
            count += 1
        # A view is full after its time in clear sight, so a spell behind others wipes out none.
        before, track.time_in_sight = (
            track.time_in_sight,
            track.time_in_sight + weight * min(scene.clock.dt, period),
        )
        view = 1 + int(track.time_in_sight / period) % (N_VIEWS - 1)
        is_begun = int(track.time_in_sight / period) > int(before / period)
        for axis in range(len(vector)):
            own[0, axis] = (1.0 - RECENT_SHARE * weight) * own[0, axis] + weight * vector[axis]
            own[view, axis] = (0.0 if is_begun else own[view, axis]) + weight * vector[axis]
        track.has_embedding = True
    return count


@in_place_kernel
def _write_lesson(views: Floats, vector: Floats, weight: float, lesson: Floats) -> None:
    """The vector, and its difference from the mean of all its track's views."""
    for axis in range(len(vector)):
        total = count = 0.0
        for view in range(N_VIEWS):
            total, count = total + views[view, axis], count + views[view, -1]
        lesson[0, axis] = weight**0.5 * vector[axis]
        lesson[1, axis] = weight**0.5 * (vector[axis] - total / count)
