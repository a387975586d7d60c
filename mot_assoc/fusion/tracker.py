"""`FusionTracker`: timestamped scans in, tracks in world coordinates out."""

import copy
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Ints
from mot_assoc.checks import check_keys
from mot_assoc.errors import InputError, choose
from mot_assoc.files import PathLike
from mot_assoc.fusion import saving
from mot_assoc.fusion.boxes import BoxSensor
from mot_assoc.fusion.camera import CameraSensor
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.geodetic import GeodeticSensor
from mot_assoc.fusion.habits import learned_rates
from mot_assoc.fusion.hindsight import with_hindsight
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.listing import report_indices
from mot_assoc.fusion.motions import Motions, as_motion
from mot_assoc.fusion.radar import RadarSensor
from mot_assoc.fusion.records import MAX_SENSORS, Scan, State
from mot_assoc.fusion.result import FusionTracks
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.scans import checked_measurements, converted, sensor_pose, sensor_velocity
from mot_assoc.fusion.sensors import Sensor
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.fusion.step import predict
from mot_assoc.fusion.timeline import Timeline
from mot_assoc.lifecycle.classes import ClassRules
from mot_assoc.lifecycle.clock import as_seconds
from mot_assoc.lifecycle.life import NO_EVENT
from mot_assoc.lifecycle.report import TOO_LATE
from mot_assoc.lifecycle.storage import load_state, save_state

_NOTHING = np.empty(0, np.int64)


