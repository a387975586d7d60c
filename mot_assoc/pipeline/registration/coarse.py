"""A first alignment of one sensor's measurements with the others' tracks, before any of them are paired."""

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.formats.sensor_logs import SensorLog
from mot_assoc.pipeline.registration.device import CLOCK, OFFSETS, YAW, Device, coasted, per_offset
from mot_assoc.pipeline.registration.fitting import Fit, prior_deviations
from mot_assoc.pipeline.registration.sightings import Sightings, gaps, logged

FIRST_YAWS = np.radians(np.arange(-24, 25, 3))
NARROWING = np.geomspace(1.0, 0.05, 12)  # of the kernel, step by step
MOST_ROWS, MOST_PAIRS = 400, 40_000
GATE, UNMATCHED = 16.0, np.exp(-4.0)  # a squared distance; the kernel's value for fitting no track
BETTER = 1.1  # a score must beat that of the stated mounting by this factor,
CHANCE = 1.5  # and that of a wrong yaw by this one


def align(device: Device, log: SensorLog, others: Fit) -> tuple[float, Device]:
    """How well the log's rows can be made to lie on the tracks, and the device that does so.

    From each of several yaws, every measurement is drawn to the tracks near it, by a kernel that narrows.
    """
    rows, pairs = _pairs(log, others)
    if len(rows) == 0:
        return 0.0, device
    length = others.problem.resolution
    turned = [device.moved(yaw * np.eye(len(OFFSETS))[YAW] * device.is_mounted) for yaw in FIRST_YAWS]
    scores, found = zip(*(_climb(each, rows, pairs, length) for each in turned), strict=True)
    best = int(np.argmax([after for _, after in scores]))
    score, aligned = _climb(found[best], rows, pairs, length)
    before = [before for before, _ in scores]
    stated, chance = before[len(before) // 2], np.median(before) * device.is_mounted
    is_better = score[1] > max(BETTER * stated, CHANCE * chance) + 10.0
    return (score[1], aligned) if is_better else (stated, device)


def _pairs(log: SensorLog, others: Fit) -> tuple[Ints, Sightings]:
    """Some of the log's rows, each with every track that there is at its time."""
    parts = (
        (seen.times + others.devices[name].offsets[CLOCK], seen.tracks, seen.states, seen.shapes)
        for name, seen in others.sightings.items()
    )
    times, tracks, states, shapes = map(np.concatenate, zip(*parts, strict=True))
    order, reach = np.argsort(times), 2 * np.quantile(gaps(times, tracks), 0.9)
    starts, ends = np.searchsorted(times[order], [log.times - reach, log.times + reach])
    usable = np.flatnonzero((ends > starts) & ~log.blank & np.isfinite(log.measurements).all(axis=1))
    listed: list[tuple[int, int]] = []
    for row in np.random.default_rng(0).permutation(usable)[:MOST_ROWS]:
        near = order[starts[row] : ends[row]]
        near = near[np.argsort(np.abs(times[near] - log.times[row]))]
        listed += [(row, each) for each in near[np.unique(tracks[near], return_index=True)[1]]]
        if len(listed) > MOST_PAIRS:
            break
    rows, partners = np.array(listed, int).reshape(-1, 2).T
    states = coasted(states[partners], log.times[rows] - times[partners])
    return np.unique(rows, return_inverse=True)[1], logged(
        log, rows, tracks[partners], states, shapes[partners]
    )


def _climb(device: Device, rows: Ints, pairs: Sightings, length: float) -> tuple[tuple[float, float], Device]:
    """The scores before and after, and the moved device. `length` is how exact the tracks are."""
    free: Bools = device.possible
    pairs = pairs._replace(states=coasted(pairs.states, device.offsets[CLOCK]))
    line = device.linearise(pairs)
    slopes = device.slopes(pairs, line.residuals, free)
    floor = 2 * line.variances + length**2 * np.square(line.jacobians).sum(axis=2)
    reach = np.square(slopes) @ per_offset(max(1.0, 4 * length), np.radians(1.5), 0.2)[free] ** 2
    near = (line.residuals**2 / (floor + reach)).sum(axis=1) < GATE
    rows, residuals, slopes, floor, reach = (
        each[near] for each in (rows, line.residuals, slopes, floor, reach)
    )

    def kernel(change: Floats, variances: Floats) -> Floats:
        return np.asarray(np.exp(-0.5 * ((residuals - slopes @ change) ** 2 / variances).sum(axis=1)))

    change, precision = np.zeros(free.sum()), (0.2 * prior_deviations(length)[free]) ** -2
    for width in NARROWING:
        variances = floor + width**2 * reach
        fits = kernel(change, variances)
        weights = (fits / (UNMATCHED + np.bincount(rows, fits)[rows]))[:, None] / variances
        weighted = (slopes * weights[..., None]).reshape(-1, len(change)).T
        normal = weighted @ slopes.reshape(-1, len(change)) + np.diag(precision)
        change = np.linalg.solve(normal, weighted @ residuals.ravel())
    before, after = (
        float(np.log1p(np.bincount(rows, kernel(each, floor)) / UNMATCHED).sum())
        for each in (0 * change, change)
    )
    return (before, after), device.moved(change @ np.eye(len(OFFSETS))[free])
