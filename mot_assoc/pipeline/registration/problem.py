"""All sightings as one linear problem, in the order of their tracks and times."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats
from mot_assoc.pipeline.registration.device import CLOCK, Device, Linearised, coasted, resolution
from mot_assoc.pipeline.registration.paths import whiten_and_smooth
from mot_assoc.pipeline.registration.sightings import Sightings

OUTLIER = 4.5  # standard deviations
VAGUE = 1e3  # a track's prior, in units of the finest noise
MEDIAN_DEVIATION = 0.6745  # of a unit normal


class Filtered(NamedTuple):
    """A row for each measured number."""

    innovations: Floats  # over their standard deviations; the first column is that of the measurements
    deviations: Floats  # in the measurements' units
    states: Floats


class Problem:
    """Linearised about the states that the sightings hold."""

    def __init__(self, devices: Mapping[str, Device], sightings: Mapping[str, Sightings]) -> None:
        self.devices, self.sightings = devices, sightings
        self.lines = {name: devices[name].linearise(seen) for name, seen in sightings.items()}
        self.used = {name: _inliers(line) for name, line in self.lines.items()}
        self.resolution = min(map(resolution, self.lines.values()))

        widths = {name: line.residuals.shape[1] for name, line in self.lines.items()}
        times, tracks, states = (
            np.concatenate([np.repeat(part(name), widths[name], axis=0) for name in sightings])
            for part in (
                lambda name: sightings[name].times + devices[name].offsets[CLOCK],
                lambda name: sightings[name].tracks,
                lambda name: sightings[name].states,
            )
        )
        order = np.lexsort((times, tracks))
        times, states, self.tracks = times[order], states[order], tracks[order]
        ends = np.cumsum([line.residuals.size for line in self.lines.values()])
        self._places = dict(zip(sightings, np.split(np.argsort(order), ends[:-1]), strict=True))
        is_first = np.diff(self.tracks, prepend=-1) > 0
        self._steps = np.where(is_first, np.nan, np.diff(times, prepend=0.0))
        # The filter starts at zero, so it follows the departure from each track's first state.
        firsts = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
        self._origins = np.hstack([states[firsts, : states.shape[1] // 2], np.zeros_like(states[:, ::2])])
        self._departures = states - self._origins
        self._whole = {name: self._whitened(name, line.noises) for name, line in self.lines.items()}

    def filter(
        self,
        drifts: Floats,
        slopes: Mapping[str, Floats] | None = None,
        noises: Mapping[str, Floats] | None = None,
        explained: Floats | None = None,
    ) -> Filtered:
        """`drifts` has a row for each track. `explained` are the offsets to take off, by their `slopes`."""
        width = next(iter(slopes.values())).shape[2] if slopes else 0
        jacobians, values = np.empty(self._origins.shape), np.zeros((len(self.tracks), 1 + width))
        scales = np.empty(len(self.tracks))
        for name, places in self._places.items():
            whole = self._whitened(name, noises[name]) if noises and name in noises else self._whole[name]
            whitener, scales[places], jacobians[places], values[places, 0] = whole
            if slopes and width:
                values[places, 1:] = (whitener @ np.nan_to_num(slopes[name])).reshape(-1, width)
        if explained is not None:
            values = values[:, :1] - values[:, 1:] @ explained[:, None]
        values[:, 0] += np.einsum("ij,ij->i", jacobians, self._departures)
        vague = (VAGUE * max(self.resolution, 0.1)) ** 2
        accelerations = drifts[:, :, None] * np.eye(drifts.shape[1])
        whitened, deviations, states = whiten_and_smooth(
            self._steps, accelerations[self.tracks], jacobians, values, vague
        )
        return Filtered(whitened, deviations * scales, states + self._origins)

    def smoothed(self, filtered: Filtered, delays: Mapping[str, float]) -> dict[str, Sightings]:
        """The sightings with their new states, each sensor's so many seconds later."""
        return {
            name: seen._replace(states=coasted(self.of(name, filtered.states)[:, 0], delays.get(name, 0.0)))
            for name, seen in self.sightings.items()
        }

    def of(self, name: str, numbers: Floats) -> Floats:
        """One sensor's part, by sighting and column."""
        return numbers[self._places[name].reshape(self.lines[name].residuals.shape)]

    def _whitened(self, name: str, noises: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        line, used = self.lines[name], self.used[name][:, None, None]
        factors = np.where(used, noises, np.eye(noises.shape[1]))
        scales = np.sqrt(np.diagonal(factors, axis1=1, axis2=2))
        if np.count_nonzero(factors) == scales.size:
            whitener = used * np.eye(noises.shape[1]) / scales[:, None]
        else:
            factors = np.linalg.cholesky(factors)
            whitener, scales = used * np.linalg.inv(factors), np.diagonal(factors, axis1=1, axis2=2)
        jacobians = (whitener @ np.nan_to_num(line.jacobians)).reshape(scales.size, -1)
        return (
            whitener,
            scales.ravel(),
            jacobians,
            (whitener @ np.nan_to_num(line.residuals)[..., None]).ravel(),
        )


def _inliers(line: Linearised) -> Bools:
    """Clutter that joined a track must not count. The limit widens where the noise is understated."""
    sizes = np.abs(line.residuals) / np.sqrt(line.variances)
    usual = np.fmax(np.median(np.nan_to_num(sizes), axis=0) / MEDIAN_DEVIATION, 1.0)
    return np.asarray((sizes < OUTLIER * usual).all(axis=1) & np.isfinite(line.jacobians).all(axis=(1, 2)))