class FusionTracker:
    """Follows objects in the world, in 3D if any sensor sees height. Keywords: see `FusionSettings`."""

    refused_scans: int
    """How many scans came too late to be used."""

    def __init__(
        self, sensors: Mapping[str, Sensor], *, motion: Motions = "interacting", **settings: Any
    ) -> None:
        if not isinstance(sensors, Mapping) or not 0 < len(sensors) <= MAX_SENSORS:
            raise InputError(f"sensors must be a dict of 1 to {MAX_SENSORS} sensors by name")
        for name, sensor in sensors.items():
            if not (isinstance(name, str) and isinstance(sensor, Sensor)):
                raise InputError(f"sensor {name!r} must be a Sensor, named by a string; got {sensor!r}")
        check_keys("the settings", settings, [each.name for each in fields(FusionSettings)])
        dims = max(sensor.dimensions for sensor in sensors.values())
        self._rig = Rig(tuple(sensors.values()), as_motion(motion, dims), FusionSettings(**settings), dims)
        if self.settings.origin is None and len({sensor.is_mounted for sensor in sensors.values()}) > 1:
            raise InputError(
                "geodetic sensors beside others need the setting `origin`: the latitude and longitude "
                "from which mountings and poses are measured"
            )
        self._names, self._numbers = tuple(sensors), {name: number for number, name in enumerate(sensors)}
        self._classes = ClassRules(self.settings.class_matching, self.settings.class_groups)
        self.reset()

    @property
    def settings(self) -> FusionSettings:
        return self._rig.settings

    @property
    def sensors(self) -> dict[str, Sensor]:
        return dict(zip(self._names, self._rig.sensors, strict=True))

    @property
    def earth(self) -> Earth | None:
        """Converts between the world and latitude, longitude and altitude, once there is an origin."""
        return self._rig.earth

    @property
    def rig(self) -> Rig:
        return self._rig

    def learned(self, sensor: str) -> tuple[float, float]:
        """The sensor's detection probability, and its false measurements in each scan, as they stand."""
        habits = self._timeline.states[-1].habits[choose("the sensor", sensor, self._numbers)]
        return learned_rates(habits)

    def reset(self) -> None:
        """Forget all tracks. Ids start at 1 again."""
        self._timeline, self._n_measurements, self.refused_scans = Timeline([self._rig.empty_state()]), 0, 0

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
        device = self._rig.sensors[number]
        try:
            values, noises, odds, rows, reasons = checked_measurements(
                device, measurements, covariance, scores
            )
            labels = _NOTHING
            if classes is not None:
                labels = (
                    self._classes.labels_and_groups(classes, len(reasons)).reshape(2, -1)[:, rows].ravel()
                )
            place = sensor_pose(device, pose), sensor_velocity(velocity, pose)
            scan = Scan(
                number,
                as_seconds(timestamp, not self._timeline.scans),
                *place,
                values,
                noises,
                odds,
                labels,
                rows,
                self._n_measurements,
            )
            rig = self._rig
            if rig.settings.origin is None and isinstance(device, GeodeticSensor) and len(values):
                rig = replace(rig, settings=replace(rig.settings, origin=values[0, :2]))
            scan = converted(rig.models[number], scan, reasons)
            self.refused_scans += self._timeline.check_time(rig, scan)
            if self._timeline.is_too_late(rig, scan.time):
                self.refused_scans += 1
                return self._report(
                    self._predicted(self._timeline.states[-1].time), rows, np.full_like(reasons, TOO_LATE)
                )
            state, self._rig = self._timeline.add(rig, scan), rig
        except InputError as error:
            raise InputError(f"sensor {sensor!r}: {error}") from None
        self._n_measurements += len(rows)
        return self._report(state, scan.rows, reasons)

    def predict(self, timestamp: Any) -> FusionTracks:
        """The tracks at any time from `max_delay_seconds` ago onwards. It changes nothing."""
        return self._report(self._predicted(as_seconds(timestamp, False)), _NOTHING, _NOTHING)

    def record(self) -> Self:
        """Keep every scan for `hindsight`, until `reset`. Memory grows with them, and `save` omits them."""
        self._timeline.history = self._timeline.history or History(self._rig)
        return self

    def hindsight(self) -> list[FusionTracks]:
        """The tracks at each recorded time, judged from all scans, and with new ids. It changes nothing."""
        timeline = self._timeline
        if timeline.history is None:
            raise InputError("hindsight needs the scans: call record() before the first update")
        history = timeline.history.continued(self._rig, timeline.scans, timeline.states[1:])
        return with_hindsight(history, self._names)

    def warmup(self) -> Self:
        """Compile, or load, all code now, so that no live scan waits for it. It changes nothing."""
        box, nearby = [0, 0, 0, 1, 1, 1, 0], [[0, side, 0, 1, 1, 1, 0] for side in (-0.1, 0.1)]
        lens: dict[str, Any] = {"projection": np.eye(3, 4)[[1, 2, 0]], "image_size": (9, 9)}
        sensors = {
            "boxes": BoxSensor(metric="iou_3d"),
            "radar": RadarSensor((1, 1)),
            "camera": CameraSensor(**lens),
            "ground": CameraSensor(**lens, ground_height=-1),
        }
        for motion in ("interacting", "constant_velocity"):  # the others need no code beyond theirs
            tracker = FusionTracker(sensors, motion=motion).record()
            for time, boxes in enumerate([[box]] * 5 + [nearby]):  # the last leaves the pairs ambiguous
                tracker.update("boxes", boxes, timestamp=time / 10)
            for name in sensors:
                tracker.update(name, [], timestamp=0.6)
            tracker.learned("boxes")
            tracker.hindsight()
        return self

    def save(self, path: PathLike) -> None:
        """Write the whole state, with the history for late scans, to one file."""
        counts = {"n_measurements": self._n_measurements, "refused_scans": self.refused_scans}
        save_state(path, "FusionTracker", saving.pack(self._names, self._rig, self._timeline) | counts)

    @classmethod
    def load(
        cls, path: PathLike, *, sensors: Mapping[str, Sensor] | None = None, motion: Motions | None = None
    ) -> Self:
        """Continue exactly from a file. It holds no code, so give your own sensors or motion model again."""
        saved = load_state(path, "FusionTracker")
        try:
            all_sensors, model = saving.unpack_rig(saved, sensors or {}, motion)
            tracker = cls(all_sensors, motion=model, **saving.unpack_settings(saved))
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

    def _predicted(self, time: float) -> State:
        earlier = [state for state in self._timeline.states if state.time <= time]
        if not earlier:
            raise InputError(
                f"timestamp {time} is too far back; the history starts at {self._timeline.states[0].time}"
            )
        tracks, estimates, _, dt = predict(self._rig, earlier[-1], time)
        tracks["life"]["event"], tracks["detection"] = NO_EVENT, -1
        tracks["yaw"]["value"] += dt * tracks["yaw"]["velocity"]
        return earlier[-1]._replace(time=time, tracks=tracks, estimates=estimates, taken=_NOTHING)

    def _report(self, state: State, inputs: Ints, reasons: Ints) -> FusionTracks:
        indices, count = report_indices(state.tracks, state.taken, inputs, reasons)
        return FusionTracks(
            state.tracks,
            indices,
            count,
            state.time,
            state.estimates,
            inputs,
            (self._rig.dims, self._names, self._rig.earth),
        )
