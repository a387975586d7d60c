"""One scan, in time order: predict, gate, assign, update, start."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.assignment.solve import METHODS
from mot_assoc.fusion.bookkeeping import Circumstances, keep_books
from mot_assoc.fusion.filtering import as_bodies, expect, relinearised, start_tracks, update
from mot_assoc.fusion.gating import Expectation, chi_square_gate, choose_pairs, gated_costs
from mot_assoc.fusion.records import SHAPE, TRACK, Scan, State
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Bodies, Sensor
from mot_assoc.kernel import in_place_kernel
from mot_assoc.lifecycle.life import REMOVED, TIME_TOLERANCE
from mot_assoc.motion.models import Estimates

YOUNG_HITS = 5
UNKNOWN_SPEED_STD = 100.0
_NO_SHAPES = np.empty((0, 0))
_SHAPE_VALUES = np.array([TRACK.fields[name][1] // 8 for name in SHAPE])  # type: ignore[index]


def step(rig: Rig, state: State, scan: Scan, last_id: int) -> tuple[State, int]:
    """The state after the scan, and the last id given."""
    sensor, settings = rig.sensors[scan.sensor], rig.settings
    tracks, estimates, dt = predict(rig, state, scan.time)
    paths = state.sensor_paths.copy()
    if len(scan.velocity) == 0 and math.isnan(paths[scan.sensor, 0]):
        scan = _without_rates(sensor, scan)
    _follow_sensor(paths[scan.sensor], scan.time, scan.pose, scan.velocity)
    bodies = as_bodies(rig, estimates, shapes_of(tracks), scan.pose, paths[scan.sensor, 4:])
    expected = expect(sensor, bodies)
    lifetime = max(settings.max_lost_seconds, settings.max_unobserved_seconds)
    if dt > lifetime + TIME_TOLERANCE:  # after a pause in all scans, a track's gate would take anything
        expected.measurements[:] = np.nan

    rows, cols, residuals = _associate(rig, tracks, estimates, bodies, expected, scan)
    if sensor.iterations:
        young = np.flatnonzero(tracks["life"]["hits"][rows] < YOUNG_HITS)
        if len(young):
            prior = Estimates(*(each[rows[young]] for each in estimates))
            residuals[young], expected.jacobians[rows[young]] = relinearised(
                rig, prior, bodies.shapes[rows[young]], scan, cols[young], paths[scan.sensor, 4:]
            )
    update(rig, estimates, expected, rows, residuals, scan.noises.take(cols, axis=0))
    taken, n_new = np.full(len(scan.measurements), -1), 0
    taken[cols] = rows
    if sensor.starts_tracks and len(cols) < len(taken):
        left, new = start_tracks(rig, scan, np.flatnonzero(taken < 0), paths[scan.sensor, 4:])
        taken[left], n_new = len(tracks) + np.arange(len(left)), len(left)
        estimates = Estimates(*map(np.concatenate, zip(estimates, new, strict=True)))

    shapes = sensor.shapes(scan.measurements, scan.noises, scan.pose[:3, :3])
    miss_odds = math.log(max(1.0 - sensor.detection_probability, 1e-3))
    tracks, last_id = keep_books(
        tracks,
        taken,
        sensor.sees(bodies),
        scan.scores,
        scan.classes,
        _NO_SHAPES if shapes is None else shapes,
        Circumstances(
            scan.time,
            dt,
            miss_odds,
            settings.min_hits,
            settings.max_lost_seconds,
            settings.max_unobserved_seconds,
        ),
        (n_new, scan.sensor, scan.first_serial, last_id),
    )
    return State(scan.time, tracks, estimates, taken, paths), last_id


def _without_rates(sensor: Sensor, scan: Scan) -> Scan:
    """One pose does not show how fast a sensor moves, so its first range rates say next to nothing."""
    doubt = np.zeros(len(sensor.noise_std))
    doubt[sensor.rates] = UNKNOWN_SPEED_STD**2
    return scan._replace(noises=scan.noises + np.diag(doubt))


def predict(rig: Rig, state: State, time: float) -> tuple[Records, Estimates, float]:
    """The living tracks, their estimates at that time, and the seconds until then."""
    tracks, estimates = state.tracks, state.estimates
    living = (tracks["life"]["event"] != REMOVED).nonzero()[0]
    if len(living) < len(tracks):
        tracks, estimates = tracks.take(living), Estimates(*(each.take(living, axis=0) for each in estimates))
    dt = time - state.time if len(tracks) else 0.0
    return tracks, rig.motion.predict(estimates, dt, rig.dims), dt


def shapes_of(tracks: Records) -> Floats:
    """Length, width, height and yaw. Every field of a record has 8 bytes, so one `take` gathers them."""
    return tracks.view(np.float64).reshape(len(tracks), TRACK.itemsize // 8).take(_SHAPE_VALUES, axis=1)


@in_place_kernel
def _follow_sensor(path: Floats, time: float, pose: Floats, velocity: Floats) -> None:
    """A range rate depends on the sensor's own velocity. Unless it is given, the poses show it."""
    for axis in range(3):
        if len(velocity):
            path[4 + axis] = velocity[axis]
        elif math.isnan(path[0]):
            path[4 + axis] = 0.0
        elif time > path[0]:
            path[4 + axis] = (pose[axis, 3] - path[1 + axis]) / (time - path[0])
        path[1 + axis] = pose[axis, 3]
    path[0] = time


def _associate(
    rig: Rig, tracks: Records, estimates: Estimates, bodies: Bodies, expected: Expectation, scan: Scan
) -> tuple[Ints, Ints, Floats]:
    """The matched tracks, their measurements, and the residuals."""
    sensor, count = rig.sensors[scan.sensor], len(scan.measurements)
    gate = chi_square_gate(rig.settings.gate_probability, expected.measurements.shape[1])
    angles, groups = sum(1 << column for column in sensor.angles), scan.classes[count:]
    pairs = gated_costs(
        tracks, estimates.covariances, expected, scan.measurements, scan.noises, groups, angles, gate
    )
    rows, cols, costs, residuals = pairs
    odds = sensor.pair_odds(bodies, expected.measurements, scan.measurements, rows, cols)
    if odds is not None:
        kept = np.isfinite(odds)
        rows, cols, costs, residuals = rows[kept], cols[kept], (costs - odds)[kept], residuals[kept]
    chosen = choose_pairs(rows, cols, costs, len(tracks), count, METHODS[rig.settings.solver])
    return rows[chosen], cols[chosen], residuals.take(chosen, axis=0)
