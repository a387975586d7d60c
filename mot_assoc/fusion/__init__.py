"""Objects in world coordinates, from several sensors."""

from mot_assoc.fusion.boxes import BoxSensor
from mot_assoc.fusion.camera import CameraSensor
from mot_assoc.fusion.geodetic import GeodeticSensor
from mot_assoc.fusion.points import PointSensor, TrackSensor
from mot_assoc.fusion.radar import BearingSensor, RadarSensor
from mot_assoc.fusion.result import FusionTracks
from mot_assoc.fusion.sensors import Bodies, Sensor
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.fusion.tracker import FusionTracker
from mot_assoc.lifecycle.pairs import Pairs
from mot_assoc.motion.interacting import InteractingModels
from mot_assoc.motion.models import (
    ConstantAcceleration,
    ConstantTurnRate,
    ConstantVelocity,
    Estimates,
    Motion,
)

__all__ = [
    "BearingSensor",
    "Bodies",
    "BoxSensor",
    "CameraSensor",
    "ConstantAcceleration",
    "ConstantTurnRate",
    "ConstantVelocity",
    "Estimates",
    "FusionSettings",
    "FusionTracker",
    "FusionTracks",
    "GeodeticSensor",
    "InteractingModels",
    "Motion",
    "Pairs",
    "PointSensor",
    "RadarSensor",
    "Sensor",
    "TrackSensor",
]
