"""`Tracker`: boxes in, ids out, one frame at a time."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints, Records, as_floats, as_rows, as_vector
from mot_assoc.assignment.padding import MAX_PADDED_SIZE
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike
from mot_assoc.lifecycle.classes import ClassRules
from mot_assoc.lifecycle.clock import as_seconds
from mot_assoc.lifecycle.storage import FORMAT_VERSION, load_state, save_state
from mot_assoc.tracking.live import predict_frame, update_frame
from mot_assoc.tracking.migration import current_records
from mot_assoc.tracking.records import N_NOTES, NO_LABELS, NO_MATRIX, NO_VECTOR, TRACK
from mot_assoc.tracking.result import ShapeTracks, Tracks
from mot_assoc.tracking.scene import SCENE, new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES, Shape

LONG_STEP, LONG_STEP_OF_DATES = 150, 100_000  # frame periods
RECENT_DATES = (1e9, 4e9)  # seconds since 1970
_TRACK_BYTES, _INT = np.dtype((np.void, TRACK.itemsize)), np.dtype(np.int64)


class Tracker:
    """Follows boxes (x1, y1, x2, y2), or another `shape`. Keywords are the fields of `Settings`."""

    def __init__(
        self,
        frame_rate: float = 30.0,
        *,
        image_size: tuple[float, float] | None = None,
        metric: str = "iou",
        solver: str = "auto",
        **settings: Any,
    ) -> None:
        self._settings = Settings.from_dict(
            {"frame_rate": frame_rate, "image_size": image_size, "metric": metric, "solver": solver}
            | settings
        )
        self._period = 1.0 / self._settings.frame_rate
        self._classes = ClassRules(self._settings.class_matching, self._settings.class_groups)
        self._shape = SHAPES.get(self._settings.shape)
        self.reset()

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """A new tracker with these `Settings`."""
        return cls(**settings.as_dict())

    @property
    def settings(self) -> Settings:
        return self._settings

    def reset(self) -> None:
        """Forget all tracks and all that was learned about the scene. Ids start at 1 again."""
        self._scene = new_scene(self._settings)
        self._tracks = np.empty(0, TRACK)
        self._gallery, self._forms = NO_MATRIX, np.empty((0, N_NOTES))
        self._time: float | None = None
        self._long_steps = 0  # -1 once a step has been of an ordinary length

    def update(
        self,
        boxes: ArrayLike,
        scores: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        *,
        timestamp: Any = None,
        embeddings: ArrayLike | None = None,
        camera_motion: ArrayLike | None = None,
        pair_costs: ArrayLike | None = None,
    ) -> Tracks:
        """Take in one frame's detections. If this raises, the tracker is unchanged.

        Args:
            boxes: N x 4, or as the setting `shape` says.
            scores: N numbers on any scale, higher for better detections.
            classes: N integers. -1 or NaN is unknown, and fits any track.
            timestamp: Seconds, a duration or a date. By default, one frame after the previous update.
            embeddings: N x D appearance vectors, normalised or not. A row of zeros means none. D is fixed
                until `reset`.
            camera_motion: A 2 x 3 or 3 x 3 affine transform from the previous update's image to this one.
            pair_costs: Your own costs, in place of the tracker's: a row for each of `all_tracks` in the
                latest result or prediction, and a column for each box. As many pairs as possible are
                taken, so forbid the unlikely ones with `inf`. Strict classes still apply.
        """
        boxes, forms = (
            (as_rows(boxes, "boxes", 4), None) if self._shape is None else self._formed(self._shape, boxes)
        )
        count = len(boxes)
        time = self._checked_time(timestamp)
        long_steps = self._long_steps if self._long_steps < 0 else self._count_long_steps(time)
        size = len(self._tracks) + count
        # Only so large a step can be refused halfway, and then the scene must be as it was.
        scene = self._scene if size <= MAX_PADDED_SIZE else self._scene.copy()
        buffer, indices, reported = _outputs(size, count)
        gallery, vectors = self._gallery, NO_MATRIX
        if embeddings is not None or gallery is not NO_MATRIX:
            vectors = NO_MATRIX if embeddings is None else self._checked_embeddings(embeddings, count)
            width = max(gallery.shape[1], vectors.shape[1])
            gallery = np.zeros((size, width)) if width else NO_MATRIX
        n_tracks, n_reported = update_frame(
            scene,
            self._tracks,
            self._gallery,
            time,
            boxes,
            NO_VECTOR if scores is None else as_vector(scores, "scores", count),
            NO_LABELS if classes is None else self._classes.labels_and_groups(classes, count),
            vectors,
            NO_MATRIX if camera_motion is None else checked_affine(camera_motion),
            NO_MATRIX if pair_costs is None else self._checked_pair_costs(pair_costs, boxes),
            buffer,
            gallery,
            indices,
            reported,
            forms,
        )
        self._scene, self._tracks, self._gallery = scene, buffer[:n_tracks], gallery
        self._time, self._long_steps = time, long_steps
        tracks = Tracks(self._tracks, indices, count, reported[:n_reported], time)
        if self._shape is None or forms is None:
            return tracks
        self._forms = forms[:n_tracks]
        return ShapeTracks(tracks, self._shape, forms, scene[0])

    def predict(self, timestamp: Any = None) -> Tracks:
        """Where the reported tracks will be, by default at the next frame. It changes nothing."""
        time = self._checked_time(timestamp)
        buffer, indices, reported = _outputs(len(self._tracks), 0)
        forms = self._forms.copy() if self._shape else None
        n_tracks, n_reported = predict_frame(
            self._scene, self._tracks, time, buffer, indices, reported, forms
        )
        tracks = Tracks(buffer[:n_tracks], indices, 0, reported[:n_reported], time)
        return (
            ShapeTracks(tracks, self._shape, forms, self._scene[0])
            if self._shape and forms is not None
            else tracks
        )

    def warmup(self) -> Self:
        """Compile, or load, all code now, so that no live frame waits for it. It changes nothing."""
        scratch = Tracker(shape=self._settings.shape)
        scratch.update(self._shape.example if self._shape else [[0, 0, 1, 1]], [1], [0]).all_tracks  # noqa: B018
        scratch.predict()
        return self

    def save(self, path: PathLike) -> None:
        """Write the whole state, up to 8 GiB, to one `.npz` file that holds no code."""
        save_state(path, "Tracker", self.__getstate__())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a saved tracker. A damaged, foreign or newer file raises `InputError`."""
        state, tracker = load_state(path, "Tracker"), cls.__new__(cls)
        try:
            tracker.__setstate__(state)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged, or from another version of mot-assoc: {error}") from None
        return tracker

    def __getstate__(self) -> dict[str, Any]:
        return {
            "settings": self._settings.as_dict(),
            "version": FORMAT_VERSION,
            "time": self._time,
            "long_steps": self._long_steps,
            "scene": self._scene,
            "tracks": self._tracks,
            "gallery": self._gallery,
            "forms": self._forms,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_format_1 = state.get("version", 1) == 1
        Tracker.__init__(self, **state["settings"] | ({"score_scale": "rank"} if is_format_1 else {}))
        scene, tracks, gallery = state["scene"], state["tracks"], as_floats(state["gallery"], "gallery")
        if is_format_1:
            scene, tracks = self._scene, current_records(scene, tracks, self._scene)
        shapes_fit = scene.shape == (1,) and tracks.ndim == 1 and gallery.ndim == 2
        if not (shapes_fit and (scene.dtype, tracks.dtype) == (SCENE, TRACK)):
            raise InputError("its arrays have the wrong layout")
        if np.any(tracks["embedding"] >= (len(gallery) if gallery.size else 0)):
            raise InputError("a track's embedding is missing")
        if scene["rules"]["shape"] != self._scene["rules"]["shape"]:
            raise InputError("its shape is not that of its settings")
        if self._shape:
            self._forms = as_floats(state["forms"], "forms")
            width = self._shape.rows_of(self._forms).shape[1]
            if self._forms.shape != (len(tracks), self._shape.form_width(width)) or not (
                width in self._shape.widths or width == len(tracks) == 0
            ):
                raise InputError("its shapes do not fit its tracks")
        self._scene, self._tracks, self._gallery = scene.astype(SCENE), tracks.astype(TRACK), gallery
        self._time = None if state["time"] is None else float(state["time"])
        self._long_steps = int(state.get("long_steps", -1))

    def _formed(self, shape: Shape, values: ArrayLike) -> tuple[Floats, Floats]:
        """The boxes that stand in for the detections, and the tracks' forms with the detections below."""
        rows, count, width = shape.flat(values), len(self._tracks), shape.rows_of(self._forms).shape[1]
        if width and len(rows) and rows.shape[1] != width:
            raise InputError(
                f"the detections must keep the shape that they first had; got {np.shape(values)}"
            )
        forms = np.empty((count + len(rows), shape.form_width(width or rows.shape[1] * (len(rows) > 0))))
        forms[:count, : self._forms.shape[1]] = self._forms
        if len(rows):
            forms[count:, : rows.shape[1]] = rows
        return shape.stand_ins(rows), forms

    def _checked_time(self, timestamp: Any) -> float:
        if timestamp is None:
            return 0.0 if self._time is None else self._time + self._period
        time = as_seconds(timestamp, self._time is None)
        if self._time is not None and time < self._time:
            raise InputError(f"time runs backwards: timestamp {time} is before {self._time}")
        return time

    def _count_long_steps(self, time: float) -> int:
        """One long step is a pause. If there is no other kind, the timestamps are not seconds."""
        if self._time is None or time == self._time:
            return self._long_steps
        is_date = RECENT_DATES[0] < time < RECENT_DATES[1]  # then only microseconds or less could pass for it
        if time - self._time < (LONG_STEP_OF_DATES if is_date else LONG_STEP) * self._period:
            return -1
        if self._long_steps > 0:
            raise InputError(
                f"timestamps must be seconds, but these are {time - self._time:g} apart at a frame_rate of "
                f"{self._settings.frame_rate:g}. Convert milliseconds or the like, or set frame_rate"
            )
        return 1

    def _checked_embeddings(self, embeddings: ArrayLike, count: int) -> Floats:
        vectors, width = as_floats(embeddings, "embeddings"), self._gallery.shape[1]
        if count == 0 and vectors.size == 0:
            return NO_MATRIX
        if vectors.ndim != 2 or vectors.shape != (count, width or max(vectors.shape[1], 1)):
            raise InputError(f"embeddings must have shape ({count}, {width or 'D'}); got {vectors.shape}")
        return vectors

    def _checked_pair_costs(self, pair_costs: ArrayLike, boxes: Floats) -> Floats:
        costs, shape = (
            as_floats(pair_costs, "pair_costs"),
            (len(self.predict(self._time).all_tracks), len(boxes)),
        )
        if costs.size == 0 and 0 in shape:
            return NO_MATRIX
        if costs.shape != shape:
            raise InputError(f"pair_costs must have shape {shape}, all_tracks by boxes; got {costs.shape}")
        usable = np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        invalid = np.argwhere(~(costs > -np.inf) & usable)
        if len(invalid):
            raise InputError(f"pair_costs is NaN or -inf at row {invalid[0, 0]}, column {invalid[0, 1]}")
        return costs


def _outputs(n_tracks: int, n_detections: int) -> tuple[Records, Ints, Floats]:
    """Space for tracks, their indices and their boxes. NumPy is ten times faster at bytes than at records."""
    buffer: Records = np.ndarray(n_tracks, TRACK, np.empty(n_tracks, _TRACK_BYTES))
    return buffer, np.empty(2 * n_tracks + n_detections, _INT), np.empty((n_tracks, 4))


def checked_affine(transform: ArrayLike) -> Floats:
    """A 2 x 3 matrix, from one, or from a 3 x 3 matrix that ends in 0, 0, 1."""
    matrix = as_floats(transform, "camera_motion")
    if matrix.shape == (3, 3) and np.allclose(matrix[2], (0, 0, 1)):
        matrix = matrix[:2]
    if matrix.shape != (2, 3):
        raise InputError(f"camera_motion must be an affine transform of shape (2, 3); got {matrix.shape}")
    (xx, xy, dx), (yx, yy, dy) = matrix.tolist()
    if not (1e-6 < abs(xx * yy - xy * yx) < 1e6 and abs(dx) + abs(dy) < 1e30):
        raise InputError(f"camera_motion must be finite and invertible; got {matrix.tolist()}")
    return matrix
