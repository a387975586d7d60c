"""The state of a tracker that has seen nothing yet."""

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.assignment.solve import METHODS
from mot_assoc.association.overlap import NOWHERE
from mot_assoc.tracking.model import DEFAULTS, MODEL
from mot_assoc.tracking.records import SCENE
from mot_assoc.tracking.settings import Settings


def new_scene(settings: Settings) -> Records:
    """An array of one record, because kernels can change only what is inside an array."""
    scene = np.zeros(1, SCENE)
    scene["model"] = tuple(settings.model.get(name, DEFAULTS[name]) for name in MODEL.names or ())
    rules, period = scene["rules"], 1.0 / settings.frame_rate
    rules["frame_period"] = period
    rules["max_lost"] = max(settings.max_lost_seconds, 1.5 * period)  # a track must reach the next frame
    rules["max_remembered"] = np.maximum(settings.max_remembered_seconds, rules["max_lost"])
    rules["min_score"] = -np.inf if settings.min_score is None else settings.min_score
    rules["max_distance"] = settings.max_distance_box_sizes if settings.metric == "euclidean" else 0.0
    rules["solver"] = METHODS[settings.solver]
    rules["report_predicted"] = settings.report_predicted
    for axis in ("x", "y", "width", "height"):
        scene[axis]["measurement"] = scene[axis]["process"] = 1.0
    scene["speed"] = 1.0
    scene["image"] = (0.0, 0.0, *settings.image_size, True) if settings.image_size else (*NOWHERE, False)
    scene["scores"]["sample"] = np.nan
    scene["looks"] = (0.9, 0.5, 0.02, 0.0)
    return scene
