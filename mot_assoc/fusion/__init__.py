"""Objects in world coordinates, from several sensors."""

from mot_assoc.fusion.boxes import BoxSensor
from mot_assoc.fusion.camera import CameraSensor
from mot_assoc.fusion.result import FusionTracks
from mot_assoc.fusion.sensors import Bodies, PointSensor, RadarSensor, Sensor
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.fusion.tracker import FusionTracker
from mot_assoc.motion.interacting import InteractingModels
from mot_assoc.motion.models import ConstantAcceleration, ConstantTurnRate, ConstantVelocity, Motion

__all__ = [
    "Bodies",
    "BoxSensor",
    "CameraSensor",
    "ConstantAcceleration",
    "ConstantTurnRate",
    "ConstantVelocity",
    "FusionSettings",
    "FusionTracker",
    "FusionTracks",
    "InteractingModels",
    "Motion",
    "PointSensor",
    "RadarSensor",
    "Sensor",
]
