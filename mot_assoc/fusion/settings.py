"""The settings of `FusionTracker`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mot_assoc.arrays import as_floats
from mot_assoc.assignment.solve import METHODS
from mot_assoc.checks import check_flag, check_number
from mot_assoc.errors import InputError, choose
from mot_assoc.fusion.geodetic import check_degrees
from mot_assoc.lifecycle.classes import ClassRules, Groups
from mot_assoc.lifecycle.pairs import Solver


@dataclass(frozen=True)
class FusionSettings:
    """The keywords of `FusionTracker`, checked on creation. Where a count or a time is None, the tracker
    goes by the probability that the object exists.

    Attributes:
        solver: "auto", "munkres" or "greedy", as in `assign`. Or a function `solver(pairs, costs)` that
            returns the indices of the pairs to take.
        gate_probability: The share of true measurements that the chi-square gate lets through.
        min_hits: Measurements in a row that confirm a track. Scores above 0.5 make it fewer.
        max_lost_seconds: How long a track with an id is kept and reported, unseen but in view.
        max_unobserved_seconds: The same, out of view. No track outlives a longer pause in all scans.
        max_delay_seconds: How much older than the newest scan a late one may be.
        report_predicted: Whether a track is reported after a sensor has missed it.
        class_matching, class_groups: As for `Tracker`.
        association: "jpda" weighs all likely pairs, and "assignment" takes the one best matching.
        origin: The latitude, longitude and perhaps altitude of the world's origin; x is east and y north.
            With only geodetic sensors, it is by default below their first report.
    """

    solver: str | Solver = "auto"
    gate_probability: float = 0.9999
    min_hits: float | None = None
    max_lost_seconds: float | None = None
    max_unobserved_seconds: float | None = None
    max_delay_seconds: float = 1.0
    report_predicted: bool = True
    class_matching: str = "soft"
    class_groups: Groups = ()
    association: str = "jpda"
    origin: Any = None

    def __post_init__(self) -> None:
        if not callable(self.solver):
            choose("solver", self.solver, METHODS)
        choose("association", self.association, dict.fromkeys(("assignment", "jpda")))
        checked: dict[str, object] = {
            "gate_probability": check_number("gate_probability", self.gate_probability, 0.5, 1 - 1e-15),
            "max_delay_seconds": check_number("max_delay_seconds", self.max_delay_seconds, 0.0),
            "report_predicted": check_flag("report_predicted", self.report_predicted),
            "class_groups": ClassRules(self.class_matching, self.class_groups).groups,
        }
        for name, least in (("min_hits", 1), ("max_lost_seconds", 0), ("max_unobserved_seconds", 0)):
            if getattr(self, name) is not None:
                checked[name] = check_number(name, getattr(self, name), least)
        if self.origin is not None:
            origin = as_floats(self.origin, "origin")
            if origin.shape not in ((2,), (3,)) or not np.isfinite(origin).all():
                raise InputError(
                    f"origin must be (latitude, longitude) and perhaps altitude; got {self.origin!r}"
                )
            check_degrees(origin[None])
            checked["origin"] = (*origin.tolist(), 0.0)[:3]
        for name, value in checked.items():
            object.__setattr__(self, name, value)
