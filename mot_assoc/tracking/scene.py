"""All that a tracker keeps besides its tracks. Each part is defined, and changed, by one module."""

import numpy as np

from mot_assoc.arrays import Records, record_fields
from mot_assoc.assignment.solve import METHODS
from mot_assoc.association.overlap import NOWHERE
from mot_assoc.tracking.appearance import SIMILARITIES, USUAL_SIMILARITIES
from mot_assoc.tracking.boxes import IMAGE
from mot_assoc.tracking.camera import CAMERA, CAMERAS
from mot_assoc.tracking.model import DEFAULTS, MODEL
from mot_assoc.tracking.noise import NOISE
from mot_assoc.tracking.presence import PRESENCE
from mot_assoc.tracking.records import BOX
from mot_assoc.tracking.scores import SCORE_SCALES, SCORES
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.shapes.points import POINTS

SLOWEST_VIDEO = 4.0  # frames a second. Whatever is filmed more slowly is taken to move more slowly

RULES = np.dtype(
    [
        *record_fields("f8", "frame_period tempo max_lost max_remembered min_score max_distance max_step"),
        *record_fields("i8", "solver report_predicted strict_classes shape"),
    ]
)
CLOCK = np.dtype(record_fields("f8", "time dt start"))  # `start` is the time of the first detections

SCENE = np.dtype(
    [
        ("rules", RULES),
        ("model", MODEL),
        ("clock", CLOCK),
        *record_fields("i8", "last_id n_detections"),
        ("noise", NOISE),
        ("presence", PRESENCE),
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
    rules["frame_period"], rules["tempo"] = period, min(settings.frame_rate / SLOWEST_VIDEO, 1.0)
    lifetime = settings.max_lost_seconds  # a track must reach the next frame
    rules["max_lost"] = np.nan if lifetime is None else max(lifetime, 1.5 * period)
    rules["max_remembered"] = settings.max_remembered_seconds
    rules["min_score"] = -np.inf if settings.min_score is None else settings.min_score
    rules["max_distance"] = settings.max_distance_box_sizes if settings.metric == "euclidean" else 0.0
    rules["max_step"] = np.inf if settings.max_distance is None else settings.max_distance
    rules["shape"] = SHAPES[settings.shape].kind if settings.shape in SHAPES else BOX
    rules["solver"] = METHODS[settings.solver]
    rules["report_predicted"] = settings.report_predicted and settings.shape != "point"
    rules["strict_classes"] = settings.class_matching == "strict"
    for noise in (scene["noise"]["x"], scene["noise"]["y"]):
        noise["wander"]["factor"] = noise["acceleration"]["factor"] = 1.0
        noise["low"] = noise["high"] = ((1.0, 0.0), (1.0, 0.0))
    scene["camera"]["quorum"], scene["camera"]["least_shake"] = CAMERAS[settings.camera]
    size = settings.image_size
    scene["image"] = (0.0, 0.0, *size, *size, True) if size else (*NOWHERE, *NOWHERE[2:], False)
    scene["scores"]["sample"], scene["scores"]["scale"] = np.nan, SCORE_SCALES[settings.score_scale]
    scene["similarities"] = USUAL_SIMILARITIES
    return scene
