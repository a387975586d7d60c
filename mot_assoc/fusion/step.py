"""One scan, in time order: predict, gate, associate, update, start."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Records
from mot_assoc.assignment.solve import METHODS
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.fusion.association import AMBIGUOUS, ASSOCIATIONS, associate
from mot_assoc.fusion.bookkeeping import Moment, close_books, open_books
from mot_assoc.fusion.crossing import cross_rays, mark_glances, note_rays
from mot_assoc.fusion.filtering import as_bodies, expect, start_tracks, weighted_update
from mot_assoc.fusion.gating import Expectation, Pairs, chi_square_gate, gated_pairs
from mot_assoc.fusion.habits import follow_sensor, usual_interval
from mot_assoc.fusion.records import SHAPE, TRACK, Scan, State
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Bodies, Sensor
from mot_assoc.lifecycle.life import REMOVED
from mot_assoc.motion.models import Estimates

UNKNOWN_SPEED_STD = 100.0
_NO_SHAPES, _AT_REST = np.empty((0, 0)), np.zeros(3)
_SHAPE_VALUES = np.array([TRACK.fields[name][1] // 8 for name in SHAPE])  # type: ignore[index]


def step(rig: Rig, state: State, scan: Scan, last_id: int) -> tuple[State, int]:
    """The state after the scan, and the last id given."""
    sensor, settings = rig.models[scan.sensor], rig.settings
    tracks, estimates, views, dt = predict(rig, state, scan.time)
    habits, intervals = _extended(state.habits[scan.sensor]), state.intervals.copy()
    velocity = np.empty(3)
    if _follow(habits, scan.time, scan.pose, scan.velocity, velocity):
        scan = without_rates(sensor, scan)
    if sensor.is_over_ground:
        velocity = _AT_REST
    bodies = as_bodies(rig, estimates, shapes_of(tracks), scan.pose, velocity)
    expected, in_view, places = (
        expect(sensor, bodies),
        np.array(sensor.sees(bodies), bool),
        np.ascontiguousarray(bodies.positions),
    )
    if sensor.gives_rays:
        mark_glances(tracks, estimates.means, sensor, scan)
    now = Moment(scan.time, dt, float(scan.sensor), float(scan.first_serial), float(last_id))
    open_books(rig.rules, habits, tracks, views, intervals, places, in_view, scan.measurements, now)

    pairs = gate_scan(rig, habits, tracks, estimates, bodies, expected, scan)
    is_joint, method = ASSOCIATIONS[settings.association], METHODS[settings.solver]
    taken, novelty, outcomes, shares = associate(
        habits, tracks, pairs[:4], scan.measurements, scan.scores, is_joint, method
    )
    # One pair does not show a velocity. While it is ambiguous, both of its ends also go on by themselves.
    ambiguous = np.append(outcomes[:, AMBIGUOUS], -1.0)[taken]  # -1 for a measurement that no track took
    branched = taken[ambiguous > 0]
    added = [Estimates(*(each.take(branched, axis=0) for each in estimates))] if len(branched) else []
    weighted_update(rig, tracks, estimates, bodies, expected, pairs, shares, scan, velocity)
    births = ambiguous.nonzero()[0] if sensor.starts_tracks else branched[:0]
    rays = state.rays
    if sensor.gives_rays and sensor.starts_tracks:
        updated = state._replace(tracks=tracks, estimates=estimates, taken=taken, views=views)
        period, speed = habits["period"][0], math.hypot(*velocity)
        births, crossed, rays = cross_rays(rig, updated, scan, novelty, period, speed)
        is_held = taken[ambiguous > 0] >= 0  # a track that has lost its ray to a crossing does not branch
        branched = branched[is_held]
        added = [Estimates(*(each[is_held] for each in part)) for part in added] + crossed
    elif len(births):
        births, new = start_tracks(rig, scan, births, velocity, state.motion_memory)
        added.append(new)
    if added:
        estimates = Estimates(*map(np.concatenate, zip(estimates, *added, strict=True)))
        n_added = len(branched) + len(births)
        tracks, views = (
            _extended(tracks, n_added),
            np.concatenate([views, np.zeros((n_added, *views.shape[1:]))]),
        )

    shapes, hits = (
        sensor.shapes(scan.measurements, scan.noises, scan.pose[:3, :3]),
        np.empty(len(tracks), np.int64),
    )
    seen = (scan.measurements, scan.scores, scan.classes, _NO_SHAPES if shapes is None else shapes)
    last_id = close_books(
        rig.rules, habits, tracks, views, places, in_view, outcomes, taken, births, novelty, *seen, hits, now
    )
    if sensor.gives_rays:
        note_rays(tracks, taken, scan)
    _note_interval(habits, intervals, scan.sensor)
    all_habits = (*state.habits[: scan.sensor], habits, *state.habits[scan.sensor + 1 :])
    memory = rig.motion.learn(state.motion_memory, estimates, hits, tracks["vote"]["label"].copy())
    return State(scan.time, tracks, estimates, taken, views, all_habits, intervals, memory, rays), last_id


def predict(rig: Rig, state: State, time: float) -> tuple[Records, Estimates, Floats, float]:
    """Copies of the living tracks, their estimates at that time, their views, and the seconds until then."""
    tracks, estimates, views = state.tracks, state.estimates, state.views
    living = (tracks["life"]["event"] != REMOVED).nonzero()[0]
    if len(living) < len(tracks):
        estimates = Estimates(*(each.take(living, axis=0) for each in estimates))
    dt = time - state.time if len(living) else 0.0
    return tracks.take(living), rig.motion.predict(estimates, dt, rig.dims), views.take(living, axis=0), dt


def shapes_of(tracks: Records) -> Floats:
    """Length, width, height and yaw. Every field of a record has 8 bytes, so one `take` gathers them."""
    return np.ndarray((len(tracks), TRACK.itemsize // 8), np.float64, tracks).take(_SHAPE_VALUES, axis=1)


def _extended(records: Records, n_blank: int = 0) -> Records:
    """A copy, with blank rows after it. NumPy is many times faster at bytes than at records."""
    content = bytearray(records.tobytes()) + bytes(n_blank * records.itemsize)
    return np.ndarray(len(records) + n_blank, records.dtype, content)


@in_place_kernel
def _follow(habits: Records, time: float, pose: Floats, given: Floats, velocity: Floats) -> bool:
    """Write the sensor's velocity, and return whether it is still unknown."""
    is_unknown = len(given) == 0 and math.isnan(habits[0].time)
    follow_sensor(habits[0], time, pose, given)
    for axis in range(3):
        velocity[axis] = habits[0].velocity[axis]
    return is_unknown


