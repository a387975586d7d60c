"""MOTChallenge's ground-truth rules: which true boxes count, and which results are excused."""

import re
from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Bools, Ints
from mot_assoc.metrics.comparison import Comparison, heaviest_matching

PEDESTRIAN, NON_MOTORISED_VEHICLE, CROWD = 1, 6, 13
FIRST_CLASS, LAST_CLASS = PEDESTRIAN, CROWD
DISTRACTOR_OVERLAP = 0.5
# A person on a vehicle, a static person, a distractor proper, a reflection.
_PEOPLE_NOT_WALKING = (2, 7, 8, 12)


@dataclass(frozen=True)
class Protocol:
    name: str
    distractor_classes: tuple[int, ...] = ()

    @property
    def has_classes(self) -> bool:
        return bool(self.distractor_classes)

    def describe(self) -> str:
        if self == BY_CLASS:
            return "Each class is scored by itself, with no distractor rules."
        if not self.has_classes:
            return f"{self.name} rules: one class, no distractor rules."
        classes = ", ".join(map(str, self.distractor_classes))
        return f"{self.name} rules: pedestrians only; results on distractors (classes {classes}) are excused."


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("MOT15"),
        Protocol("MOT16", _PEOPLE_NOT_WALKING),
        Protocol("MOT17", _PEOPLE_NOT_WALKING),
        Protocol("MOT20", tuple(sorted((*_PEOPLE_NOT_WALKING, NON_MOTORISED_VEHICLE)))),
    )
}


WORLD = Protocol("world")
BY_CLASS = Protocol("by class")


def guess_protocol(names: str, classes: Ints, n_frames: int) -> Protocol:
    """The rules for truth with classes: by the benchmark that `names` mentions, or else by what it holds."""
    if named := re.search(r"MOT(16|17|20)(?!\d)", names.upper()):
        return PROTOCOLS[named[0]]
    # Only MOT20 labels crowds, and it has over 45 pedestrians a frame. The rules differ in one class alone.
    counts = np.bincount(classes, minlength=LAST_CLASS + 1)
    crowded = counts[NON_MOTORISED_VEHICLE] > 0 and counts[PEDESTRIAN] > 45 * n_frames
    return PROTOCOLS["MOT20" if counts[CROWD] or crowded else "MOT17"]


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
