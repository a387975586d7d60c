"""One scan, in time order: predict, gate, assign, update, start."""

import math
from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.assignment.solve import METHODS
from mot_assoc.fusion.bookkeeping import Circumstances, keep_books
from mot_assoc.fusion.gating import Expectation, chi_square_gate, choose_pairs, gated_costs
from mot_assoc.fusion.poses import IDENTITY
from mot_assoc.fusion.records import SHAPE, TRACK, Scan, State
from mot_assoc.fusion.sensors import Bodies, Sensor
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.kernel import in_place_kernel
from mot_assoc.lifecycle.life import REMOVED
from mot_assoc.motion.models import Estimates, Motion

VAGUE = 1e3  # a new track's prior, in units of its measurement's noise
UNMEASURED_HEIGHT_STD = 2.0
YOUNG_HITS = 5
_UNTURNED = IDENTITY[:3, :3]
_NO_NOISES, _NO_SHAPES = np.empty((0, 0, 0)), np.empty((0, 0))
_SHAPE_VALUES = np.array([TRACK.fields[name][1] // 8 for name in SHAPE])  # type: ignore[index]


@dataclass(frozen=True)
class Rig:
    """All that stays the same from scan to scan."""

    sensors: tuple[Sensor, ...]
    motion: Motion
    settings: FusionSettings
    dims: int

    def empty_state(self) -> State:
        estimates = self.motion.start(np.empty((0, self.dims)), np.eye(self.dims))
        paths = np.full((len(self.sensors), 7), np.nan)
        return State(-math.inf, np.empty(0, TRACK), estimates, np.empty(0, np.int64), paths)


def step(rig: Rig, state: State, scan: Scan, last_id: int) -> tuple[State, int]:
    """The state after the scan, and the last id given."""
    sensor, settings = rig.sensors[scan.sensor], rig.settings
    tracks, estimates, dt = predict(rig, state, scan.time)
    paths = state.sensor_paths.copy()
    _follow_sensor(paths[scan.sensor], scan.time, scan.pose, scan.velocity)
    bodies = _as_bodies(rig, estimates, shapes_of(tracks), scan.pose, paths[scan.sensor, 4:])
    expected = _expect(sensor, bodies)

    rows, cols, residuals = _associate(rig, tracks, estimates, bodies, expected, scan)
    if sensor.iterations:
        young = np.flatnonzero(tracks["life"]["hits"][rows] < YOUNG_HITS)
        if len(young):
            prior = Estimates(*(each[rows[young]] for each in estimates))
            residuals[young], expected.jacobians[rows[young]] = _relinearised(
                rig, prior, bodies.shapes[rows[young]], scan, cols[young], paths[scan.sensor, 4:]
            )
    _update(rig, estimates, expected, rows, residuals, scan.noises.take(cols, axis=0))
    taken, n_new = np.full(len(scan.measurements), -1), 0
    taken[cols] = rows
    if sensor.starts_tracks and len(cols) < len(taken):
        left, new = _start(rig, scan, np.flatnonzero(taken < 0), paths[scan.sensor, 4:])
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


def _as_bodies(rig: Rig, estimates: Estimates, shapes: Floats, pose: Floats, velocity: Floats) -> Bodies:
    dims, means = rig.dims, estimates.means
    positions, velocities = means[:, :dims], means[:, dims : 2 * dims] - velocity[:dims]
    if pose is IDENTITY:
        return Bodies(positions, velocities, shapes, _UNTURNED)
    rotation = pose[:dims, :dims]
    return Bodies((positions - pose[:dims, 3]) @ rotation, velocities @ rotation, shapes, pose[:3, :3])


def _expect(sensor: Sensor, bodies: Bodies) -> Expectation:
    measurements, jacobians = sensor.linearise(bodies)
    if bodies.rotation is not _UNTURNED:
        dims = bodies.positions.shape[1]
        jacobians = (jacobians.reshape(-1, dims) @ bodies.rotation[:dims, :dims].T).reshape(jacobians.shape)
    noises = sensor.model_noise(bodies, measurements)
    parts = (measurements, jacobians, _NO_NOISES if noises is None else noises)
    return Expectation(*(np.array(part, np.float64, order="C") for part in parts))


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


def _update(
    rig: Rig, estimates: Estimates, expected: Expectation, rows: Ints, residuals: Floats, noises: Floats
) -> None:
    observed = residuals.shape[1]
    if len(expected.noises):
        noises = noises[:, :observed, :observed] + expected.noises[rows]
    rig.motion.update(estimates, rows, residuals, expected.jacobians.take(rows, axis=0, mode="clip"), noises)


def _residuals(sensor: Sensor, measurements: Floats, expected: Expectation) -> Floats:
    residuals = measurements[:, : expected.measurements.shape[1]] - expected.measurements
    for column in sensor.angles:
        residuals[:, column] = (residuals[:, column] + math.pi) % (2 * math.pi) - math.pi
    return residuals


def _relinearised(
    rig: Rig, prior: Estimates, shapes: Floats, scan: Scan, cols: Ints, velocity: Floats
) -> tuple[Floats, Floats]:
    """Residuals and Jacobians as of the updated state, for a prior too vague to linearise at."""
    sensor, guess = rig.sensors[scan.sensor], prior
    for remaining in range(sensor.iterations, -1, -1):
        expected = _expect(sensor, _as_bodies(rig, guess, shapes, scan.pose, velocity))
        # y = z - h(guess) + H (guess - prior)
        shift = expected.jacobians @ (guess.means - prior.means)[:, : expected.jacobians.shape[2], None]
        residuals = _residuals(sensor, scan.measurements[cols], expected) + shift[:, :, 0]
        if remaining:
            guess = Estimates(*(each.copy() for each in prior))
            _update(rig, guess, expected, np.arange(len(cols)), residuals, scan.noises[cols])
    return residuals, expected.jacobians


def _start(rig: Rig, scan: Scan, cols: Ints, velocity: Floats) -> tuple[Ints, Estimates]:
    """A vague track where each measurement points, updated with it. Returns those that could be placed."""
    sensor, dims = rig.sensors[scan.sensor], rig.dims
    measurements, local = scan.measurements[cols], np.zeros((len(cols), 3))
    located = np.asarray(sensor.locate(measurements, scan.pose[:3, :3]))
    local[:, : located.shape[1]] = located
    deviations = np.sqrt(scan.noises[cols].max(axis=0).diagonal())
    deviations[list(sensor.angles)] *= np.nan_to_num(np.abs(local)).max()  # an angle's error grows with range
    spread = np.full(dims, VAGUE * deviations.max())
    spread[sensor.dimensions :] = UNMEASURED_HEIGHT_STD
    estimates = rig.motion.start(
        (local @ scan.pose[:3, :3].T + scan.pose[:3, 3])[:, :dims], np.diag(spread**2)
    )

    expected = _expect(
        sensor, _as_bodies(rig, estimates, np.full((len(cols), 4), np.nan), scan.pose, velocity)
    )
    residuals = _residuals(sensor, measurements, expected)
    _update(rig, estimates, expected, np.arange(len(cols)), residuals, scan.noises[cols])
    placed = np.isfinite(estimates.means).all(axis=1)
    return cols[placed], Estimates(*(each[placed] for each in estimates))
