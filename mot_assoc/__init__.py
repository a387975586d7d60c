"""Multi-object tracking: assignment, online tracking and MOT metrics."""

# Names load on first use, so that nobody waits for a library that they do not need.
lazy from mot_assoc.assignment.api import assign
lazy from mot_assoc.assignment.batch import assign_batch
lazy from mot_assoc.assignment.matching import Matching
lazy from mot_assoc.assignment.murty import k_best
lazy from mot_assoc.assignment.steps import MunkresStep, munkres_steps
lazy from mot_assoc.association.api import associate, pair_costs
lazy from mot_assoc.errors import InputError
lazy from mot_assoc.fusion.tracker import FusionTracker
lazy from mot_assoc.lifecycle.pairs import Pairs
lazy from mot_assoc.metrics.gospa import gospa
lazy from mot_assoc.pipeline.accumulator import Accumulator
lazy from mot_assoc.pipeline.evaluation import evaluate
lazy from mot_assoc.pipeline.run import track, track_offline
lazy from mot_assoc.pipeline.video import track_video
lazy from mot_assoc.tracking.classic import ClassicTracker
lazy from mot_assoc.tracking.result import Tracks
lazy from mot_assoc.tracking.settings import Settings
lazy from mot_assoc.tracking.tracker import Tracker

__all__ = [
    "Accumulator",
    "ClassicTracker",
    "FusionTracker",
    "InputError",
    "Matching",
    "MunkresStep",
    "Pairs",
    "Settings",
    "Tracker",
    "Tracks",
    "assign",
    "assign_batch",
    "associate",
    "evaluate",
    "gospa",
    "k_best",
    "munkres_steps",
    "pair_costs",
    "track",
    "track_offline",
    "track_video",
]
