"""Which estimates the data support. The others stay as the rig states them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats
from mot_assoc.pipeline.registration.device import (
    CLOCK,
    OFFSETS,
    TILTS,
    TURNS,
    Device,
    free_offsets,
    per_offset,
)
from mot_assoc.pipeline.registration.fitting import Estimate, Fit, fit, per_sensor, prior_deviations

SIGNIFICANT = 4.0  # standard deviations
MOST_NOISE_ERROR = 0.25  # as a share
LEAST_SHARED, LEAST_MOVING = 20, 0.05  # sightings; their share

REFERENCE = "it is the reference, to which the other sensors are aligned"
ALONE = "there is no second sensor to compare with"
UNSEEN = "its measurements joined no track"
UNSHARED = "no shared tracks link it to the reference; if they should, check its mounting by hand"
NO_RANGE = "no sensor measures a distance"
STILL = "nothing moves"
UNCERTAIN = "these logs do not tell it well enough"
LEVEL = "no tilt shows"
LONG_TAILS = "most errors are smaller, but a smaller noise breaks tracks"
NOT_FILTERED = "its errors are not independent from scan to scan"


class Finding(NamedTuple):
    quantity: str
    stated: float
    value: float
    std: float  # NaN where it was left unchanged
    why_unchanged: str


def conclude(
    fitted: Fit, reference: str, may_narrow: bool
) -> tuple[dict[str, list[Finding]], dict[str, Device]]:
    """What was found of each sensor, and the devices with only that corrected."""
    reasons, linked = {}, _linked(fitted, reference)
    possible = free_offsets(fitted.devices, reference)
    for name in fitted.devices:
        reason = "" if name in linked else UNSHARED if name in fitted.sightings else UNSEEN
        if name == reference:
            reason = REFERENCE if len(fitted.devices) > 1 else ALONE
        reasons[name] = np.full(len(OFFSETS), reason, object)
        if not reason and not _moves(fitted, name):
            reasons[name][CLOCK] = STILL
        reasons[name][(reasons[name] == "") & ~possible[name]] = NO_RANGE

    free = {name: reasons[name] == "" for name in fitted.devices}
    full = fitted = _refit(fitted, free)
    places = [(name, offset) for name, mask in free.items() for offset in np.flatnonzero(mask).tolist()]
    for place, reason in _unsupported(
        full.offsets, [offset for _, offset in places], full.problem.resolution
    ):
        reasons[places[place][0]][places[place][1]] = reason
    told = {name: mask & (reasons[name] == "") for name, mask in free.items()}
    if any((told[name] != free[name]).any() for name in free):
        fitted = _refit(full, told)

    # What was left unchanged may be wrong too, so the uncertainty is that of the fit with everything free.
    deviations, findings, devices = per_sensor(full.offsets.deviations, free), {}, {}
    for name, device in fitted.devices.items():
        errors = np.hypot(deviations[name], device.offsets - full.devices[name].offsets)
        noises, devices[name] = _noises(device, fitted.noise_errors.get(name), may_narrow)
        findings[name] = _offsets(device, errors, reasons[name]) + noises
    return findings, devices


def _refit(fitted: Fit, free: dict[str, Bools]) -> Fit:
    devices = {
        name: replace(each, offsets=each.offsets * free[name]) for name, each in fitted.devices.items()
    }
    return fit(devices, fitted.sightings, free, log_drifts=fitted.log_drifts)


def _linked(fitted: Fit, reference: str) -> set[str]:
    """The sensors that share tracks with the reference, or with one that does."""
    tracks = {name: seen.tracks for name, seen in fitted.sightings.items()}
    linked = [reference] if reference in tracks else []
    for name in linked:
        linked += [
            other
            for other in tracks
            if other not in linked
            and min(np.isin(tracks[a], tracks[b]).sum() for a, b in ((name, other), (other, name)))
            >= LEAST_SHARED
        ]
    return set(linked)


def _moves(fitted: Fit, name: str) -> bool:
    """Whether tracks move by more than the noise. Smoothed noise alone would pass for a little motion."""
    seen, line = fitted.sightings[name], fitted.problem.lines[name]
    values = fitted.devices[name].converted(seen)[0][:, : line.residuals.shape[1]] - line.residuals
    _, firsts, tracks = np.unique(seen.tracks, return_index=True, return_inverse=True)
    ways = (values - values[firsts[tracks]]) ** 2 / line.variances
    return bool((ways > SIGNIFICANT**2).any(axis=1).mean() > LEAST_MOVING)


def _unsupported(estimate: Estimate, offsets: list[int], resolution: float) -> list[tuple[int, str]]:
    """The worst is held first: where two offsets can stand in for each other, the second is then known."""
    useful = per_offset(max(0.3, 2 * resolution), math.radians(1.0), 0.05)[offsets]
    widest, is_tilt = prior_deviations(resolution)[offsets] / 3, np.isin(offsets, range(len(OFFSETS))[TILTS])
    (values, covariance), left = estimate, np.ones(len(offsets), bool)
    held: list[tuple[int, str]] = []
    while True:
        deviations = np.sqrt(np.abs(covariance.diagonal()))
        is_evident = (np.abs(values) > SIGNIFICANT * deviations) & (deviations < widest)
        is_weak = left & ~is_evident & ((deviations > useful) | is_tilt)
        if not is_weak.any():
            return held
        worst = int(np.argmax(is_weak * deviations / useful))
        held.append((worst, UNCERTAIN if deviations[worst] > useful[worst] else LEVEL))
        gain, left[worst] = covariance[worst] / covariance[worst, worst], False
        values, covariance = values - gain * values[worst], covariance - np.outer(gain, covariance[worst])


def _offsets(device: Device, errors: Floats, reasons: Floats) -> list[Finding]:
    stated, values = (_place(sensor.mounting) for sensor in (device.stated, device.sensor))
    values[TURNS] = np.unwrap([stated[TURNS], values[TURNS]], axis=0)[1]
    stated[CLOCK], values[CLOCK] = 0.0, device.offsets[CLOCK]
    rows = zip(OFFSETS, stated, values, np.where(reasons == "", errors, np.nan), reasons, strict=True)
    return [Finding(*row) for row, is_possible in zip(rows, device.possible, strict=True) if is_possible]


def _place(mounting: Floats) -> Floats:
    roll, yaw = np.arctan2(mounting[(2, 1), (1, 0)], mounting[(2, 0), (2, 0)])
    return np.array([*mounting[:3, 3], roll, np.arcsin(np.clip(0.0 - mounting[2, 0], -1, 1)), yaw, 0.0])


def _noises(device: Device, errors: Floats | None, may_narrow: bool) -> tuple[list[Finding], Device]:
    stated = device.stated.noise_std
    reasons = [UNSEEN] * len(stated)
    if device.model.is_correlated:
        reasons = [NOT_FILTERED] * len(stated)
    elif errors is not None:
        reasons = [UNCERTAIN if error > MOST_NOISE_ERROR else "" for error in errors]
    if not may_narrow:
        factors = np.broadcast_to(device.noise_factors, len(stated))
        reasons = [
            reason or LONG_TAILS * bool(factor < 1) for reason, factor in zip(reasons, factors, strict=True)
        ]
    told = np.array(reasons) == ""
    device = replace(device, noise_factors=np.where(told, device.noise_factors, 1.0))
    values = np.array(device.sensor.noise_std)
    deviations = np.where(told, values * (np.nan if errors is None else errors), np.nan)
    rows = zip(
        (f"noise_std {each}" for each in device.stated.columns),
        stated,
        values,
        deviations,
        reasons,
        strict=False,
    )
    return [Finding(*row) for row in rows], device
