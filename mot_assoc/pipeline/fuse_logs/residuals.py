"""How well each sensor's measurements fit the tracks, from a sample of a run."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from mot_assoc.fusion import FusionTracker, FusionTracks
from mot_assoc.pipeline.fuse_logs.recording import LoggedScan, Recording
from mot_assoc.pipeline.registration.device import devices_of, usual_reference
from mot_assoc.pipeline.registration.fitting import Fit, fit
from mot_assoc.pipeline.registration.sightings import Collector, gaps

SAMPLE_SCANS, SAMPLE_ROWS, ITERATIONS = 400, 3000, 4
SIGNIFICANT = 5.0  # standard deviations
HARMFUL_BIAS, HARMFUL_NOISE = 0.5, 2.0  # in units of the stated noise; as a factor on it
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
                line, stated = fitted.problem.lines[name], devices[name].linearise(fitted.sightings[name])
                spreads = [
                    np.sqrt(np.nanmedian(np.diagonal(each.noises, axis1=1, axis2=2), axis=0))
                    for each in (fitted.devices[name].linearise(fitted.sightings[name]), stated)
                ]
                means = np.nanmean(line.residuals, axis=0)
                columns = list(zip(devices[name].columns(sightings[name]), means, *spreads, strict=False))
                least = np.abs(np.log(spreads[0] / spreads[1])) - 2 * fitted.noise_errors[name].min()
                if least.max() > np.log(HARMFUL_NOISE) and not devices[name].model.is_correlated:
                    signs.append(f"{name}: the spread of its residuals is far from its noise_std")
            share = joined[name] / max(int((~log.blank).sum()), 1)
            rows += [(name, *column, share, *tracker.learned(name)) for column in columns]
        if fitted:
            signs = _apart(fitted) or _biases(fitted) or signs
        advice = f"To mend that, try: mot-assoc fuse calibrate {self._recording.path} --out FIXED.toml"
        return pd.DataFrame(rows, columns=COLUMNS), [*signs, advice] if signs else []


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
    reference = usual_reference({name: fitted.devices[name] for name in fitted.sightings})
    free = {name: fitted.devices[name].possible for name in fitted.sightings if name != reference}
    if not free:
        return []
    moved, notes, start = fit(fitted.devices, fitted.sightings, free, 1, fitted.log_drifts), [], 0
    for name, mask in free.items():
        part, seen, line = (
            slice(start, start := start + mask.sum()),
            fitted.sightings[name],
            fitted.problem.lines[name],
        )
        values, covariance = moved.offsets.values[part], moved.offsets.covariance[part, part]
        change = fitted.devices[name].slopes(seen, line.residuals, mask) @ values
        bias = np.sqrt(np.nanmean(change**2 / np.diagonal(line.noises, axis1=1, axis2=2), axis=0)).max()
        if bias > HARMFUL_BIAS and values @ np.linalg.solve(covariance, values) > SIGNIFICANT**2 + len(
            values
        ):
            notes.append(
                f"{name}: its measurements are biased against {reference}'s, by {bias:.1f} times their noise"
            )
    return notes
