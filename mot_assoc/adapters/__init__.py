"""Other libraries' calls and types."""

from mot_assoc.adapters.opencv import CameraMotionEstimator
from mot_assoc.adapters.ros import RosTracker
from mot_assoc.adapters.rows import BoxmotTracker, SortTracker
from mot_assoc.adapters.solvers import lapjv, linear_sum_assignment
from mot_assoc.adapters.supervision import SupervisionTracker
from mot_assoc.adapters.ultralytics import UltralyticsTracker

__all__ = [
    "BoxmotTracker",
    "CameraMotionEstimator",
    "RosTracker",
    "SortTracker",
    "SupervisionTracker",
    "UltralyticsTracker",
    "lapjv",
    "linear_sum_assignment",
]
