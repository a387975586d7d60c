"""`FusionTracker`: timestamped scans in, tracks in world coordinates out."""

import copy
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints
from mot_assoc.checks import check_keys
from mot_assoc.errors import InputError, choose
from mot_assoc.files import PathLike
from mot_assoc.fusion import saving
from mot_assoc.fusion.boxes import BoxSensor
from mot_assoc.fusion.camera import CameraSensor, check_cars
from mot_assoc.fusion.clutter import unexplained_rate
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.geodetic import GeodeticSensor
from mot_assoc.fusion.hindsight import with_hindsight
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.listing import report_indices
from mot_assoc.fusion.motions import Motions, as_motions
from mot_assoc.fusion.own_parts import predict
from mot_assoc.fusion.records import MAX_SENSORS, Scan, State
from mot_assoc.fusion.result import FusionTracks
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.scans import CheckedRows, checked_rows, converted, sensor_pose, sensor_velocity
from mot_assoc.fusion.sensors import Sensor
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.fusion.timeline import Timeline
from mot_assoc.lifecycle.classes import ClassRules
from mot_assoc.lifecycle.clock import as_seconds
from mot_assoc.lifecycle.pairs import Cost, Solver, checked_cost
from mot_assoc.lifecycle.report import TOO_LATE
from mot_assoc.lifecycle.storage import load_state, save_state

_NOTHING = np.empty(0, np.int64)


