"""Ground-truth rules: which true boxes count, and which results are excused."""

from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Bools, Ints
from mot_assoc.metrics.comparison import Comparison, heaviest_matching

DISTRACTOR_OVERLAP = 0.5


@dataclass(frozen=True)
class Protocol:
    name: str
    distractor_classes: tuple[int, ...] = ()
    fixes_classes: bool = False  # so that a class without objects is no mistake of the user's

    @property
    def has_classes(self) -> bool:
        return bool(self.distractor_classes)

    def describe(self) -> str:
        if self == BY_CLASS:
            return "Each class is scored by itself, with no distractor rules."
        if self == BY_TIME:
            return "The truth is interpolated to the results' times, and missed where they have holes."
        if not self.has_classes:
            return f"{self.name} rules: one class, no distractor rules."
        classes = ", ".join(map(str, self.distractor_classes))
        return f"{self.name} rules: pedestrians only; results on distractors (classes {classes}) are excused."


WORLD = Protocol("world")
BY_TIME = Protocol("by time")
BY_CLASS = Protocol("by class")


def apply_rules(comparison: Comparison, scored: Bools, distractors: Bools) -> Comparison:
    """Keep the `scored` truth, and the results that are not matched to one of the `distractors`."""
    counted = np.ones(len(comparison.results), bool)
    if distractors.any():
        closest = closest_results(comparison)[distractors]
        counted[closest[closest >= 0]] = False
    return comparison.only(scored, counted)


def closest_results(comparison: Comparison) -> Ints:
    """For each entry of the truth, the result that lies on it, whatever their ids; or -1."""
    close = comparison.pairs_reaching(DISTRACTOR_OVERLAP)
    return np.asarray(np.append(close.cols, -1)[heaviest_matching(close, len(comparison.results))])
