"""The settings of `Tracker`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from mot_assoc.assignment.solve import METHODS
from mot_assoc.checks import check_flag, check_keys, check_number, check_sizes, read_toml
from mot_assoc.errors import InputError, choose
from mot_assoc.files import PathLike
from mot_assoc.lifecycle.classes import ClassRules, Groups
from mot_assoc.lifecycle.pairs import Solver
from mot_assoc.tracking.boxes.shared_motion import CAMERAS
from mot_assoc.tracking.migration import current_constants
from mot_assoc.tracking.model import DEFAULTS, MOST_FACTOR
from mot_assoc.tracking.scores import SCORE_SCALES
from mot_assoc.tracking.shapes import SHAPES


@dataclass(frozen=True)
class Settings:
    """Every setting of `Tracker`. An unknown key or a value out of range is an error.

    Attributes:
        frame_rate: Updates per second.
        image_size: (width, height). No track is predicted beyond it. By default, the tracks show the edges.
        metric: "iou" (overlap and shape), or "euclidean" (which gates by the distance of centres).
        solver: "auto", "munkres" or "greedy", as in `assign`. Or a function `solver(pairs, costs)` that
            returns the indices of the `Pairs` to take.
        max_lost_seconds: How long a track with an id is kept unseen, and always until the next frame.
            By default its existence decides, within 5 s.
        max_distance_box_sizes: The gate of the Euclidean metric, in units of sqrt(width * height).
        min_score: Detections that score lower are ignored.
        class_matching: "soft" (another class counts against a pair, most of all after a gap), "strict"
            (it forbids the pair) or "ignore".
        class_groups: Lists of classes that may share a track, such as `[[2, 7]]`.
        report_predicted: Whether a missed track is reported while its predicted box is probably right.
        max_remembered_seconds: How long a lost track can be recovered by its appearance.
        model: Replacements for the fitted constants, as `mot-assoc tune` writes them.
        score_scale: "probability" (scores count at face value too), "rank" (only their order counts), or
            "auto" (probabilities while nearly all recent ones lie from 0 to 1, unless they are flags).
        camera: "fixed", "moving" (one track can show a shift) or "auto" (three must agree).
        shape: "box", "point" (N x 2 or N x 3), "keypoints" (N x K x 2; a third column is a score) or
            "oriented" (N x 5: centre x, y, width, height, and the angle in radians from x towards y).
        max_distance: For points: the furthest that one can be from where it was last seen.
        appearance: "auto" (pictures and embeddings count as far as they tell objects apart) or "off".
    """

    frame_rate: float = 30.0
    image_size: tuple[float, float] | None = None
    metric: str = "iou"
    solver: str | Solver = "auto"
    max_lost_seconds: float | None = None
    max_distance_box_sizes: float = 4.0
    min_score: float | None = None
    class_matching: str = "soft"
    class_groups: Groups = ()
    report_predicted: bool = True
    max_remembered_seconds: float = 20.0
    model: Mapping[str, float] = field(default_factory=dict)
    score_scale: str = "auto"
    camera: str = "auto"
    shape: str = "box"
    max_distance: float | None = None
    appearance: str = "auto"

    def __post_init__(self) -> None:
        choose("metric", self.metric, dict.fromkeys(["iou", "euclidean"]))
        if not callable(self.solver):
            choose("solver", self.solver, METHODS)
        choose("score_scale", self.score_scale, SCORE_SCALES)
        choose("camera", self.camera, CAMERAS)
        choose("appearance", self.appearance, dict.fromkeys(["auto", "off"]))
        choose("shape", self.shape, SHAPES)
        check_flag("report_predicted", self.report_predicted)
        model = current_constants(self.model)
        check_keys("model", model, DEFAULTS)
        checked: dict[str, Any] = {
            "frame_rate": check_number("frame_rate", self.frame_rate, 1e-6, 1e6),
            "class_groups": ClassRules(self.class_matching, self.class_groups).groups,
            "max_distance_box_sizes": check_number(
                "max_distance_box_sizes", self.max_distance_box_sizes, 0.01, 1e6
            ),
            "model": {
                key: check_number(f"model.{key}", value, 0.0, MOST_FACTOR * DEFAULTS[key])
                for key, value in model.items()
            },
        }
        checked["max_remembered_seconds"] = check_number(
            "max_remembered_seconds", self.max_remembered_seconds, 0.0
        )
        if self.max_lost_seconds is not None:
            checked["max_lost_seconds"] = check_number("max_lost_seconds", self.max_lost_seconds, 0.0)
        if self.max_distance is not None:
            if self.shape != "point":
                raise InputError('max_distance is for shape="point"; see max_distance_box_sizes')
            checked["max_distance"] = check_number("max_distance", self.max_distance, 1e-30, 1e30)
        if self.image_size is not None:
            checked["image_size"] = check_sizes("image_size", self.image_size, ("width", "height"))
        if self.min_score is not None:
            checked["min_score"] = check_number("min_score", self.min_score, -math.inf)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """As the constructor, but an unknown key gets an error that suggests the right one."""
        check_keys("the settings", values, [each.name for each in fields(cls)])
        return cls(**values)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a TOML file whose keys are the settings' names."""
        values = read_toml(path)
        try:
            return cls.from_dict(values)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"model": dict(self.model)}
