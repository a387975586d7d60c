"""What hindsight keeps of the online pass: every scan, and which track took each measurement."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.fusion.records import Scan, State
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.step import without_rates


@dataclass
class History:
    """The lists have an entry for each scan, in time order."""

    rig: Rig
    scans: list[Scan] = field(default_factory=list)  # each with the velocity that its sensor measures from
    tracks: list[Ints] = field(default_factory=list)  # rows of serial, id, sensors and the measurement taken
    states: list[Floats] = field(default_factory=list)  # rows of position, velocity, and their variances
    habits: dict[int, Records] = field(default_factory=dict)  # the latest of each sensor

    def add(self, scan: Scan, state: State) -> None:
        """`state` is that after the scan."""
        rows, size = (state.tracks["detection"] >= 0).nonzero()[0], 2 * self.rig.dims
        tracks, (means, covariances, _) = state.tracks.take(rows), state.estimates
        self.tracks.append(
            np.column_stack([tracks["serial"], tracks["life"]["id"], tracks["sensors"], tracks["detection"]])
        )
        self.states.append(np.hstack([means[rows, :size], covariances.diagonal(0, 1, 2)[rows, :size]]))
        sensor, habits = self.rig.models[scan.sensor], state.habits[scan.sensor]
        if len(scan.velocity) == 0 and scan.sensor not in self.habits:
            scan = without_rates(sensor, scan)
        self.scans.append(scan._replace(velocity=habits["velocity"][0] * (not sensor.is_over_ground)))
        self.habits[scan.sensor] = habits

    def continued(self, rig: Rig, scans: list[Scan], states: list[State]) -> Self:
        """A copy with these scans too."""
        whole = replace(
            self,
            rig=rig,
            scans=[*self.scans],
            tracks=[*self.tracks],
            states=[*self.states],
            habits={**self.habits},
        )
        for scan, state in zip(scans, states, strict=True):
            whole.add(scan, state)
        return whole
