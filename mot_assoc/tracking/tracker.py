"""`Tracker`: boxes in, ids out, one frame at a time."""

import copy
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints, Records, as_floats, as_vector
from mot_assoc.assignment.padding import MAX_PADDED_SIZE
from mot_assoc.compiling.kernel import as_argument, with_fixed_types
from mot_assoc.errors import InputError, MissingExtraError
from mot_assoc.files import PathLike
from mot_assoc.lifecycle.classes import ClassRules
from mot_assoc.lifecycle.clock import as_seconds
from mot_assoc.lifecycle.pairs import Cost, Solver, checked_cost
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.lifecycle.storage import load_state, save_state
from mot_assoc.pictures.camera_motion import CameraMotionEstimator
from mot_assoc.pictures.colours import N_BINS, colour_histograms
from mot_assoc.pictures.pixels import checked_image
from mot_assoc.tracking import saving
from mot_assoc.tracking.gallery import Gallery
from mot_assoc.tracking.lifetimes import carry_over
from mot_assoc.tracking.live import continue_camera_motion, list_reported, update_frame
from mot_assoc.tracking.own_parts import OwnParts, solver_of_matrix
from mot_assoc.tracking.records import DETECTION, NO_LABELS, NO_MATRIX, NO_VECTOR, TRACK, Frame, TrackTable
from mot_assoc.tracking.result import ShapeTracks, Tracks
from mot_assoc.tracking.scene import new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.step import HALVES, Step, make_step, with_gallery

LONG_STEP, LONG_STEP_OF_DATES = 150, 100_000  # frame periods
RECENT_DATES = (1e9, 4e9)  # seconds since 1970
_TRACK_BYTES, _INT = np.dtype((np.void, TRACK.itemsize)), np.dtype(np.int64)
_update_frame = with_fixed_types(update_frame)
_NO_DETECTIONS = np.empty(0, DETECTION)


