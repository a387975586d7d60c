"""Multi-object tracking: assignment, online tracking and MOT metrics."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mot_assoc.assignment.api import assign as assign
    from mot_assoc.assignment.batch import assign_batch as assign_batch
    from mot_assoc.assignment.matching import Matching as Matching
    from mot_assoc.assignment.murty import k_best as k_best
    from mot_assoc.assignment.steps import MunkresStep as MunkresStep
    from mot_assoc.assignment.steps import munkres_steps as munkres_steps
    from mot_assoc.association.api import associate as associate
    from mot_assoc.association.api import pair_costs as pair_costs
    from mot_assoc.errors import InputError as InputError
    from mot_assoc.fusion.tracker import FusionTracker as FusionTracker
    from mot_assoc.metrics.gospa import gospa as gospa
    from mot_assoc.pipeline.accumulator import Accumulator as Accumulator
    from mot_assoc.pipeline.evaluation import evaluate as evaluate
    from mot_assoc.pipeline.run import track as track
    from mot_assoc.pipeline.run import track_offline as track_offline
    from mot_assoc.pipeline.video import track_video as track_video
    from mot_assoc.tracking.result import Tracks as Tracks
    from mot_assoc.tracking.settings import Settings as Settings
    from mot_assoc.tracking.tracker import Tracker as Tracker

# Names load on first use, so that nobody waits for a library that they do not need.
_HOMES = {
    "assign": "assignment.api",
    "assign_batch": "assignment.batch",
    "Matching": "assignment.matching",
    "k_best": "assignment.murty",
    "MunkresStep": "assignment.steps",
    "munkres_steps": "assignment.steps",
    "associate": "association.api",
    "pair_costs": "association.api",
    "InputError": "errors",
    "FusionTracker": "fusion.tracker",
    "gospa": "metrics.gospa",
    "Accumulator": "pipeline.accumulator",
    "evaluate": "pipeline.evaluation",
    "track": "pipeline.run",
    "track_video": "pipeline.video",
    "track_offline": "pipeline.run",
    "Tracks": "tracking.result",
    "Settings": "tracking.settings",
    "Tracker": "tracking.tracker",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
