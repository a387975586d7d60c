"""A rig's mountings, clocks and noises from its own logs, with no truth."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc.errors import InputError, choose
from mot_assoc.files import PathLike, refuse_to_overwrite
from mot_assoc.formats.rig_writing import Correction, write_rig
from mot_assoc.fusion import FusionTracker
from mot_assoc.pipeline.fuse_logs.recording import LoggedScan, Recording, read_recording
from mot_assoc.pipeline.registration.coarse import align
from mot_assoc.pipeline.registration.device import CLOCK, Device, devices_of, free_offsets, usual_reference
from mot_assoc.pipeline.registration.findings import Finding, conclude
from mot_assoc.pipeline.registration.fitting import Fit, fit
from mot_assoc.pipeline.registration.sightings import Collector

WIDER = 1.5  # on the noises, while the sensors are only roughly aligned
NARROWER, MORE_TRACKS = 0.8, 1.1  # a noise cut to that share must not break tracks into so many more
MOST_ROUNDS = 6
ROUGH_SCANS, MOST_SCANS = 450, 1800  # for each sensor; more would add time, and little accuracy
N_STRETCHES, MOST_ROWS = 6, 30_000


@dataclass(frozen=True)
class Calibration:
    estimates: pd.DataFrame  # sensor, quantity, stated, value, std, and why_unchanged (empty if estimated)
    reference: str  # the sensor that the others were aligned with


def calibrate_rig(
    rig_path: PathLike,
    out: PathLike,
    reference: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Calibration:
    """Write the rig file again, with each sensor's mounting, clock offset and noise as its log shows them.

    Mountings and clocks are relative, so those of the `reference` sensor stay. By default it is one that
    needs no mounting, or else the first that measures positions.
    """
    recording = read_recording(rig_path)
    refuse_to_overwrite(recording.files, [Path(out)])
    tracker, scans = recording.rig.tracker, recording.scans()
    if first := next((scan for scan in scans if len(scan.rows)), None):
        recording.feed(tracker, first)  # a rig of geodetic sensors takes its origin from that
    devices = devices_of(tracker, recording.poses)
    reference = usual_reference(devices) if reference is None else reference
    choose("the reference", reference, devices)

    rough, stretches = (_stretches(scans, most * len(devices)) for most in (ROUGH_SCANS, MOST_SCANS))
    fitted = _register(recording, rough, stretches, devices, reference, progress)
    findings, devices = conclude(fitted, reference, _may_narrow(recording, stretches, fitted.devices))
    corrections = {name: _correction(device, findings[name]) for name, device in devices.items()}
    write_rig(rig_path, out, corrections)
    rows = [{"sensor": name} | each._asdict() for name, found in findings.items() for each in found]
    return Calibration(pd.DataFrame(rows), reference)


def _register(
    recording: Recording,
    rough: list[list[LoggedScan]],
    stretches: list[list[LoggedScan]],
    devices: dict[str, Device],
    reference: str,
    progress: Callable[[int, int], None] | None,
) -> Fit:
    """A biased sensor makes tracks of its own, so each is brought near before it is tracked with the rest."""
    joined, fitted = [reference], None
    n_rounds = len(devices) + MOST_ROUNDS
    for done in range(n_rounds):
        if progress:
            progress(done, n_rounds)
        is_rough = done < len(devices)
        if waiting := [name for name in devices if name not in joined and done]:
            found = {
                name: align(devices[name], recording.logs[name], fitted) if fitted else (0.0, devices[name])
                for name in waiting
            }
            joined.append(max(found, key=lambda name: found[name][0]))
            devices[joined[-1]] = found[joined[-1]][1]
        tracked = {name: device.noisier(WIDER if is_rough else 1.0) for name, device in devices.items()}
        collector = _track(recording, rough if is_rough else stretches, tracked, joined)
        if sightings := collector.sightings(MOST_ROWS):
            free = free_offsets({name: devices[name] for name in joined}, reference)
            fitted, before = fit(devices, sightings, free), fitted
            devices = fitted.devices
            if not is_rough and before and _agree(before, fitted):
                break
    if fitted is None:
        raise InputError(f"{recording.path}: no track was found, so there is nothing to calibrate by")
    return fitted


def _stretches(scans: list[LoggedScan], most: int) -> list[list[LoggedScan]]:
    """All of a short recording, and parts from all over a long one."""
    if len(scans) <= most:
        return [scans]
    length = most // N_STRETCHES
    return [
        scans[start : start + length] for start in np.linspace(0, len(scans) - length, N_STRETCHES, dtype=int)
    ]


def _track(
    recording: Recording,
    stretches: list[list[LoggedScan]],
    devices: Mapping[str, Device],
    names: Collection[str],
) -> Collector:
    stated, collector, poses = recording.rig.tracker, Collector(recording.logs), recording.poses
    first, last = poses.times[[0, -1]] if poses else (-np.inf, np.inf)
    sensors = {name: device.sensor for name, device in devices.items()}
    for number, stretch in enumerate(stretches):
        tracker = FusionTracker(sensors, motion=stated.rig.motion, **asdict(stated.settings))
        scans = [each._replace(time=each.time + devices[each.sensor].offsets[CLOCK]) for each in stretch]
        for scan in sorted(scans, key=lambda scan: scan.time):
            if scan.sensor in names and first <= scan.time <= last:
                collector.note(scan.sensor, scan.rows, recording.feed(tracker, scan), number << 40)
    return collector


def _may_narrow(
    recording: Recording, stretches: list[list[LoggedScan]], devices: Mapping[str, Device]
) -> bool:
    """Real errors can have long tails, and a generous noise may be stated to cover them."""
    if all(device.noise_factors.min() > NARROWER for device in devices.values()):
        return True
    generous = {name: each.noisier(np.maximum(1 / each.noise_factors, 1.0)) for name, each in devices.items()}
    narrow, wide = (_track(recording, stretches, each, devices).n_tracks for each in (devices, generous))
    return narrow <= MORE_TRACKS * wide + 1


def _agree(before: Fit, after: Fit) -> bool:
    """Whether tracking again changed no estimate by more than its standard deviation."""
    if before.offsets.values.shape != after.offsets.values.shape:
        return False
    changes = [(after.offsets.values - before.offsets.values) / after.offsets.deviations]
    for name, errors in after.noise_errors.items():
        changes.append(
            np.log(after.devices[name].noise_factors / before.devices[name].noise_factors) / errors
        )
    return bool(np.abs(np.concatenate(changes)).max() < 1.0)


def _correction(device: Device, findings: list[Finding]) -> Correction:
    return Correction(
        device.sensor.mounting if device.offsets[:CLOCK].any() else None,
        device.offsets[CLOCK],
        device.sensor.noise_std,
        {each.quantity: each.std for each in findings if not each.why_unchanged},
    )
