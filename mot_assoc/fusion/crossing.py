"""Bearings place an object only where those of two sensors cross.

Two rays in a plane nearly always cross, so most crossings are ghosts. One counts only if it is by far the
likeliest for all of its rays: by their elevations, by a third sensor, or because no other is left. Tracks
can turn into ghosts too, where objects line up and swap rays. So while a ray stays unexplained, the rays of
tracks are matched anew with it, and a better crossing moves the track that held them.

Likewise, a bearing from where a track's last one came is a mere glance. It refines the track, but says
nothing of its existence: any ghost along the ray would fit as well.
"""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.fusion.filtering import start_at
from mot_assoc.fusion.rays import MOST_RANGE_ERROR, Crossings, crossings, followed
from mot_assoc.fusion.records import FREE, VISIBLE, Scan, State
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Sensor
from mot_assoc.lifecycle.life import NO_ID, REMOVED
from mot_assoc.motion.models import Estimates

MOST_RAYS, MOST_REMATCHED = 128, 32  # of one scan: more cross everywhere
SURE, LIKELY = 0.9, 0.3
CROSSED = 0.5  # the least existence of a track that starts where three rays cross
LOYALTY = 10.0  # the odds for each further ray that one track holds already
NEAR = 9.0  # squared deviations, within which a track is at a crossing
ROUNDS = 30  # of belief propagation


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


def cross_rays(
    rig: Rig, state: State, scan: Scan, novelty: Floats, period: float, speed: float
) -> tuple[Ints, list[Estimates], Records]:
    """The measurements that start a track, their estimates, and the rays. Ghosts are mended in place.

    `period` is the sensor's, or 0 in its first scan, and `speed` is its own. `novelty`, the existence of
    each measurement as a new track, is raised in place.
    """
    tracks, taken, has_range = state.tracks, state.taken, [not model.gives_rays for model in rig.models]
    n_sensors = sum(model.gives_rays and model.starts_tracks for model in rig.models)
    is_unplaced = ~(state.views[:, has_range, VISIBLE] > LIKELY).any(axis=1) & (len(taken) <= MOST_REMATCHED)
    cols = np.flatnonzero(np.append(is_unplaced, True)[taken])
    if n_sensors < 2 or len(cols) > MOST_RAYS or not len(cols) + len(state.rays):
        return cols[:0], [], state.rays
    rays = followed(rig, state.rays, scan, cols, period)
    rays["holder"][: len(cols)] = np.append(tracks["serial"], FREE)[taken[cols]]

    # A row of -1 stands for no track, and for no ray.
    living = np.flatnonzero(tracks["life"]["event"] != REMOVED)
    row_of = dict(zip(tracks["serial"][living].tolist(), living.tolist(), strict=True))
    holders = np.array([row_of.get(serial, -1) for serial in rays["holder"].tolist()] + [-1])
    is_unexplained = (rays["odds"] > LIKELY) & (_existence(state, holders[:-1]) < LIKELY)
    if not is_unexplained.any() or (period == 0 and n_sensors > 2):  # a first scan waits for a third opinion
        return cols[:0], [], rays
    found = crossings(rig, rays, scan, speed)
    rows, rivals = _winners(state, found, holders[found.members])
    is_current = found.members[rows, scan.sensor] < len(cols)
    rows, rivals = rows[is_current], rivals[is_current]
    if not len(rows):
        return cols[:0], [], rays

    members, births = found.members[rows], cols[found.members[rows, scan.sensor]]
    new = start_at(rig, scan, births, found.positions[rows], found.covariances[rows], state.motion_memory)
    heirs = _take_over(state, new, rivals)
    is_new = heirs < 0
    taken[births[is_new]] = -1
    novelty[births] = np.maximum(novelty[births], CROSSED * ((members >= 0).sum(axis=1) > 2))
    serials = np.where(is_new, scan.first_serial + births, np.append(tracks["serial"], FREE)[heirs])
    rays["holder"][members[members >= 0]] = serials[(members >= 0).nonzero()[0]]
    return births[is_new], [Estimates(*(each[is_new] for each in new))], rays


def _existence(state: State, rows: Ints) -> Floats:
    return np.asarray(np.append(state.tracks["life"]["existence"], 0.0)[rows])


def _winners(state: State, found: Crossings, holders: Ints) -> tuple[Ints, Ints]:
    """The sure crossings that have no track yet, and the tracks that lose a ray to each and keep no other."""
    existence, n_rays = _existence(state, holders), (found.members >= 0).sum(axis=1)
    n_held = (holders[:, :, None] == holders[:, None]).sum(axis=2)
    odds = found.odds * LOYALTY ** ((n_held - 1) * existence).max(axis=1)
    is_sure, is_likely = _probabilities(found.members, odds) > SURE, existence > LIKELY

    dims = found.positions.shape[1]
    offsets = np.vstack([state.estimates.means[:, :dims], np.zeros(dims)])[holders] - found.positions[:, None]
    is_near = (offsets @ np.linalg.inv(found.covariances) * offsets).sum(axis=2) < NEAR
    is_owner = (is_likely & is_near) | ((holders >= 0) & (n_held == n_rays[:, None]))
    # Two rays prove too little to take one from a track.
    rows = np.flatnonzero(is_sure & ~is_owner.any(axis=1) & ((n_rays > 2) | ~is_likely.any(axis=1)))
    return rows, np.where(np.isin(holders[rows], holders[is_owner & is_sure[:, None]]), -1, holders[rows])


def _probabilities(members: Ints, odds: Floats) -> Floats:
    """Of each crossing, given that no two share a ray: belief propagation. A member of -1 is none."""
    free = np.ones(members.shape)  # the chance that no other crossing takes the ray
    for _ in range(ROUNDS):
        claims = (odds * free.prod(axis=1))[:, None] / free * (members >= 0)
        rivals = np.bincount(members.ravel() + 1, claims.ravel())[members + 1] - claims
        free = np.sqrt(free / (1.0 + rivals))  # damped, or it would swing
    odds = odds * free.prod(axis=1)
    return np.asarray(odds / (1.0 + odds))


def _take_over(state: State, new: Estimates, rivals: Ints) -> Ints:
    """Move to each crossing its nearest rival with an id, which is returned. Remove the others."""
    heirs, (places, sensors) = np.full(len(rivals), -1), (rivals >= 0).nonzero()
    losers, life = rivals[places, sensors], state.tracks["life"]
    distances = np.linalg.norm(new.means[places, :2] - state.estimates.means[losers, :2], axis=1)
    for _, place, row in sorted(zip(distances, places, losers, strict=True)):
        if heirs[place] < 0 and row not in heirs and life["id"][row] != NO_ID:
            heirs[place] = row
            for ours, theirs in zip(state.estimates, new, strict=True):
                ours[row] = theirs[place]
            state.views[row, :, VISIBLE] = 1.0
    removed = np.setdiff1d(losers, heirs)
    life["event"][removed], state.taken[np.isin(state.taken, removed)] = REMOVED, -1
    return heirs
