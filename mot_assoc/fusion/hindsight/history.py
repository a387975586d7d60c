"""What hindsight keeps of the online pass: every scan, and which track took each measurement."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.fusion.costs import Background, background
from mot_assoc.fusion.expectation import with_velocity
from mot_assoc.fusion.records import Scan, State
from mot_assoc.fusion.rig import Rig
from mot_assoc.lifecycle.life import NO_ID


@dataclass
class History:
    """The lists have an entry for each scan, in time order."""

    scans: list[Scan] = field(default_factory=list)  # each with the velocity that its sensor measures from
    backgrounds: list[Background] = field(default_factory=list)
    tracks: list[Ints] = field(default_factory=list)  # rows of serial, sensors and the measurement taken
    states: list[Floats] = field(default_factory=list)  # rows of position, velocity, and their variances

    def add(self, rig: Rig, scan: Scan, before: State, after: State) -> None:
        records, size = after.tracks.records, 2 * rig.dims
        rows = np.flatnonzero((records["detection"] >= 0) & (records["life"]["id"] != NO_ID))
        records, gaussians = records[rows], after.tracks.moments[rows]
        self.tracks.append(np.column_stack([records["serial"], records["sensors"], records["detection"]]))
        self.states.append(np.hstack([gaussians[:, -1, :size], gaussians.diagonal(0, 1, 2)[:, :size]]))
        self.scans.append(with_velocity(rig.arrays, before.learned.statistics, scan))
        located = rig.models[scan.sensor].places(scan.measurements, scan.pose[:3, :3])
        self.backgrounds.append(background(rig.arrays, after.learned, after.tracks, scan, located))

    def continued(self, rig: Rig, scans: list[Scan], states: list[State]) -> Self:
        """A copy with these scans too. `states` has the one before each, and the last."""
        whole = type(self)(*map(list, vars(self).values()))
        for scan, before, after in zip(scans, states, states[1:], strict=False):
            whole.add(rig, scan, before, after)
        return whole
