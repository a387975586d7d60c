"""A bearing has no range, so it starts a candidate only where it crosses another sensor's.

Two rays in a plane nearly always cross, and most crossings are ghosts. One counts if it is by far the
likeliest for both of its rays: by their elevations, by a third sensor's ray through it, or because no other
is left.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.marginals import pair_probabilities
from mot_assoc.assignment.problem import filled, filled_ints
from mot_assoc.compiling.kernel import called_kernel, in_place_kernel, kernel
from mot_assoc.fusion.measuring import BEARING, ELEVATION
from mot_assoc.fusion.records import RAY, Learned, RigArrays, Scan
from mot_assoc.fusion.table import TrackTable
from mot_assoc.lifecycle.life import REMOVED
from mot_assoc.motion import kalman

UNMEASURED_HEIGHT_STD = 3000.0  # metres: from the ground to an airliner
MOST_RANGE_ERROR = 0.25  # as a share of the range: an object that is less sure has no place
MOST_RAYS = 128  # of one scan: more cross everywhere
MOST_MISSES = 2  # scans, for which a ray stays that was missed
SAME_RAY = 6.0  # deviations, within which a later ray is of the same object
USUAL_SPEED = 5.0  # m/s, at which an object leaves an older ray
CROSSING_ODDS = 300.0  # that two rays which meet are of one object, if neither has another crossing
THIRD_MISSES = 0.1  # the chance that a further sensor has no ray of that object
SURE = 0.9  # the probability from which a crossing starts a candidate
FREE, DOUBTFUL, HELD = range(3)  # a ray of no track; of one that may be a ghost; of a sure one


@in_place_kernel
def has_range(gaussian: Floats, origin: Floats, n_axes: int) -> bool:
    """Whether the position's error is small against its distance from the origin."""
    squared_range, variance = 0.0, 0.0
    for axis in range(n_axes):
        squared_range += (gaussian[-1, axis] - origin[axis]) ** 2
        variance += gaussian[axis, axis]
    return variance < MOST_RANGE_ERROR**2 * squared_range


@kernel
def with_rays(rig: RigArrays, learned: Learned, scan: Scan, directions: Floats) -> Learned:
    """If this is a scan of bearings, its rays replace the sensor's last ones, and come first.

    A ray that it missed stays for a while, or the crossings of its rivals would seem sure.
    """
    sensor = rig.sensors[scan.sensor]
    if not (sensor.gives_rays and sensor.starts_tracks):
        return learned
    count = len(directions) if len(directions) <= MOST_RAYS else 0
    rays = np.empty(count + len(learned.rays), RAY)
    for col in range(count):
        _set_ray(rays[col], sensor, scan, directions[col], scan.noises[col])
    new = rays[:count]
    for old in learned.rays:
        if old.sensor == scan.sensor and old.misses < MOST_MISSES and not _is_seen_again(old, new):
            rays[count] = old
            rays[count].misses += 1
            count += 1
    for old in learned.rays:
        if old.sensor != scan.sensor:
            rays[count] = old
            count += 1
    return Learned(learned.statistics, learned.kinds, learned.unexplained, rays[:count])


@in_place_kernel
def _is_seen_again(old: Record, rays: Records) -> bool:
    is_seen = False
    for index in range(len(rays)):
        squared = 2.0 - 2.0 * kalman.dot(old.direction, rays[index].direction)
        is_seen |= squared < SAME_RAY**2 * old.variances[0]
    return is_seen


@in_place_kernel
def note_holders(rays: Records, records: Records, sensor: int, taken: Ints) -> None:
    for col in range(min(len(rays), len(taken)) if len(taken) <= MOST_RAYS else 0):
        if rays[col].sensor == sensor and taken[col] >= 0 and records[taken[col]].life.existence > 0.5:
            rays[col].holder = records[taken[col]].serial


@kernel
def place_at_crossings(
    rig: RigArrays,
    rays: Records,
    tracks: TrackTable,
    sensor: int,
    unexplained: Floats,
    existence: Floats,
    places: Floats,
) -> None:
    """Write an existence and a position for each unexplained bearing of the scan that has a sure crossing.

    If a track held the other ray, it was a ghost, and so were those that it had swapped rays with.
    """
    n_own, n_unexplained = 0, 0
    while n_own < len(rays) and rays[n_own].sensor == sensor:
        n_unexplained += rays[n_own].misses == 0 and unexplained[n_own] > 0.5
        n_own += 1
    if n_unexplained == 0 or n_own == len(rays):
        return
    holders, claims = _claims(rig, rays, tracks)
    for col in range(n_own):
        is_free = unexplained[col] > 0.5 if rays[col].misses == 0 else claims[col] == FREE
        claims[col] = FREE if is_free else HELD
    for col, other in enumerate(_sure_crossings(rays, claims, n_own, len(rig.sensors), places.shape[2])):
        if other >= 0 and rays[col].misses == 0:
            existence[col] = 0.5
            _cross(rays[col], rays[other], places[col], np.empty((2, 3), np.float64))
            if holders[other] >= 0:
                _remove_ghosts(rays, holders, rays[col], places[col], tracks.records)


