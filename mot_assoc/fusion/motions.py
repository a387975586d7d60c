"""What `motion=` takes: a model, its name, or one of those for each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.errors import InputError, choose
from mot_assoc.fusion.records import MOTION
from mot_assoc.motion.interacting import InteractingModels
from mot_assoc.motion.models import ConstantAcceleration, ConstantTurnRate, ConstantVelocity, Motion

type Motions = Motion | str | Mapping[Any, Motion | str]

MOTIONS: dict[str, type[Motion]] = {
    "interacting": InteractingModels,
    "constant_velocity": ConstantVelocity,
    "constant_acceleration": ConstantAcceleration,
    "constant_turn_rate": ConstantTurnRate,
}


def as_motions(motion: Motions) -> dict[int | None, Motion]:
    """A model for each class. The first key, None, stands for all others and for tracks without one."""
    if not isinstance(motion, Mapping):
        return {None: _one(motion)}
    for label in motion:
        if label is not None and not (hasattr(label, "__index__") and 0 <= label < 2**63):
            raise InputError(
                f"the keys of motion must be classes, which are integers from 0, or None; got {label!r}"
            )
    by_class = {int(label): _one(each) for label, each in motion.items() if label is not None}
    return {None: _one(motion.get(None, "interacting")), **dict(sorted(by_class.items()))}


def describe_motion(label: int | None, model: Motion) -> Records:
    """One record of MOTION."""
    record = np.zeros(1, MOTION)
    record["label"] = label or 0
    if isinstance(model, InteractingModels):
        record["is_compiled"] = record["has_kinds"] = True
        record["drifts"], record["turn_drift"] = model.drifts, model.turn_drift
        record["vertical_share"] = model.vertical_share
    elif type(model) is ConstantVelocity:
        record["is_compiled"] = True
        record["drifts"], record["vertical_share"] = model.velocity_drift, model.vertical_share
    return record


def _one(motion: Motion | str) -> Motion:
    return motion if isinstance(motion, Motion) else choose("motion", motion, MOTIONS)()
