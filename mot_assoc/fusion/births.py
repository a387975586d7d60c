"""Stage 6, start: new candidates.

Each likely pair of a candidate is a new candidate, and so is each measurement alone. `lifetimes.py` gives
the ids.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.compiling.kernel import called_kernel, in_place_kernel, kernel
from mot_assoc.fusion.association import Association
from mot_assoc.fusion.costs import Background
from mot_assoc.fusion.crossing import UNMEASURED_HEIGHT_STD, place_at_crossings
from mot_assoc.fusion.gating import GatedPairs
from mot_assoc.fusion.kinds import STARTING, write_shares
from mot_assoc.fusion.lifetimes import least_candidate
from mot_assoc.fusion.records import Learned, RigArrays, Scan
from mot_assoc.fusion.shapes import start_shape
from mot_assoc.fusion.table import TrackTable, blank_tracks, take_tracks
from mot_assoc.fusion.updating import Updater, correct
from mot_assoc.lifecycle.life import NO_ID, REMOVED, begin_life
from mot_assoc.lifecycle.votes import NO_CLASS, start_vote
from mot_assoc.motion.kalman import copy_gaussian
from mot_assoc.motion.mixtures import combine

VAGUE = 1e3  # a new candidate's position before its first update, in noise deviations
LEAST_BRANCH = 0.05  # of the existence that its measurement has as a new object


@kernel
def branch(
    statistics: Records,
    tracks: TrackTable,
    updater: Updater,
    pairs: GatedPairs,
    association: Association,
    other: Background,
) -> tuple[TrackTable, Ints]:
    """A copy of each candidate for each of its likely measurements, updated with it; and its parent."""
    parents, chosen, count = np.empty(len(pairs.cols), np.int64), np.empty(len(pairs.cols), np.int64), 0
    for pair in range(len(pairs.cols)):
        row, col = pairs.rows[pair], pairs.cols[pair]
        least = max(
            LEAST_BRANCH * other.new[col] * association.unexplained[col],
            least_candidate(statistics[updater.scan.sensor]),
        )
        if tracks.records[row].life.id == NO_ID and association.probabilities[pair] > least:
            parents[count], chosen[count] = row, pair
            count += 1
    branches = take_tracks(tracks, parents[:count])
    for row in range(count):
        track, pair = branches.records[row], chosen[row]
        track.life.existence, track.detection = association.probabilities[pair], pairs.cols[pair]
        correct(branches, row, updater, parents[row], track.detection)
    return branches, parents[:count]


@kernel
def relinearise(branches: TrackTable, tracks: TrackTable, parents: Ints, updater: Updater) -> None:
    """Update each branch again from its parent, linearised where the first update put it (an iterated EKF).

    A candidate's prediction is too vague to linearise an angle at. `updater` is that of the branches.
    """
    for row in range(len(parents) if updater.sensors[updater.scan.sensor].angles else 0):
        for mode in range(tracks.weights.shape[1]):
            branches.weights[row, mode] = tracks.weights[parents[row], mode]
            copy_gaussian(tracks.modes[parents[row], mode], branches.modes[row, mode])
        correct(branches, row, updater, row, branches.records[row].detection)


@kernel
def place_births(
    rig: RigArrays,
    learned: Learned,
    tracks: TrackTable,
    scan: Scan,
    located: Floats,
    association: Association,
    other: Background,
) -> tuple[Floats, Floats]:
    """For each measurement as a new object: its existence, or 0; and a vague Gaussian of its position.

    `located` says roughly where each is, in the sensor's frame.
    """
    sensor, dims, count = rig.sensors[scan.sensor], rig.settings[0].dims, len(scan.scores)
    existence, places = np.zeros(count, np.float64), np.zeros((count, dims + 1, dims), np.float64)
    if sensor.gives_rays:
        place_at_crossings(rig, learned.rays, tracks, scan.sensor, association.unexplained, existence, places)
        return existence, places
    least = least_candidate(learned.statistics[scan.sensor])
    for col in range(count if sensor.starts_tracks else 0):
        if association.unexplained[col] * other.new[col] > least:
            existence[col] = association.unexplained[col] * other.new[col]
            _place(sensor, scan.pose, located[col], scan.noises[col], places[col])
    return existence, places


@kernel
def start_candidates(
    rig: RigArrays, learned: Learned, tracks: TrackTable, scan: Scan, existence: Floats, places: Floats
) -> TrackTable:
    """A candidate for each measurement that has an existence, as it is before its first update."""
    count = 0
    for value in existence:
        count += value > 0.0
    born, row = blank_tracks(tracks, count), 0
    for col in range(len(existence)):
        if existence[col] > 0.0:
            label = scan.classes[col] if len(scan.classes) else NO_CLASS
            _begin(born.records[row], scan, col, existence[col])
            for sensor in range(len(learned.statistics)):
                view = born.views[row, sensor]
                view.visible, view.last_seen, view.gap = (
                    learned.statistics[sensor].visible_share,
                    scan.time,
                    0.0,
                )
                view.score_odds = np.nan
            set_prior(rig, learned.kinds, born, row, label, places[col])
            row += 1
    return born


@kernel
def update_born(born: TrackTable, updater: Updater) -> None:
    """Update each new candidate with its measurement. One that this cannot place is removed."""
    for row in range(len(born.records)):
        correct(born, row, updater, row, born.records[row].detection)
        if math.isnan(born.moments[row, -1, 0]):
            born.records[row].life.existence, born.records[row].life.event = 0.0, REMOVED


@called_kernel
def set_prior(rig: RigArrays, kinds: Floats, tracks: TrackTable, row: int, label: int, place: Floats) -> None:
    """Give a track the prior of its class's motion model. `place` is a Gaussian of its position."""
    motion, weights, modes = motion_of(rig.motions, label), tracks.weights[row], tracks.modes[row]
    tracks.records[row].motion = motion
    for mode in range(len(weights)):
        weights[mode] = rig.prior_weights[motion, mode]
        copy_gaussian(rig.prior_modes[motion, mode], modes[mode])
        copy_gaussian(place[:-1], modes[mode])
        copy_gaussian(place[-1:], modes[mode, -1:])
    if rig.motions[motion].has_kinds:
        write_shares(kinds, label, STARTING, weights)
    combine(weights, modes, tracks.moments[row])