@kernel
def _remove_ghosts(rays: Records, holders: Ints, free: Record, place: Floats, records: Records) -> None:
    """Remove the tracks that hold other sensors' rays through the place where a free ray has crossed them."""
    slopes = np.empty(place.shape[1], np.float64)
    for index in range(len(rays)):
        is_held = holders[index] >= 0 and rays[index].sensor != free.sensor
        if is_held and _density(rays[index], place, free.time, slopes) > 1.0:
            records[holders[index]].life.event = REMOVED


@kernel
def _sure_crossings(rays: Records, claims: Ints, n_own: int, n_sensors: int, dims: int) -> Ints:
    """For each of the first rays: the other ray of its likeliest crossing that is sure, or -1."""
    chosen, best_odds = filled_ints(n_own, -1), filled(n_own, 0.0)
    for partner in range(n_sensors):
        starts, others, odds = _crossings(rays, claims, n_own, partner, dims)
        probabilities = pair_probabilities(starts, others, odds, len(rays))
        for col in range(n_own):
            for pair in range(starts[col], starts[col + 1]):
                if probabilities[pair] > SURE and odds[pair] > best_odds[col]:
                    chosen[col], best_odds[col] = others[pair], odds[pair]
    return chosen


@kernel
def _claims(rig: RigArrays, rays: Records, tracks: TrackTable) -> tuple[Ints, Ints]:
    """For each ray: the row of its track, or -1; and FREE, DOUBTFUL or HELD.

    Where objects line up, tracks can swap rays and turn into ghosts. A third sensor then stops seeing them.
    """
    holders, claims = np.empty(len(rays), np.int64), np.empty(len(rays), np.int64)
    for index in range(len(rays)):
        holders[index], claims[index] = -1, FREE
        for row in range(len(tracks.records)):
            track = tracks.records[row]
            if track.serial == rays[index].holder and track.life.event != REMOVED:
                holders[index], claims[index] = (
                    row,
                    DOUBTFUL if _may_be_ghost(rig, tracks.views[row], track) else HELD,
                )
    return holders, claims


@in_place_kernel
def _may_be_ghost(rig: RigArrays, views: Records, track: Record) -> bool:
    is_hidden = False
    for sensor in range(len(views)):
        if rig.sensors[sensor].gives_rays:
            is_hidden |= views[sensor].visible < 0.5
        elif track.sensors >> sensor & 1 and views[sensor].visible > 0.5:
            return False
    return is_hidden


@kernel
def _crossings(rays: Records, claims: Ints, n_own: int, partner: int, dims: int) -> tuple[Ints, Ints, Floats]:
    """The odds that each of the first rays and each of the partner's are of one object, as in a `Problem`."""
    starts, others = np.empty(n_own + 1, np.int64), np.empty(n_own * len(rays), np.int64)
    odds, count = np.empty(len(others), np.float64), 0
    place, scratch = np.empty((dims + 1, dims), np.float64), np.empty((2, 3), np.float64)
    for col in range(n_own):
        starts[col] = count
        for other in range(n_own, len(rays) if claims[col] == FREE else 0):
            if rays[other].sensor == partner and claims[other] != HELD:
                fit = _cross(rays[col], rays[other], place, scratch)
                if fit > 0.0:
                    others[count] = other
                    odds[count] = CROSSING_ODDS * fit * _support(rays, claims, col, other, place, scratch[0])
                    count += 1
    starts[n_own] = count
    return starts, others[:count], odds[:count]


