"""Which true boxes count: by the rules of a benchmark, which are never guessed from weak signs."""

import re
from dataclasses import dataclass, replace

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.format import Sequence
from mot_assoc.formats.rows import CLASS, Rows
from mot_assoc.metrics.protocols import Protocol

PEDESTRIAN, NON_MOTORISED_VEHICLE, CROWD = 1, 6, 13
# A person on a vehicle, a static person, a distractor proper, a reflection.
_PEOPLE_NOT_WALKING = (2, 7, 8, 12)
_VISDRONE_NAMES = "ignored pedestrian people bicycle car van truck tricycle awning-tricycle bus motor others"


@dataclass(frozen=True)
class DroneProtocol(Protocol):
    description: str = ""

    def describe(self) -> str:
        return f"{self.name} rules: {self.description}."


UAVDT = DroneProtocol("UAVDT", description="one class; unmatched results in an ignore region are excused")
VISDRONE = DroneProtocol(
    "VisDrone",
    fixes_classes=True,
    description="each class by itself; boxes half in an ignored region are left out",
)
VISDRONE_CLASSES = ("pedestrian", "car", "van", "truck", "bus")
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("MOT15"),
        Protocol("MOT16", _PEOPLE_NOT_WALKING),
        Protocol("MOT17", _PEOPLE_NOT_WALKING),
        Protocol("MOT20", tuple(sorted((*_PEOPLE_NOT_WALKING, NON_MOTORISED_VEHICLE)))),
        VISDRONE,
        UAVDT,
    )
}


def considered(rows: Rows) -> Bools:
    """A flag of 0 leaves a true box out. Where that column holds fractions, it is a tracker's scores."""
    if rows.flags is None or (rows.flags % 1 != 0).any():
        return np.ones(len(rows), bool)
    return np.asarray(rows.flags != 0)


def as_visdrone(rows: Rows) -> Rows:
    """With its classes' names, and its ignored regions and "others" as regions."""
    names = _VISDRONE_NAMES.split()
    classes = _classes(rows, range(len(names)))
    named = replace(rows, aliases={str(number): name for number, name in enumerate(names)})
    return named.with_regions((classes == 0) | (classes == len(names) - 1))


def mot_classes(rows: Rows) -> Ints:
    return _classes(rows, range(PEDESTRIAN, CROWD + 1))


def recognised_protocol(rows: Rows, sequence: Sequence) -> Protocol:
    """A benchmark's rules where the truth bears its name, or where they drop no box that counts."""
    if sequence.regions and sequence.regions.path.name.lower().endswith("_gt_ignore.txt"):
        return UAVDT
    if not has_numbered_classes(rows):
        return PROTOCOLS["MOT15"]
    if named := re.search(r"MOT(16|17|20)(?!\d)", f"{sequence.name} {sequence.title}".upper()):
        return PROTOCOLS[named[0]]
    counted = np.unique(rows.columns[CLASS][considered(rows)])
    if (counted != PEDESTRIAN).any():
        listed = ", ".join(f"{each:g}" for each in counted[:12])
        raise InputError(
            f"{rows.name} has the classes {listed}, and no sign of which count. "
            "Give --classes all or some of them, --protocol MOT15 to score all as one, "
            "or a benchmark's --protocol, such as MOT17 or VisDrone"
        )
    # Only MOT20 labels crowds, and it has over 45 pedestrians a frame. The rules differ in one class alone.
    counts, n_frames = np.bincount(mot_classes(rows), minlength=CROWD + 1), len(np.unique(rows.columns[0]))
    is_crowded = counts[NON_MOTORISED_VEHICLE] > 0 and counts[PEDESTRIAN] > 45 * n_frames
    return PROTOCOLS["MOT20" if counts[CROWD] or is_crowded else "MOT17"]


def has_numbered_classes(rows: Rows) -> bool:
    """Column 8 is the class from MOT16 on. In MOT15's ten columns it is a world coordinate, or -1.

    Results, which end in -1, -1, are no benchmark's truth.
    """
    if len(rows) == 0 or len(rows.columns) <= CLASS or not rows.may_be_benchmark:
        return False
    values: Floats = rows.numbers_or_nan(CLASS)
    is_class = (values >= 0) & (values % 1 == 0)
    if len(rows.columns) < 10:
        return bool(is_class.any() and rows.columns[CLASS].dtype.kind != "O" and values.max() > 0)
    return bool(is_class.all() and values.max() > 0 and (rows.numbers_or_nan(CLASS + 1) != -1).any())


def _classes(rows: Rows, known: range) -> Ints:
    if len(rows) == 0:
        return np.empty(0, np.int64)
    rule = f"the class must be {known[0]} to {known[-1]} (or choose --classes, or another --protocol)"
    if len(rows.columns) <= CLASS:
        raise rows.error(0, f"{rule}; there is no column {CLASS + 1}")
    values = rows.numbers_or_nan(CLASS)
    rows.require((values >= known[0]) & (values <= known[-1]) & (values % 1 == 0), CLASS, rule)
    return values.astype(np.int64)