@in_place_kernel
def motion_of(motions: Records, label: int) -> int:
    for number in range(1, len(motions)):
        if motions[number].label == label:
            return number
    return 0


@in_place_kernel
def _place(sensor: Record, pose: Floats, local: Floats, noise: Floats, place: Floats) -> None:
    distance, variance = math.sqrt(local[0] ** 2 + local[1] ** 2 + local[2] ** 2), 0.0
    for axis in range(sensor.width):  # an angle's error grows with the range
        variance = max(variance, noise[axis, axis] * (distance**2 if sensor.angles >> axis & 1 else 1.0))
    for axis in range(place.shape[1]):
        place[axis, axis] = VAGUE**2 * variance if axis < sensor.dimensions else UNMEASURED_HEIGHT_STD**2
        place[-1, axis] = pose[axis, 3]
        for other in range(3):
            place[-1, axis] += pose[axis, other] * local[other]


@in_place_kernel
def _begin(track: Record, scan: Scan, col: int, existence: float) -> None:
    begin_life(track.life, scan.time, existence)
    start_vote(track.vote)
    start_shape(track)
    track.life.hits = 0  # its first is recorded with those of all other tracks
    track.serial, track.family, track.promised, track.group = scan.first_serial + col, -1, NO_ID, NO_CLASS
    track.score, track.score_odds, track.streak, track.interval = np.nan, np.nan, 0.0, 0.0
    track.detection, track.detection_chance, track.in_view = col, 0.0, True
    track.sensors = track.reported = 0