@in_place_kernel
def _note_interval(habits: Records, intervals: Floats, sensor: int) -> None:
    intervals[sensor] = usual_interval(habits[0])


def without_rates(sensor: Sensor, scan: Scan) -> Scan:
    """One pose does not show how fast a sensor moves, so its first range rates say next to nothing."""
    variances = np.zeros(len(sensor.noise_std))
    variances[list(sensor.rates)] = UNKNOWN_SPEED_STD**2
    return scan._replace(noises=scan.noises + np.diag(variances))


def gate_scan(
    rig: Rig,
    habits: Records,
    tracks: Records,
    estimates: Estimates,
    bodies: Bodies,
    expected: Expectation,
    scan: Scan,
) -> Pairs:
    sensor, modes = rig.models[scan.sensor], rig.motion.modes(estimates, rig.dims)
    gate = chi_square_gate(rig.settings.gate_probability, expected.measurements.shape[1])
    angles, groups = sum(1 << column for column in sensor.angles), scan.classes[len(scan.measurements) :]
    seen = (scan.measurements, scan.noises, groups, angles, gate, rig.settings.class_matching == "strict")
    pairs = Pairs(*gated_pairs(habits, tracks, estimates.means, modes, expected, *seen))
    odds = sensor.pair_odds(bodies, expected.measurements, scan.measurements, pairs.rows, pairs.cols)
    return pairs if odds is None else pairs._replace(ratios=pairs.ratios * np.exp(np.minimum(odds, 50.0)))
