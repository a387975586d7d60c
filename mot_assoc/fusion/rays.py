"""Bearings as rays in the world: each sensor's latest ones, and the places where they cross."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.fusion.filtering import UNMEASURED_HEIGHT_STD
from mot_assoc.fusion.records import RAY, Scan
from mot_assoc.fusion.rig import Rig
from mot_assoc.lifecycle.votes import NO_CLASS

CROSSING_ODDS, SEEN_ODDS = 30.0, 10.0  # a sensor misses an object about once in ten scans
# A ray's odds of being real: in a sensor's first scan and in a later one; their bounds; what a miss does
FIRST_ODDS, NEW_ODDS, LEAST_ODDS, MOST_ODDS, MISS_ODDS = 1.0, 0.01, 0.005, 30.0, 0.2
LEAST_SECONDS = 1.0  # for which the rays of a silent sensor are kept
USUAL_SPEED, MOST_TURN = 15.0, 0.2  # metres and radians a second, by which an object leaves a new ray
MOST_RANGE_ERROR = 0.25  # as a share of the range; flatter crossings place nothing
GATE = 16.0
BATCH = 50_000  # crossings times rays, to bound the memory


class Crossings(NamedTuple):
    members: Ints  # a ray of each sensor, or -1
    positions: Floats
    covariances: Floats
    odds: Floats


def followed(rig: Rig, earlier: Records, scan: Scan, cols: Ints, period: float) -> Records:
    """The rays after a scan, those of `cols` first. A missed one stays, or its rivals would seem sure."""
    is_own = earlier["sensor"] == scan.sensor
    old, new = earlier[is_own], _rays(rig, scan, cols)
    others = earlier[~is_own & (scan.time - earlier["time"] <= max(6 * period, LEAST_SECONDS))]
    new["odds"] = NEW_ODDS if period else FIRST_ODDS
    if len(old) and len(new):
        angles = np.linalg.norm(new["direction"][:, None] - old["direction"], axis=2)
        reach = 4.0 / np.linalg.norm(new["normals"][:, 0], axis=1) + MOST_TURN * period
        nearest, is_again = angles.argmin(axis=1), angles.min(axis=1) < reach
        gains = np.clip(0.5 / (reach * len(new)), 2.0, MOST_ODDS)  # against rays spread over a radian
        new["odds"][is_again] = np.minimum(gains * old["odds"][nearest], MOST_ODDS)[is_again]
        elapsed = scan.time - old["time"][nearest]
        turns = angles.min(axis=1) / np.where(elapsed > 0, elapsed, np.inf)
        new["turn"][is_again] = np.nanmean([turns, old["turn"][nearest]], axis=0)[is_again]
        old = np.delete(old, nearest[is_again])
    old["odds"] *= MISS_ODDS
    return np.concatenate([new, old[old["odds"] > LEAST_ODDS], others])


def crossings(rig: Rig, rays: Records, scan: Scan, speed: float) -> Crossings:
    """Where this sensor's rays cross another's, each with the best ray of every further sensor."""
    sensors = rays["sensor"]
    pairs = np.argwhere((sensors == scan.sensor)[:, None] & (sensors != scan.sensor))
    kept, positions, covariances, odds = _cross(rays[pairs], scan.time, speed, rig.dims)
    pairs, members = pairs[kept], np.full((len(kept), len(rig.models)), -1)
    odds *= rays["odds"][pairs].prod(axis=1)
    np.put_along_axis(members, sensors[pairs], pairs, axis=1)
    for sensor in np.unique(sensors):
        theirs, lacking = np.flatnonzero(sensors == sensor), np.flatnonzero(members[:, sensor] < 0)
        size = 1 + BATCH // len(theirs)
        for first in range(0, len(lacking), size):
            rows = lacking[first : first + size]
            support = _support(rays[theirs], positions[rows], covariances[rows], scan.time)
            odds[rows] *= 1 + support.max(axis=1)
            members[rows, sensor] = np.where(support.max(axis=1) > 1, theirs[support.argmax(axis=1)], -1)
    order = np.argsort(np.trace(covariances, axis1=1, axis2=2))
    rows = order[np.unique(members[order], axis=0, return_index=True)[1]]  # each set by its best pair
    return Crossings(members[rows], positions[rows], covariances[rows], odds[rows])


def _rays(rig: Rig, scan: Scan, cols: Ints) -> Records:
    sensor, rotation, rays = rig.models[scan.sensor], scan.pose[:3, :3], np.zeros(len(cols), RAY)
    if len(cols):
        directions = sensor.locate(scan.measurements[cols], rotation)
        left = np.cross((0.0, 0.0, 1.0), directions)
        level = np.linalg.norm(left, axis=1, keepdims=True) + 1e-9
        across = (left / level**2, np.cross(directions, left) / level)
        for place, column in enumerate(sensor.angles):  # the bearing, and perhaps the elevation
            rays["normals"][:, place] = (
                across[place] @ rotation.T / scan.noises[cols, column, column, None] ** 0.5
            )
        rays["origin"], rays["direction"] = scan.pose[:3, 3], directions @ rotation.T
        rays["time"], rays["sensor"], rays["turn"] = scan.time, scan.sensor, np.nan
        rays["group"] = scan.classes[len(scan.rows) + cols] if len(scan.classes) else NO_CLASS
    return rays


def _normals(rays: Records, ranges: Floats, time: float, dims: int) -> Floats:
    """For a point at that range: its offset from the ray's origin, times these, is in standard deviations."""
    normals = rays["normals"][..., :dims]
    usual = np.minimum(USUAL_SPEED, MOST_TURN * ranges)
    moved = np.where(np.isnan(rays["turn"]), usual, rays["turn"] * ranges) * (time - rays["time"])
    scale = np.hypot(ranges[..., None], moved[..., None] * np.linalg.norm(normals, axis=-1))
    return np.asarray(normals / (scale[..., None] + 1e-12))


