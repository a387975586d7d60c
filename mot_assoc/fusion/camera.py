"""A sensor of image boxes, which sees a track as the outline of its 3D box."""

import itertools
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, as_floats
from mot_assoc.association.overlap import box_at, iou
from mot_assoc.checks import check_number, check_sizes
from mot_assoc.compiling.kernel import kernel
from mot_assoc.errors import InputError
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.ground import GroundView
from mot_assoc.fusion.sensors import Bodies, Sensor

NEAREST_DEPTH = 0.1
# How far the outline of an object of unknown size and heading may be off, as shares of its width and height.
UNKNOWN_WIDTH, UNKNOWN_HEIGHT = 0.5, 0.2
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_WIDER, _TALLER = (np.outer(edges, edges) for edges in ((-0.5, 0.0, 0.5, 0.0), (0.0, -0.5, 0.0, 0.5)))


@dataclass(frozen=True, eq=False)
class CameraSensor(Sensor):
    """Rows of x1, y1, x2, y2, in pixels.

    Attributes:
        projection: 3 x 4, from a point in the sensor's frame to homogeneous pixels.
        image_size: (width, height).
        relative_noise_std: Further noise on each edge, as a share of the box's width or height. By default
            0.08, or 0.03 with a `ground_height`, where no outline has to fit.
        ground_height: The z in the world of a plane that all objects stand on. It then gives their distance,
            and the next three play no part.
        object_size: Length, width and height of an object that no sensor has measured. They give the
            distance of a track that the camera starts.
        min_overlap: The least IoU of a box with a track's outline.
        overlap_odds: What an IoU of 1 adds to a pair's log odds.
    """

    noise_std: Any = (2.0, 2.0, 2.0, 2.0)
    _: KW_ONLY
    projection: Any
    image_size: tuple[float, float]
    relative_noise_std: Any = None
    ground_height: float | None = None
    object_size: tuple[float, float, float] = (4.0, 1.7, 1.55)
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
            object_size=check_sizes("object_size", self.object_size, ("length", "width", "height")),
        )

    @cached_property
    def dimensions(self) -> int:
        return 3

    def model(self, earth: Earth) -> Sensor:
        if self.ground_height is None:
            return self
        return GroundView((1.0, 1.0, 1.0), camera=self, starts_tracks=self.starts_tracks)

    def measure(self, bodies: Bodies) -> Floats:
        """The outline, cut at the image's edges; NaN for a body outside the image."""
        length, width, height = self.object_size
        side = np.sqrt(length * width)
        shapes = np.where(np.isnan(bodies.shapes), (side, side, height, 0.0), bodies.shapes)
        along, across, up = (_CORNERS * shapes[:, None, :3]).transpose(2, 0, 1)
        cosine, sine = np.cos(shapes[:, 3:]), np.sin(shapes[:, 3:])
        offsets = np.stack([cosine * along - sine * across, sine * along + cosine * across, up], axis=2)
        points = (bodies.positions[:, None] + offsets @ bodies.rotation) @ self.projection[:, :3].T
        points += self.projection[:, 3]
        pixels = points[..., :2] / np.maximum(points[..., 2:], NEAREST_DEPTH)
        boxes = np.clip(np.hstack([pixels.min(axis=1), pixels.max(axis=1)]), 0, self.image_size * 2)
        boxes[~self.has_extent(boxes) | (points[..., 2].mean(axis=1) < NEAREST_DEPTH)] = np.nan
        return np.asarray(boxes)

    def locate(self, measurements: Floats, rotation: Floats) -> Floats:
        """Along the ray through the box's centre, where an object of the usual height would fill the box."""
        inverse = np.linalg.inv(self.projection[:, :3])
        centres = (measurements[:, :2] + measurements[:, 2:]) / 2
        rays = np.column_stack([centres, np.ones(len(centres))]) @ inverse.T
        length, width, height = self.object_size
        near_side = height / ((measurements[:, 3] - measurements[:, 1]) * np.linalg.norm(inverse[:, 1]))
        depths = near_side + np.sqrt(length * width) / 2
        return np.asarray(rays * depths[:, None] - inverse @ self.projection[:, 3])

    def sees(self, bodies: Bodies) -> Bools:
        points = bodies.positions @ self.projection[:, :3].T + self.projection[:, 3]
        inside = ((points[:, :2] > 0) & (points[:, :2] < points[:, 2:] * self.image_size)).all(axis=1)
        if self.max_range is not None or self.min_range > 0:
            inside &= super().sees(bodies)
        return np.asarray(inside)

    def noise(self, measurements: Floats) -> Floats:
        sizes = np.tile(measurements[:, 2:] - measurements[:, :2], 2)
        return super().noise(measurements) + np.eye(4) * np.square(
            sizes[:, None] * float(self.relative_noise_std)
        )

    def model_noise(self, bodies: Bodies, expected: Floats) -> Floats:
        sizes = (expected[:, 2:] - expected[:, :2]) * np.isnan(bodies.shapes[:, :1])
        variances = (sizes * (UNKNOWN_WIDTH, UNKNOWN_HEIGHT))[:, :, None, None] ** 2
        return np.asarray(variances[:, 0] * _WIDER + variances[:, 1] * _TALLER)

    def pair_odds(
        self, bodies: Bodies, expected: Floats, measurements: Floats, rows: Ints, cols: Ints
    ) -> Floats | None:
        overlaps = _paired_ious(expected[rows], measurements[cols])
        return np.where(overlaps >= self.min_overlap, self.overlap_odds * overlaps, -np.inf)

    def has_extent(self, measurements: Floats) -> Bools:
        return np.asarray((measurements[:, 2:] > measurements[:, :2]).all(axis=1))


@kernel
def _paired_ious(a: Floats, b: Floats) -> Floats:
    overlaps = np.empty(len(a), np.float64)
    for row in range(len(a)):
        overlaps[row] = iou(box_at(a, row), box_at(b, row))
    return overlaps