@called_kernel
def _cross(ray: Record, other: Record, place: Floats, scratch: Floats) -> float:
    """Write the Gaussian of the place where two rays cross. Returns how well they meet, from 0 to 1."""
    dims, ours, theirs = place.shape[1], ray.direction, other.direction
    east, north = other.origin[0] - ray.origin[0], other.origin[1] - ray.origin[1]
    sine = ours[0] * theirs[1] - ours[1] * theirs[0]
    ranges = (east * theirs[1] - north * theirs[0]) / sine, (east * ours[1] - north * ours[0]) / sine
    if not (0.0 < ranges[0] < np.inf and ranges[1] > 0.0):
        return 0.0
    for axis in range(dims):
        for entry in range(dims):
            place[axis, entry] = 0.0
        place[axis, axis] = ranges[0] ** 2 if axis < 2 else max(ranges[0], UNMEASURED_HEIGHT_STD) ** 2
        place[-1, axis] = ray.origin[axis] + ranges[0] * ours[axis]
    squared, slopes = 0.0, scratch[0, :dims]
    for each in (ray, other):
        for angle in range(2):
            offset = _set_slopes(each, angle, place[-1], ray.time, slopes)
            squared += offset * offset / kalman.update(place, slopes, -offset, scratch[1])
    n_axes = 2 if ray.variances[1] == np.inf and other.variances[1] == np.inf else dims
    is_placed = has_range(place, ray.origin, n_axes) and has_range(place, other.origin, n_axes)
    return math.exp(-0.5 * squared) if is_placed else 0.0


@in_place_kernel
def _support(rays: Records, claims: Ints, col: int, other: int, place: Floats, slopes: Floats) -> float:
    """How much likelier the crossing of these two rays is for the rays of all further sensors."""
    product, total, is_supported = 1.0, 0.0, False
    for index in range(len(rays)):  # each sensor's rays are side by side
        ray = rays[index]
        if ray.sensor == rays[col].sensor or ray.sensor == rays[other].sensor:
            continue
        total += _density(ray, place, rays[col].time, slopes[: place.shape[1]])
        if index + 1 == len(rays) or rays[index + 1].sensor != ray.sensor:
            product, total, is_supported = product * (THIRD_MISSES + total), 0.0, is_supported or total > 1.0
    # Two rays alone prove too little to take one from a track.
    return product if is_supported or claims[other] == FREE else 0.0


@in_place_kernel
def _density(ray: Record, place: Floats, time: float, slopes: Floats) -> float:
    """Of the ray's bearing, in radians, if it points at that place."""
    squared, density = 0.0, 0.0
    for angle in range(1, -1, -1):
        offset, variance = _set_slopes(ray, angle, place[-1], time, slopes), 1.0
        for axis in range(len(slopes)):
            variance += slopes[axis] * kalman.dot(place[axis], slopes)
        squared += offset * offset / variance
        density = _range_of(ray, place[-1]) * math.sqrt(kalman.dot(slopes, slopes) / (math.tau * variance))
    return max(density, 0.0) * math.exp(-0.5 * squared)


@in_place_kernel
def _set_slopes(ray: Record, angle: int, position: Floats, time: float, slopes: Floats) -> float:
    """How far the position is beside the ray (angle 0) or above it (1), in deviations; and that's slopes."""
    variance = _range_of(ray, position) ** 2 * ray.variances[angle] + (USUAL_SPEED * (time - ray.time)) ** 2
    offset = 0.0
    for axis in range(len(slopes)):
        slopes[axis] = ray.normals[angle, axis] / math.sqrt(variance)
        offset += slopes[axis] * (position[axis] - ray.origin[axis])
    return offset


@in_place_kernel
def _range_of(ray: Record, position: Floats) -> float:
    """Along the ray; negative behind its sensor."""
    total = 0.0
    for axis in range(len(position)):
        total += ray.direction[axis] * (position[axis] - ray.origin[axis])
    return total


@in_place_kernel
def _set_ray(ray: Record, sensor: Record, scan: Scan, direction: Floats, noise: Floats) -> None:
    x, y, z = direction[0], direction[1], direction[2]
    level = math.sqrt(x * x + y * y) + 1e-12
    for axis in range(3):
        to_world = scan.pose[axis]
        ray.origin[axis], ray.direction[axis] = to_world[3], kalman.dot(to_world, direction)
        ray.normals[0, axis] = (x * to_world[1] - y * to_world[0]) / level
        ray.normals[1, axis] = level * to_world[2] - z * (x * to_world[0] + y * to_world[1]) / level
    ray.variances[0] = ray.variances[1] = np.inf
    for axis in range(sensor.width):
        if sensor.quantities[axis] == BEARING:
            ray.variances[0] = noise[axis, axis] * level**2
        elif sensor.quantities[axis] == ELEVATION:
            ray.variances[1] = noise[axis, axis]
    ray.time, ray.sensor, ray.misses, ray.holder = scan.time, scan.sensor, 0, -1