def _cross(pairs: Records, time: float, speed: float, dims: int) -> tuple[Ints, Floats, Floats, Floats]:
    """The pairs of rays that cross, with the position, its covariance and the odds of each."""
    first = pairs["origin"][:, :1, :dims]
    origins, directions = pairs["origin"][..., :dims] - first, pairs["direction"][..., :dims]
    baselines = np.linalg.norm(origins[:, 1:], axis=2)
    ranges = baselines.repeat(2, axis=1) + 1e-6
    prior = np.diag((1e-16, 1e-16, UNMEASURED_HEIGHT_STD**-2)[:dims])
    for _ in range(2):  # least squares, whose weights depend on the ranges
        normals = _normals(pairs, np.abs(ranges) + 1e-6 * (1 + baselines), time, dims)
        design, offsets = normals.reshape(-1, 4, dims), (normals @ origins[..., None]).reshape(-1, 4, 1)
        information = design.mT @ design
        ridge = 1e-12 * np.trace(information[:, :2, :2], axis1=1, axis2=2)[:, None, None] * np.eye(dims)
        covariances = np.linalg.inv(information + prior + ridge)
        positions = covariances @ (design.mT @ offsets)
        ranges = ((positions.mT - origins) * directions).sum(axis=2)
    misfits = ((design @ positions - offsets) ** 2).sum(axis=(1, 2))
    errors = np.sqrt((directions @ covariances * directions).sum(axis=2))
    groups = pairs["group"]
    kept = np.flatnonzero(
        (errors < MOST_RANGE_ERROR * ranges).all(axis=1)
        & (misfits < GATE)
        & (baselines[:, 0] > 2 * speed * (time - pairs["time"][:, 1]))  # not one place on one platform
        & ((groups[:, 0] == groups[:, 1]) | (groups == NO_CLASS).any(axis=1))
    )
    return (
        kept,
        (positions.mT + first)[kept, 0],
        covariances[kept],
        CROSSING_ODDS * np.exp(-misfits[kept] / 2),
    )


def _support(rays: Records, positions: Floats, covariances: Floats, time: float) -> Floats:
    """How much likelier each crossing is for each ray of a third sensor, as far as that passes through it."""
    dims = positions.shape[1]
    offsets = positions[:, None] - rays["origin"][:, :dims]
    ranges = (offsets * rays["direction"][:, :dims]).sum(axis=2)
    normals = _normals(rays, np.abs(ranges), time, dims)
    variances = 1 + (normals @ covariances[:, None] * normals).sum(axis=3)
    misfits = ((normals * offsets[:, :, None]).sum(axis=3) ** 2 / variances).sum(axis=2)
    # The density of the ray's angle there, against rays that are spread over a radian.
    sharpness = np.linalg.norm(normals[:, :, 0], axis=2) * ranges / np.sqrt(2 * np.pi * variances[..., 0])
    return np.asarray(SEEN_ODDS * rays["odds"] * np.maximum(sharpness, 0.0) * np.exp(-misfits / 2))