class FusionTracker:
    """Follows objects in the world, in 3D if any sensor sees height.

    Args:
        sensors: Each by its name.
        motion: A motion model, its name, or one of those for each class.
        cost: A function `cost(pairs)` that returns a cost for each of the `Pairs`, in place of the
            tracker's own. The matching takes only costs below 0, but JPDA weighs all but inf. A late scan
            calls it again for the scans after it, so it should use nothing but `pairs`.
        settings: See `FusionSettings`.
    """

    refused_scans: int
    """How many scans came too late to be used."""

    def __init__(
        self,
        sensors: Mapping[str, Sensor],
        *,
        motion: Motions = "interacting",
        cost: Cost | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(sensors, Mapping) or not 0 < len(sensors) <= MAX_SENSORS:
            raise InputError(f"sensors must be a dict of 1 to {MAX_SENSORS} sensors by name")
        for name, sensor in sensors.items():
            if not (isinstance(name, str) and isinstance(sensor, Sensor)):
                raise InputError(f"sensor {name!r} must be a Sensor, named by a string; got {sensor!r}")
        check_keys("the settings", settings, [each.name for each in fields(FusionSettings)])
        self._rig = Rig(
            tuple(sensors),
            tuple(sensors.values()),
            as_motions(motion),
            FusionSettings(**settings),
            checked_cost(cost),
        )
        if self.settings.origin is None and len({sensor.is_mounted for sensor in sensors.values()}) > 1:
            raise InputError(
                "geodetic sensors beside others need the setting `origin`: the latitude and longitude "
                "from which mountings and poses are measured"
            )
        self._numbers = {name: number for number, name in enumerate(sensors)}
        self._classes = ClassRules(self.settings.class_matching, self.settings.class_groups)
        self.reset()

    @property
    def settings(self) -> FusionSettings:
        return self._rig.settings

    @property
    def sensors(self) -> dict[str, Sensor]:
        return dict(zip(self._rig.names, self._rig.sensors, strict=True))

    @property
    def earth(self) -> Earth | None:
        """Converts between the world and latitude, longitude and altitude, once there is an origin."""
        return self._rig.earth

    @property
    def rig(self) -> Rig:
        return self._rig

    def learned(self, sensor: str) -> tuple[float, float]:
        """The sensor's detection probability, and its false measurements in each scan, as they stand."""
        number, learned = choose("the sensor", sensor, self._numbers), self._timeline.states[-1].learned
        statistics, given = learned.statistics[number], self._rig.sensors[number].clutter_rate
        rate = unexplained_rate(learned, number) if given is None else given
        return float(statistics["detection_probability"]), rate

    def reset(self) -> None:
        """Forget all tracks. Ids start at 1 again."""
        self._timeline, self._n_measurements, self.refused_scans = Timeline([self._rig.empty_state()]), 0, 0
        self._first_boxes: dict[int, tuple[bool, ...]] = dict.fromkeys(self._rig.cameras_of_cars, ())

    def update(
        self,
        sensor: str,
        measurements: ArrayLike,
        scores: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        *,
        timestamp: Any,
        pose: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
    ) -> FusionTracks:
        """Take in one scan, and give the tracks at the newest time so far. If this raises, nothing changed.

        Args:
            sensor: Its name.
            measurements: A row for each detection, in the sensor's frame.
            scores: The probability that each is real.
            classes: An integer for each.
            timestamp: Seconds, or a date. A scan may come late by up to `max_delay_seconds`.
            pose: The platform in the world: (x, y, yaw), (x, y, z, yaw) or a matrix.
            velocity: The sensor's own, in the world, for range rates. By default it follows from the poses.
            covariance: In place of the sensor's noise: one matrix, or one for each row.
        """
        number = choose("the sensor", sensor, self._numbers)
        try:
            checked = checked_rows(self._rig.sensors[number], measurements, covariance, scores)
            rig = self._rig_for(number, checked.measurements)
            scan = self._scan(number, checked, classes, timestamp, pose, velocity)
            scan = converted(rig.models[number], scan, checked.reasons)
            first_boxes = self._checked_first_boxes(scan)
            self.refused_scans += self._timeline.check_time(rig, scan)
            if self._timeline.is_too_late(rig, scan.time):
                self.refused_scans += 1
                present = self._predicted(self._timeline.states[-1].time)
                return self._report(present, scan.rows, np.full_like(checked.reasons, TOO_LATE))
            state, self._rig = self._timeline.add(rig, scan), rig
        except InputError as error:
            raise InputError(f"sensor {sensor!r}: {error}") from None
        self._n_measurements, self._first_boxes = self._n_measurements + len(checked.rows), first_boxes
        return self._report(state, scan.rows, checked.reasons)

    def predict(self, timestamp: Any) -> FusionTracks:
        """The tracks at any time from `max_delay_seconds` ago onwards. It changes nothing."""
        return self._report(self._predicted(as_seconds(timestamp, False)), _NOTHING, _NOTHING)

    def record(self) -> Self:
        """Keep every scan for `hindsight`, until `reset`. Memory grows with them, and `save` omits them."""
        self._timeline.history = self._timeline.history or History()
        return self

    def hindsight(self) -> list[FusionTracks]:
        """The tracks at each recorded time, judged from all scans, and with new ids. It changes nothing."""
        timeline = self._timeline
        if timeline.history is None:
            raise InputError("hindsight needs the scans: call record() before the first update")
        history = timeline.history.continued(self._rig, timeline.scans, timeline.states)
        return with_hindsight(self._rig, history)

    def warmup(self) -> Self:
        """Compile, or load, all code now, so that no live scan waits for it. It changes nothing."""
        lens: dict[str, Any] = {"projection": np.eye(3, 4)[[1, 2, 0]], "image_size": (9, 9)}
        sensors = {"boxes": BoxSensor(), "ground": CameraSensor(**lens, ground_height=-1)}
        # With a part of one's own, each stage is a kernel by itself.
        own_parts: dict[str, Any] = {"motion": "constant_turn_rate", "cost": lambda pairs: pairs.costs}
        for own in ({}, own_parts):
            tracker = FusionTracker(sensors, **own).record()
            for time in (0, 1, 2, 4, 3):  # the last is late
                tracks = tracker.update("boxes", [[5, 0, 0, 1, 1, 1, 0]], timestamp=time / 10)
            for name in sensors:
                tracker.update(name, [], timestamp=0.5)
            tracks.boxes, tracker.learned("boxes"), tracker.hindsight()
        return self

    def save(self, path: PathLike) -> None:
        """Write the whole state, with the history for late scans, to one file."""
        counts = {"n_measurements": self._n_measurements, "refused_scans": self.refused_scans}
        save_state(path, "FusionTracker", saving.pack(self._rig, self._timeline) | counts)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        sensors: Mapping[str, Sensor] | None = None,
        motion: Motions | None = None,
        cost: Cost | None = None,
        solver: Solver | None = None,
    ) -> Self:
        """Continue exactly from a file. It holds no code, so give any parts of your own again."""
        saved = load_state(path, "FusionTracker")
        try:
            all_sensors, model = saving.unpack_rig(saved, sensors or {}, motion)
            tracker = cls(all_sensors, motion=model, **saving.unpack_settings(saved, cost, solver))
            tracker._timeline = saving.unpack_timeline(saved, tracker._rig)
            tracker._n_measurements, tracker.refused_scans = (
                int(saved["n_measurements"]),
                int(saved["refused_scans"]),
            )
        except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
            raise InputError(f"{path} cannot be restored: {error}") from None
        return tracker

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def _rig_for(self, number: int, measurements: Floats) -> Rig:
        """Without an origin, the first geodetic report gives one."""
        rig = self._rig
        if (
            isinstance(rig.sensors[number], GeodeticSensor)
            and rig.settings.origin is None
            and len(measurements)
        ):
            return replace(rig, settings=replace(rig.settings, origin=measurements[0, :2]))
        return rig

    def _scan(
        self, number: int, checked: CheckedRows, classes: Any, timestamp: Any, pose: Any, velocity: Any
    ) -> Scan:
        measurements, noises, scores, rows, inputs, _ = checked
        labels = _NOTHING
        if classes is not None:
            labels = self._classes.labels_and_groups(classes, len(inputs)).reshape(2, -1)[:, rows].ravel()
        time = as_seconds(timestamp, not self._timeline.scans)
        place = sensor_pose(self._rig.sensors[number], pose), sensor_velocity(velocity, pose)
        return Scan(
            number, time, *place, measurements, noises, scores, labels, rows, inputs, self._n_measurements
        )

    def _checked_first_boxes(self, scan: Scan) -> dict[int, tuple[bool, ...]]:
        known = self._first_boxes
        if scan.sensor not in known:
            return known
        return known | {scan.sensor: check_cars(known[scan.sensor], scan.measurements)}

    def _predicted(self, time: float) -> State:
        earlier = [state for state in self._timeline.states if state.time <= time]
        if not earlier:
            raise InputError(
                f"timestamp {time} is too far back; the history starts at {self._timeline.states[0].time}"
            )
        state = earlier[-1]
        return state._replace(
            time=time, tracks=predict(self._rig, state, state.learned, time), taken=_NOTHING
        )

    def _report(self, state: State, inputs: Ints, reasons: Ints) -> FusionTracks:
        records, gaussians = state.tracks.records, state.tracks.moments
        indices, count = report_indices(records, state.taken, inputs, reasons)
        return FusionTracks(records, indices, count, state.time, gaussians, inputs, self._rig.layout)
