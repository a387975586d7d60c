"""A sensor of image boxes, which sees a track as the outline of its 3D box."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mot_assoc.arrays import Bools, Floats, as_floats
from mot_assoc.checks import check_number, check_sizes
from mot_assoc.errors import InputError
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.ground import GroundView
from mot_assoc.fusion.measuring import IN_IMAGE, OUTLINE
from mot_assoc.fusion.sensors import BuiltInSensor, Sensor

CAR = (4.0, 1.7, 1.55)  # metres
UPRIGHT = 1.5  # a box's height over its width, which a whole car never reaches
FIRST_BOXES = 20  # by which a camera's objects are judged


@dataclass(frozen=True, eq=False)
class CameraSensor(BuiltInSensor):
    """Rows of x1, y1, x2, y2, in pixels.

    Attributes:
        projection: 3 x 4, from a point in the sensor's frame to homogeneous pixels.
        image_size: (width, height).
        relative_noise_std: Further noise on each edge, as a share of the box's width or height. By default
            0.08, or 0.03 with a `ground_height`, where no outline has to fit.
        ground_height: The z in the world of a plane that all objects stand on. It then gives their distance,
            and the next three play no part.
        object_size: Length, width and height of an object that no sensor has measured. They give the
            distance of a track that the camera starts. None: a car's, and it is an error if no sensor
            measures sizes and most of the first boxes are as upright as people.
        min_overlap: The least IoU of a box with a track's outline.
        overlap_odds: What an IoU of 1 adds to a pair's log odds.
    """

    noise_std: Any = (2.0, 2.0, 2.0, 2.0)
    _: KW_ONLY
    projection: Any
    image_size: tuple[float, float]
    relative_noise_std: Any = None
    ground_height: float | None = None
    object_size: Any = None
    min_overlap: float = 0.0
    overlap_odds: float = 0.0

    columns = ("x1", "y1", "x2", "y2")
    widths = (4,)

    def __post_init__(self) -> None:
        super().__post_init__()
        matrix = as_floats(self.projection, "projection")
        if (
            matrix.shape != (3, 4)
            or not np.isfinite(matrix).all()
            or np.linalg.matrix_rank(matrix[:, :3]) < 3
        ):
            raise InputError(f"projection must be a finite 3 x 4 camera matrix; got {matrix.tolist()}")
        if self.ground_height is not None:
            self._set(ground_height=check_number("ground_height", self.ground_height, -1e9, 1e9))
        if self.relative_noise_std is None:
            self._set(relative_noise_std=0.08 if self.ground_height is None else 0.03)
        self._set(
            projection=matrix / np.linalg.norm(matrix[2, :3]),  # the third coordinate becomes the depth
            image_size=check_sizes("image_size", self.image_size, ("width", "height")),
            relative_noise_std=check_number("relative_noise_std", self.relative_noise_std, 0.0),
            min_overlap=check_number("min_overlap", self.min_overlap, 0.0, 1.0),
            overlap_odds=check_number("overlap_odds", self.overlap_odds, 0.0, 1e3),
        )
        if self.object_size is not None:
            self._set(object_size=check_sizes("object_size", self.object_size, ("length", "width", "height")))

    @cached_property
    def dimensions(self) -> int:
        return 3

    def model(self, earth: Earth) -> Sensor:
        if self.ground_height is None:
            return self
        shared = ("min_range", "max_range", "detection_probability", "clutter_rate", "starts_tracks")
        return GroundView((1.0, 1.0, 1.0), camera=self, **{name: getattr(self, name) for name in shared})

    def noise(self, measurements: Floats) -> Floats:
        sizes = np.tile(measurements[:, 2:] - measurements[:, :2], 2)
        return super().noise(measurements) + np.eye(4) * np.square(
            sizes[:, None] * float(self.relative_noise_std)
        )

    def has_extent(self, measurements: Floats) -> Bools:
        return np.asarray((measurements[:, 2:] > measurements[:, :2]).all(axis=1))

    @property
    def assumes_cars(self) -> bool:
        return self.object_size is None and self.ground_height is None and self.starts_tracks

    def image_fields(self) -> dict[str, Any]:
        """Those of `measuring.SENSOR` that say what is in the image."""
        inverse = np.linalg.inv(self.projection[:, :3])
        return {
            "has_image": True,
            "projection": self.projection,
            "inverse": inverse,
            "image_size": self.image_size,
        }

    def _described(self) -> dict[str, Any]:
        own = {
            "object_size": self.object_size or CAR,
            "min_overlap": self.min_overlap,
            "overlap_odds": self.overlap_odds,
        }
        return super()._described() | self.image_fields() | own | {"kind": OUTLINE, "overlap": IN_IMAGE}


def check_cars(earlier: tuple[bool, ...], boxes: Floats) -> tuple[bool, ...]:
    """Whether each of a camera's first boxes, with these, is upright. Raises once most have proved so."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    is_upright = (*earlier, *(sizes[:, 1] > UPRIGHT * sizes[:, 0]).tolist())
    if len(earlier) < FIRST_BOXES <= len(is_upright) and 2 * sum(is_upright) > len(is_upright):
        raise InputError(
            "its boxes are too upright for cars. Give the objects' size, such as object_size=(0.5, 0.5, 1.7) "
            "for people, or the ground_height of the floor that they stand on"
        )
    return is_upright[:FIRST_BOXES]