class Tracker:
    """Follows boxes (x1, y1, x2, y2), or another `shape`. Keywords are the fields of `Settings`, and `cost`.

    `cost(pairs)` returns a cost for each of the `Pairs`, in place of the tracker's own. inf forbids a pair,
    and only a cost below 0 is worth taking.
    """

    def __init__(
        self,
        frame_rate: float = Settings.frame_rate,
        *,
        image_size: tuple[float, float] | None = None,
        metric: str = "iou",
        cost: Cost | None = None,
        solver: str | Solver = "auto",
        **settings: Any,
    ) -> None:
        self._cost = checked_cost(cost)
        self._settings = Settings.from_dict(
            {"frame_rate": frame_rate, "image_size": image_size, "metric": metric, "solver": solver}
            | settings
        )
        self._period = 1.0 / self._settings.frame_rate
        self._classes = ClassRules(self._settings.class_matching, self._settings.class_groups)
        self._shape = SHAPES[self._settings.shape]
        self._is_compiled = self._settings.shape == "box" and cost is None and not callable(solver)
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
        self._states = np.empty((0, self._shape.state_width(0)))
        self._gallery: Gallery | None = None
        self._camera: CameraMotionEstimator | None = None  # if the latest update had an image
        self._time: float | None = None
        self._long_steps = 0  # -1 once a step has been of an ordinary length

    def update(
        self,
        boxes: ArrayLike,
        scores: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        *,
        timestamp: Any = None,
        image: ArrayLike | None = None,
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
            image: The frame: colour in either order, or grey; uint8 or uint16. It gives the appearance and,
                with OpenCV installed, the camera motion, unless you pass those too.
            embeddings: N x D appearance vectors, normalised or not. A row of zeros means none. D is fixed
                until `reset`.
            camera_motion: A 2 x 3 or 3 x 3 affine transform from the previous update's image to this one.
            pair_costs: Your own costs, in place of the tracker's: a row for each of `all_tracks` in the
                latest result or prediction, and a column for each box. As many pairs as possible are
                taken, so forbid the unlikely ones with `inf`. Strict classes still apply.
        """
        shapes = self._shape.flat(boxes)
        count, time = len(shapes), self._checked_time(timestamp)
        long_steps = self._long_steps if self._long_steps < 0 else self._count_long_steps(time)
        camera = None
        if image is not None:
            embeddings, camera_motion, camera = self._read_image(image, shapes, embeddings, camera_motion)
        inputs = (
            time,
            shapes,
            NO_VECTOR if scores is None else as_vector(scores, "scores", count),
            NO_LABELS if classes is None else self._classes.labels_and_groups(classes, count),
            NO_MATRIX if embeddings is None else self._checked_embeddings(embeddings, count),
            NO_MATRIX if camera_motion is None else checked_affine(camera_motion),
        )
        # Only a large step can be refused halfway, and then the scene must be as it was.
        is_plain = pair_costs is None and self._gallery is None and inputs[4] is NO_MATRIX
        if self._is_compiled and is_plain and len(self._tracks) + count <= MAX_PADDED_SIZE:
            tracks = self._run_compiled(inputs, count)
        else:
            tracks = self._run_in_stages(Frame(*inputs), boxes, pair_costs)
        self._time, self._long_steps, self._camera = time, long_steps, camera
        return tracks

    def predict(self, timestamp: Any = None) -> Tracks:
        """Where the reported tracks will be, by default at the next frame. It changes nothing."""
        time, scene = self._checked_time(timestamp), as_argument(_copied(self._scene))
        buffer = _new_tracks(len(self._tracks))
        tracks = buffer[: carry_over(scene, self._tracks, buffer, time)]
        continue_camera_motion(tracks, time - (self._time or 0.0))
        states = self._shape.stages.predict(scene, tracks, self._states, _NO_DETECTIONS, NO_MATRIX)
        return self._result(tracks, states, _NO_DETECTIONS, time)

    def warmup(self) -> Self:
        """Compile, or load, all code now, so that no live frame waits for it. It changes nothing."""
        example, shape = self._shape.example, self._settings.shape
        for cost in (lambda pairs: pairs.costs, None):  # with a cost, each stage is a kernel by itself
            scratch = Tracker(shape=shape, cost=cost)
            for _ in range(2):
                scratch.update(example, [1], [0]).all_tracks  # noqa: B018
        Tracker(shape=shape, camera="fixed").update(example, image=np.zeros((4, 4), np.uint8))
        scratch.update(example, pair_costs=np.ones((len(scratch.predict().all_tracks), 1)))
        return self

    def save(self, path: PathLike) -> None:
        """Write the whole state, up to 8 GiB, to one `.npz` file that holds no code."""
        save_state(path, "Tracker", saving.without_code(self.__getstate__()))

    @classmethod
    def load(cls, path: PathLike, *, cost: Cost | None = None, solver: Solver | None = None) -> Self:
        """Open a saved tracker, and give it any functions of your own again.

        A damaged, foreign or newer file raises `InputError`.
        """
        state, tracker = saving.with_code(load_state(path, "Tracker"), cost, solver), cls.__new__(cls)
        try:
            tracker.__setstate__(state)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged, or from another version of mot-assoc: {error}") from None
        return tracker

    def __getstate__(self) -> dict[str, Any]:
        table = TrackTable(self._tracks, self._states, NO_MATRIX)
        plain = {"cost": self._cost, "time": self._time, "long_steps": self._long_steps}
        return saving.pack(self._settings, self._scene, table, self._gallery) | plain

    def __setstate__(self, state: dict[str, Any]) -> None:
        Tracker.__init__(self, **saving.unpack_settings(state), cost=state.get("cost"))
        self._scene, (self._tracks, self._states, _), self._gallery = saving.unpack(state, self._settings)
        self._time = None if state["time"] is None else float(state["time"])
        self._long_steps = int(state.get("long_steps", -1))

    def _read_image(
        self, image: ArrayLike, shapes: Floats, embeddings: ArrayLike | None, motion: ArrayLike | None
    ) -> tuple[ArrayLike | None, ArrayLike | None, CameraMotionEstimator | None]:
        """The embeddings and the camera motion, unless they are given; and the estimator's next state."""
        pixels, camera = checked_image(image), None
        boxes = self._shape.bounds(shapes) if len(shapes) else np.empty((0, 4))
        has_own = embeddings is not None or (self._gallery is not None and self._gallery.width != N_BINS)
        if self._shape.has_size and self._settings.appearance != "off" and not has_own:
            embeddings = colour_histograms(pixels, boxes)
        if motion is None and self._settings.camera != "fixed":
            try:
                camera = copy.copy(self._camera) or CameraMotionEstimator()  # a refused frame changes nothing
                motion = camera.update(pixels, boxes)
            except (InputError, MissingExtraError) as error:  # the detections show the camera's motion too
                warnings.warn(f"the image gives no camera motion: {error}", stacklevel=3)
                camera = None
        return embeddings, motion, camera

    def _run_compiled(self, inputs: tuple[float, Floats, Floats, Ints, Floats, Floats], count: int) -> Tracks:
        """`inputs` are the fields of a `Frame`, with `count` detections."""
        size = len(self._tracks) + count
        buffer, indices, boxes = _new_tracks(size), np.empty(2 * size + count, _INT), np.empty((size, 4))
        time, shapes, scores, classes, _, motion = inputs
        n_tracks, n_reported = _update_frame(
            self._scene, self._tracks, time, shapes, scores, classes, motion, buffer, indices, boxes
        )
        self._tracks = buffer[:n_tracks]
        return Tracks(self._tracks, indices, count, boxes[:n_reported], time)

    def _run_in_stages(self, frame: Frame, inputs: ArrayLike, pair_costs: ArrayLike | None) -> Tracks:
        """The same step, from Python. It works on a copy of the scene, since any stage may raise."""
        frame, states = self._of_one_width(frame, inputs) if self._shape.copies else (frame, self._states)
        step, scene = self._step_for(frame, inputs, pair_costs), _copied(self._scene)
        buffer = _new_tracks(len(self._tracks) + len(frame.shapes))
        gallery = self._gallery or (Gallery(frame.embeddings.shape[1]) if frame.embeddings.size else None)
        step = with_gallery(step, gallery) if gallery else step
        table, detections = step(
            as_argument(scene), TrackTable(self._tracks, states, NO_MATRIX), buffer, frame
        )
        self._scene, (self._tracks, self._states, _), self._gallery = scene, table, gallery
        return self._result(table.records, table.states, detections, frame.time)

    def _step_for(self, frame: Frame, inputs: ArrayLike, pair_costs: ArrayLike | None) -> Step:
        solver, halves = self._settings.solver, HALVES[self._settings.shape]
        if pair_costs is not None:
            if self._cost or callable(solver):
                raise InputError("pair_costs cannot be combined with a cost or a solver of your own")
            costs = self._checked_pair_costs(pair_costs, frame.shapes)
            is_strict = self._settings.class_matching == "strict"
            return make_step(*halves, solve=solver_of_matrix(costs, solver, is_strict))
        if self._cost is None and not callable(solver):
            return make_step(*halves)

        def show(tracks: Records, states: Floats) -> Tracks:
            return self._result(_copied(tracks), states.copy(), _NO_DETECTIONS, frame.time, of_all=True)

        own = OwnParts(self._cost, solver, frame, as_floats(inputs, "the detections").copy(), show)
        return make_step(*halves, own.cost, own.solve)

    def _result(
        self, records: Records, states: Floats, detections: Records, time: float, of_all: bool = False
    ) -> Tracks:
        indices, boxes = np.empty(2 * len(records) + len(detections), _INT), np.empty((len(records), 4))
        count = list_reported(records, detections, indices, boxes, of_all)
        tracks, shape = Tracks(records, indices, len(detections), boxes[:count], time), self._settings.shape
        return tracks if shape == "box" else ShapeTracks(tracks, shape, states, self._scene[0])

    def _of_one_width(self, frame: Frame, inputs: ArrayLike) -> tuple[Frame, Floats]:
        """The frame and the states, with as many columns as the first detections had."""
        known, (count, width) = self._shape.rows_of(self._states).shape[1], frame.shapes.shape
        if known == 0:
            return frame, np.empty((0, self._shape.state_width(width))) if count else self._states
        if count and width != known:
            raise InputError(
                f"the detections must keep the shape that they first had; got {np.shape(inputs)}"
            )
        return frame._replace(shapes=frame.shapes.reshape(count, known)), self._states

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
        vectors, width = as_floats(embeddings, "embeddings"), self._gallery.width if self._gallery else 0
        if (count == 0 and vectors.size == 0) or self._settings.appearance == "off":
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
            return costs.reshape(shape)
        if costs.shape != shape:
            raise InputError(f"pair_costs must have shape {shape}, all_tracks by boxes; got {costs.shape}")
        usable = self._shape.stages.read(boxes)["reason"] == UNCONFIRMED
        invalid = np.argwhere(~(costs > -np.inf) & usable)
        if len(invalid):
            raise InputError(f"pair_costs is NaN or -inf at row {invalid[0, 0]}, column {invalid[0, 1]}")
        return costs


def _new_tracks(count: int) -> Records:
    """NumPy is ten times faster at bytes than at records."""
    return np.ndarray(count, TRACK, np.empty(count, _TRACK_BYTES))


def _copied(records: Records) -> Records:
    return np.ndarray(len(records), records.dtype, bytearray(records.tobytes()))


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
