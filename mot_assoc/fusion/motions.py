"""What `motion=` takes: a model, its name, or one of those for each class."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from mot_assoc.errors import InputError, choose
from mot_assoc.motion.by_class import MotionByClass
from mot_assoc.motion.interacting import InteractingModels
from mot_assoc.motion.models import ConstantAcceleration, ConstantTurnRate, ConstantVelocity, Motion

Motions: TypeAlias = Motion | str | Mapping[Any, Motion | str]

MOTIONS: dict[str, type[Motion]] = {
    "interacting": InteractingModels,
    "constant_velocity": ConstantVelocity,
    "constant_acceleration": ConstantAcceleration,
    "constant_turn_rate": ConstantTurnRate,
}


def as_motion(motion: Motions, dims: int) -> Motion:
    """In a mapping, the key None stands for all other classes, and for tracks without one."""
    if not isinstance(motion, Mapping):
        return _one(motion)
    for label in motion:
        if label is not None and not (hasattr(label, "__index__") and 0 <= label < 2**63):
            raise InputError(
                f"the keys of motion must be classes, which are integers from 0, or None; got {label!r}"
            )
    by_class = {int(label): _one(each) for label, each in motion.items() if label is not None}
    others = _one(motion.get(None, "interacting"))
    return MotionByClass(dict(sorted(by_class.items())), others, dims) if by_class else others


def _one(motion: Motion | str) -> Motion:
    return motion if isinstance(motion, Motion) else choose("motion", motion, MOTIONS)()
