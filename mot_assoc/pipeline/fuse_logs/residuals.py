"""How well each sensor's measurements fit the tracks, from a sample of a run."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from mot_assoc.fusion import FusionTracker, FusionTracks
from mot_assoc.fusion.ground import GroundView
from mot_assoc.pipeline.fuse_logs.recording import LoggedScan, Recording
from mot_assoc.pipeline.registration.device import Device, devices_of, free_offsets, usual_reference
from mot_assoc.pipeline.registration.findings import MOST_NOISE_ERROR
from mot_assoc.pipeline.registration.fitting import Fit, fit
from mot_assoc.pipeline.registration.sightings import Collector, gaps

SAMPLE_SCANS, SAMPLE_ROWS, ITERATIONS = 400, 3000, 4
SIGNIFICANT = 5.0  # standard deviations
HARMFUL_BIAS, HARMFUL_NOISE = 0.5, 2.0  # in units of the stated noise; as a factor on it
GUESSED_BIAS = 1.0
FEW_ROWS, LEAST_SHARED = 50, 0.7
SHARED_SCANS = 5  # a track is shared at a time if the other sensor sees it within so many of its scans
COLUMNS = ["sensor", "column", "mean", "spread", "stated", "joined", "detection_probability", "clutter_rate"]


class Residuals:
    """Watches the scans in the middle of a run, so that its cost does not grow with the logs."""

    def __init__(self, recording: Recording, n_scans: int) -> None:
        self._recording, self._collector = recording, Collector(recording.logs)
        self._sample = range((n_scans - SAMPLE_SCANS) // 2, (n_scans + SAMPLE_SCANS) // 2)

    def note(self, index: int, scan: LoggedScan, tracks: FusionTracks) -> None:
        if index in self._sample:
            self._collector.note(scan.sensor, scan.rows, tracks)

    def report(self, tracker: FusionTracker, joined: Mapping[str, int]) -> tuple[pd.DataFrame, list[str]]:
        """A row for each column of each sensor, and notes on what calibration would mend."""
        devices = devices_of(tracker, self._recording.poses)
        sightings = self._collector.sightings(SAMPLE_ROWS)
        fitted = fit(devices, sightings, {}, ITERATIONS) if sightings else None
        rows, signs = [], []
        for name, log in self._recording.logs.items():
            columns = [("", np.nan, np.nan, np.nan)]
            if fitted and name in sightings:
                columns = _statistics(fitted, name, devices[name])
            share = joined[name] / max(int((~log.blank).sum()), 1)
            rows += [(name, *column, share, *tracker.learned(name)) for column in columns]
        if fitted:
            signs = _apart(fitted) or _biases(fitted) or _understated(fitted)
        advice = f"To mend that, try: mot-assoc fuse calibrate {self._recording.path} --out FIXED.toml"
        return pd.DataFrame(rows, columns=COLUMNS), [*signs, advice] if signs else []


def _statistics(fitted: Fit, name: str, stated: Device) -> list[tuple[str, float, float, float]]:
    """The spread is the noise that explains the residuals: their own is less, as the tracks follow them."""
    seen = fitted.sightings[name]
    lines = [device.linearise(seen) for device in (fitted.devices[name], stated)]
    spreads = [np.sqrt(np.nanmedian(line.variances, axis=0)) for line in lines]
    return list(zip(stated.columns(seen), np.nanmean(lines[0].residuals, axis=0), *spreads, strict=False))


def _apart(fitted: Fit) -> list[str]:
    """A large bias leaves no residual, because each sensor then keeps tracks of its own."""
    notes = {}
    for name, other in permutations(fitted.sightings, 2):
        seen, theirs, device = fitted.sightings[name], fitted.sightings[other], fitted.devices[other]
        bodies = device.bodies(seen)[0]
        # A rig need not state a field of view, so what the other has measured bounds it too.
        expected = device.model.measure(bodies)
        low, high = np.nanquantile(device.converted(theirs)[0][:, : expected.shape[1]], (0.01, 0.99), axis=0)
        in_view = device.model.sees(bodies) & ((low <= expected) & (expected <= high)).all(axis=1)
        in_view &= (theirs.times.min() <= seen.times) & (seen.times <= theirs.times.max())
        steps = gaps(theirs.times, theirs.tracks)
        reach = SHARED_SCANS * steps.sum() / max(len(steps), 1)
        # One key orders by track, and then by time.
        first, span = theirs.times.min(), np.ptp(theirs.times) + 2 * reach
        keys, own = (
            np.sort(each.tracks * span + (each.times - first)) for each in (theirs, seen.take(in_view))
        )
        is_shared = np.searchsorted(keys, own + reach) > np.searchsorted(keys, own - reach)
        if len(own) >= FEW_ROWS:
            notes[name, other] = is_shared.mean()
    return [
        f"{name} and {other} share only {share:.0%} of their tracks where both see, as if one were misaligned"
        for (name, other), one_way in notes.items()
        if name < other and (share := max(one_way, notes.get((other, name), 1.0))) < LEAST_SHARED
    ]


def _biases(fitted: Fit) -> list[str]:
    """One step of calibration shows whether there is a bias, and whether it matters."""
    devices = {name: fitted.devices[name] for name in fitted.sightings}
    reference = usual_reference(devices)
    free = {name: mask for name, mask in free_offsets(devices, reference).items() if mask.any()}
    if not free:
        return []
    step, notes = fit(devices, fitted.sightings, free, 1, fitted.log_drifts).offsets, []
    owners = np.repeat(list(free), [mask.sum() for mask in free.values()])
    for name, mask in free.items():
        own, seen = owners == name, fitted.sightings[name]
        line = devices[name].linearise(seen)
        values, covariance = step.values[own], step.covariance[np.ix_(own, own)]
        change = devices[name].slopes(seen, line.residuals, mask) @ values
        bias = np.sqrt(np.nanmean(change**2 / line.variances, axis=0)).max()
        # Where a box shows its object's centre is a guess, and its error stays the same from scan to scan.
        is_guessed = any(isinstance(devices[each].model, GroundView) for each in (name, reference))
        is_harmful = bias > (GUESSED_BIAS if is_guessed else HARMFUL_BIAS)
        if is_harmful and values @ np.linalg.solve(covariance, values) > SIGNIFICANT**2 + own.sum():
            notes.append(f"{name}: its measurements are biased against those of {reference}")
    return notes


def _understated(fitted: Fit) -> list[str]:
    notes = []
    for name, errors in fitted.noise_errors.items():
        device, width = fitted.devices[name], fitted.problem.lines[name].residuals.shape[1]
        is_known = errors[:width].max() < MOST_NOISE_ERROR and not device.model.is_correlated
        if is_known and (np.log(device.noise_factors) - 2 * errors).max() > np.log(HARMFUL_NOISE):
            notes.append(f"{name}: the spread of its residuals is far above its noise_std")
    return notes
