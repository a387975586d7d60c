"""What the tracker adapters share."""

import warnings
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from mot_assoc.arrays import Ints
from mot_assoc.errors import InputError
from mot_assoc.lifecycle.report import Report
from mot_assoc.pictures.pixels import checked_image
from mot_assoc.tracking.result import Tracks
from mot_assoc.tracking.tracker import Tracker


class Adapter:
    """A `Tracker` that speaks another library's types. Keywords are the fields of `Settings`.

    `update` passes on keywords such as `timestamp`, and never changes its input. Use `tracker` to warm up,
    predict or save, and assign a loaded one to it.
    """

    shapes: ClassVar[tuple[str, ...]] = ("box",)  # those that the library's types can hold

    def __init__(self, **settings: Any) -> None:
        self.tracker = Tracker(**settings)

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

    def _track(
        self,
        boxes: ArrayLike,
        scores: ArrayLike | None,
        classes: ArrayLike | None,
        image: Any,
        **options: Any,
    ) -> Tracks:
        """`Tracker.update`. Other libraries demand an image, so a placeholder is left out."""
        try:
            image = None if image is None else checked_image(image)
        except InputError as error:
            warnings.warn(f"the image is not used: {error}", stacklevel=3)
            image = None
        if image is not None and image[::16, ::16].min() == image[::16, ::16].max():  # all would look alike
            image = None
        return self.tracker.update(boxes, scores, classes, image=image, **options)


def tracked_rows(tracks: Report) -> tuple[Ints, Ints, Ints]:
    """The input rows that have an id, in input order, with the ids and the classes of their tracks."""
    ids = tracks.detection_ids
    rows = (ids > 0).nonzero()[0]
    return rows, ids[rows], tracks.detection_classes[rows]
