"""Other libraries' calls and types."""

from mot_assoc.adapters.filterpy import FilterpyMotion
from mot_assoc.adapters.motmetrics import motmetrics_solver, to_motmetrics
from mot_assoc.adapters.ros import RosFusionTracker, RosTracker
from mot_assoc.adapters.rows import BoxmotTracker, SortTracker
from mot_assoc.adapters.solvers import lapjv, linear_sum_assignment
from mot_assoc.adapters.supervision import SupervisionTracker
from mot_assoc.adapters.ultralytics import UltralyticsTracker
from mot_assoc.pictures.camera_motion import CameraMotionEstimator

__all__ = [
    "BoxmotTracker",
    "CameraMotionEstimator",
    "FilterpyMotion",
    "RosFusionTracker",
    "RosTracker",
    "SortTracker",
    "SupervisionTracker",
    "UltralyticsTracker",
    "lapjv",
    "linear_sum_assignment",
    "motmetrics_solver",
    "to_motmetrics",
]
