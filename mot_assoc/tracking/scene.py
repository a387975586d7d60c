"""All that a tracker keeps besides its tracks. Each part is defined, and changed, by one module."""

import numpy as np

from mot_assoc.arrays import Records, record_fields
from mot_assoc.assignment.solve import METHODS
from mot_assoc.tracking.appearance import SIMILARITIES, USUAL_SIMILARITIES
from mot_assoc.tracking.boxes.image import IMAGE
from mot_assoc.tracking.boxes.noise import NOISE
from mot_assoc.tracking.boxes.shared_motion import CAMERA, CAMERAS
from mot_assoc.tracking.existence import RATES
from mot_assoc.tracking.model import DEFAULTS, MODEL
from mot_assoc.tracking.scores import SCORE_SCALES, SCORES
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.shapes.points import POINTS

SLOWEST_VIDEO = 4.0  # frames a second. Whatever is filmed more slowly is taken to move more slowly

RULES = np.dtype(
    [
        *record_fields(
            "f8", "frame_period time_scale max_lost max_remembered min_score max_distance max_step"
        ),
        *record_fields("i8", "solver report_predicted strict_classes"),
    ]
)
CLOCK = np.dtype(
    [
        *record_fields("f8", "time dt start"),  # `start` is the time of the first detections
        *record_fields("f8", "since_fading since_renewal"),  # seconds, for `learning.py`
        *record_fields(
            "i8", "n_frames last_loss"
        ),  # the second is the latest frame before which time was lost
    ]
)

SCENE = np.dtype(
    [
        ("rules", RULES),
        ("model", MODEL),
        ("clock", CLOCK),
        *record_fields("i8", "last_id n_detections n_tracked"),
        ("noise", NOISE),
        ("rates", RATES),
        ("camera", CAMERA),
        ("image", IMAGE),
        ("scores", SCORES),
        ("similarities", SIMILARITIES),
        ("points", POINTS),
    ]
)


def new_scene(settings: Settings) -> Records:
    """An array of one record, because kernels can change only what is inside an array."""
    scene = np.zeros(1, SCENE)
    scene["model"] = tuple(settings.model.get(name, DEFAULTS[name]) for name in MODEL.names or ())
    rules, period = scene["rules"], 1.0 / settings.frame_rate
    rules["frame_period"], rules["time_scale"] = period, min(settings.frame_rate / SLOWEST_VIDEO, 1.0)
    lifetime = settings.max_lost_seconds  # a track must reach the next frame
    rules["max_lost"] = np.nan if lifetime is None else max(lifetime, 1.5 * period)
    rules["max_remembered"] = settings.max_remembered_seconds
    rules["min_score"] = -np.inf if settings.min_score is None else settings.min_score
    rules["max_distance"] = settings.max_distance_box_sizes if settings.metric == "euclidean" else 0.0
    rules["max_step"] = np.inf if settings.max_distance is None else settings.max_distance
    rules["solver"] = METHODS["auto" if callable(settings.solver) else settings.solver]
    rules["report_predicted"] = settings.report_predicted and SHAPES[settings.shape].has_size
    rules["strict_classes"] = settings.class_matching == "strict"
    for noise in (scene["noise"]["x"], scene["noise"]["y"]):
        noise["wander"]["factor"] = noise["acceleration"]["factor"] = 1.0
        noise["low"] = noise["high"] = ((1.0, 0.0), (1.0, 0.0))
    scene["camera"]["quorum"], scene["camera"]["shakiness"] = CAMERAS[settings.camera]
    size, nothing = settings.image_size, (np.inf, -np.inf)
    limits = ((0.0, size[0]), (0.0, size[1])) if size else (nothing, nothing)
    scene["image"] = (*limits, nothing, nothing, size is not None)
    scene["scores"]["sample"], scene["scores"]["scale"] = np.nan, SCORE_SCALES[settings.score_scale]
    scene["similarities"] = USUAL_SIMILARITIES
    return scene
