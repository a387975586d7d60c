"""What the tracker adapters share."""

import copy
import warnings
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from mot_assoc.adapters.opencv import CameraMotionEstimator
from mot_assoc.arrays import Ints
from mot_assoc.errors import InputError, MissingExtraError
from mot_assoc.lifecycle.report import Report
from mot_assoc.tracking.result import Tracks
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.tracker import Tracker


class Adapter:
    """A `Tracker` that speaks another library's types. Keywords are the fields of `Settings`.

    `update` passes on keywords such as `timestamp`, and never changes its input. Use `tracker` to warm up,
    predict or save, and assign a loaded one to it.
    """

    shapes: ClassVar[tuple[str, ...]] = ("box",)  # those that the library's types can hold

    def __init__(self, **settings: Any) -> None:
        self.tracker = Tracker(**settings)
        self._camera: CameraMotionEstimator | None = None  # if the latest update had an image

    @property
    def tracker(self) -> Tracker:
        return self._tracker

    @tracker.setter
    def tracker(self, tracker: Tracker) -> None:
        if tracker.settings.shape not in self.shapes:
            raise InputError(
                f"{type(self).__name__} takes the shape {' or '.join(self.shapes)}, not "
                f"{tracker.settings.shape}; for that, use Tracker or SupervisionTracker"
            )
        self._tracker = tracker

    def _require_shape(self, held: str, *shapes: str) -> None:
        """Raise unless the tracker has one of the shapes as which such detections can be tracked."""
        if (own := self.tracker.settings.shape) not in shapes:
            options = " or ".join(f'shape="{each}"' for each in shapes)
            raise InputError(f'got {held}, but this tracker has shape="{own}"; pass {options}')

    def reset(self) -> None:
        self.tracker.reset()
        self._camera = None

    def _track(
        self,
        boxes: ArrayLike,
        scores: ArrayLike | None,
        classes: ArrayLike | None,
        image: Any,
        **options: Any,
    ) -> Tracks:
        """`Tracker.update`, with the camera's motion from the image unless the caller gives it."""
        camera = None
        if image is not None and options.get("camera_motion") is None:
            shape = SHAPES[self.tracker.settings.shape]
            bounds = shape.bounds(shape.flat(boxes))
            try:
                camera = copy.copy(self._camera) or CameraMotionEstimator()  # a refused frame changes nothing
                options["camera_motion"] = camera.update(image, bounds)
            except (InputError, MissingExtraError) as error:
                # Other libraries demand an image, so callers pass placeholders, or have no OpenCV.
                warnings.warn(f"the image gives no camera motion: {error}", stacklevel=3)
                camera = None
        tracks = self.tracker.update(boxes, scores, classes, **options)
        self._camera = camera
        return tracks


def tracked_rows(tracks: Report) -> tuple[Ints, Ints, Ints]:
    """The input rows that have an id, in input order, with the ids and the classes of their tracks."""
    ids = tracks.detection_ids
    rows = (ids > 0).nonzero()[0]
    return rows, ids[rows], tracks.detection_classes[rows]
