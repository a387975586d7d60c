"""Bearings place an object only where those of two sensors cross.

Two rays in a plane nearly always cross, so most crossings are ghosts. One starts a track only if it is by far
the likeliest for both of its rays: by their elevations, by a third sensor, or because no other is left.

Likewise, a bearing from where a track's last one came is a mere glance. It refines the track, but says
nothing of its existence: any ghost along the ray would fit as well.
"""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.assignment.marginals import pair_probabilities
from mot_assoc.fusion.filtering import UNMEASURED_HEIGHT_STD
from mot_assoc.fusion.records import RAY, Scan
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Sensor
from mot_assoc.lifecycle.votes import NO_CLASS

MOST_RAYS = 128  # of one scan: more cross everywhere
CROSSING_ODDS, SURE = 30.0, 0.9
# A ray's odds of being real: in a sensor's first scan and in a later one; their bounds; what a miss does
FIRST_ODDS, NEW_ODDS, LEAST_ODDS, MOST_ODDS, MISS_ODDS = 1.0, 0.01, 0.005, 30.0, 0.2
LEAST_SECONDS = 1.0  # for which the rays of a silent sensor are kept
USUAL_SPEED, MOST_TURN = 15.0, 0.2  # metres and radians a second, by which an object leaves an old ray
MOST_RANGE_ERROR = 0.25  # as a share of the range; flatter crossings place nothing
GATE = 16.0


def mark_glances(tracks: Records, means: Floats, sensor: Sensor, scan: Scan) -> None:
    ours = means[:, :2] - scan.pose[:2, 3]
    last_x, last_y = means[:, 0] - tracks["ray_x"], means[:, 1] - tracks["ray_y"]
    crossed, lengths = ours[:, 0] * last_y - ours[:, 1] * last_x, np.hypot(*ours.T) * np.hypot(last_x, last_y)
    least_sine = min(
        max((sensor.noise_std[each] for each in sensor.angles), default=1) / MOST_RANGE_ERROR, 0.5
    )
    tracks["is_glance"] = bool(sensor.angles) & ~(np.abs(crossed) > least_sine * lengths)


def note_rays(tracks: Records, taken: Ints, scan: Scan) -> None:
    rows = taken[taken >= 0]
    tracks["ray_x"][rows], tracks["ray_y"][rows] = scan.pose[:2, 3]


def crossings(
    rig: Rig, earlier: Records, scan: Scan, cols: Ints, period: float, speed: float
) -> tuple[Ints, Floats, Floats, Records]:
    """The measurements that start a track, their positions with covariances, and the rays left waiting.

    `period` is the sensor's, or 0 in its first scan, and `speed` is its own.
    """
    found = [(cols[:0], np.empty((0, rig.dims)), np.empty((0, rig.dims, rig.dims)))]
    n_sensors = sum(model.gives_rays and model.starts_tracks for model in rig.models)
    if n_sensors < 2 or not len(cols) + len(earlier) > 0 or len(cols) > MOST_RAYS:
        return (*found[0], earlier)
    is_own = earlier["sensor"] == scan.sensor
    own = _followed(earlier[is_own], _rays(rig, scan, cols), period)
    others = earlier[~is_own & (scan.time - earlier["time"] <= max(6 * period, LEAST_SECONDS))]
    can_wait = period == 0 and n_sensors > 2  # for a third opinion
    for sensor in np.unique(others["sensor"]) if len(cols) and not can_wait else ():
        theirs = np.flatnonzero(others["sensor"] == sensor)
        rows, partners = np.repeat(np.arange(len(own)), len(theirs)), np.tile(theirs, len(own))
        pairs = np.column_stack([own[rows], others[partners]])
        kept, positions, covariances, odds = _cross(pairs, scan.time, speed, rig.dims)
        rows, partners = rows[kept], partners[kept]
        odds *= own["odds"][rows] * others["odds"][partners]
        odds *= _support(others[others["sensor"] != sensor], positions, covariances, scan.time)
        starts = np.searchsorted(rows, np.arange(len(own) + 1))
        is_sure = pair_probabilities(starts, partners, np.minimum(odds, 1e12), len(others)) > SURE
        is_sure &= own["col"][rows] >= 0
        found.append((own["col"][rows[is_sure]], positions[is_sure], covariances[is_sure]))
        own, others = np.delete(own, rows[is_sure]), np.delete(others, partners[is_sure])
    cols, positions, covariances = map(np.concatenate, zip(*found, strict=True))
    return cols, positions, covariances, np.concatenate([others, own])


def _followed(old: Records, new: Records, period: float) -> Records:
    """A sensor's rays after a scan. One that is missed stays a while, or its rivals would seem sure."""
    new["odds"] = NEW_ODDS if period else FIRST_ODDS
    if len(old) and len(new):
        angles = np.linalg.norm(new["direction"][:, None] - old["direction"], axis=2)
        reach = 4.0 / np.linalg.norm(new["normals"][:, 0], axis=1) + MOST_TURN * period
        nearest, is_again = angles.argmin(axis=1), angles.min(axis=1) < reach
        gains = np.clip(
            0.5 / (reach * len(new)), 2.0, MOST_ODDS
        )  # against rays that are spread over a radian
        new["odds"][is_again] = np.minimum(gains * old["odds"][nearest], MOST_ODDS)[is_again]
        old = np.delete(old, nearest[is_again])
    old["odds"], old["col"] = MISS_ODDS * old["odds"], -1
    return np.concatenate([new, old[old["odds"] > LEAST_ODDS]])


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
        rays["time"], rays["sensor"], rays["col"] = scan.time, scan.sensor, cols
        rays["group"] = scan.classes[len(scan.rows) + cols] if len(scan.classes) else NO_CLASS
    return rays


def _normals(rays: Records, ranges: Floats, time: float, dims: int) -> Floats:
    """For a point at that range: its offset from the ray's origin, times these, is in standard deviations."""
    normals = rays["normals"][..., :dims]
    moved = np.minimum(USUAL_SPEED, MOST_TURN * ranges) * (time - rays["time"])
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
    """How much likelier each crossing is for the other sensors' rays that pass through it."""
    odds, dims = np.ones(len(positions)), positions.shape[1]
    for sensor in np.unique(rays["sensor"]):
        theirs, best = rays[rays["sensor"] == sensor], np.zeros(len(positions))
        offsets = positions - theirs["origin"][0, :dims]
        for ray in theirs:
            ranges = offsets @ ray["direction"][:dims]
            normals = _normals(ray, np.abs(ranges), time, dims)
            variances = 1 + (normals @ covariances * normals).sum(axis=2)
            misfits = ((normals * offsets[:, None]).sum(axis=2) ** 2 / variances).sum(axis=1)
            # The density of the ray's angle there, against rays that are spread over a radian.
            sharpness = np.linalg.norm(normals[:, 0], axis=1) * ranges / np.sqrt(2 * np.pi * variances[:, 0])
            best = np.maximum(best, sharpness * np.exp(-misfits / 2))
        odds *= 1 + 10 * best / len(theirs)  # it misses an object about once in ten scans
    return odds
