"""A rig and its timeline as plain values and arrays, and back."""

from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from typing import Any

import numpy as np

from mot_assoc.checks import check_keys
from mot_assoc.errors import InputError, choose
from mot_assoc.fusion.boxes import BoxSensor
from mot_assoc.fusion.camera import CameraSensor
from mot_assoc.fusion.geodetic import GeodeticSensor
from mot_assoc.fusion.migration import current_state
from mot_assoc.fusion.motions import MOTIONS, Motions
from mot_assoc.fusion.points import PointSensor, TrackSensor
from mot_assoc.fusion.radar import BearingSensor, RadarSensor
from mot_assoc.fusion.records import Scan, State
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Sensor
from mot_assoc.fusion.timeline import Timeline
from mot_assoc.lifecycle.storage import FORMAT_VERSION
from mot_assoc.motion.by_class import MotionByClass
from mot_assoc.motion.models import Estimates, Motion

SENSORS: dict[str, type[Sensor]] = {
    "point": PointSensor,
    "radar": RadarSensor,
    "bearing": BearingSensor,
    "box": BoxSensor,
    "camera": CameraSensor,
    "geodetic": GeodeticSensor,
    "tracks": TrackSensor,
}
_CLOCK = ("usual_step", "earlier_step", "n_at_once")


def build(what: str, description: Mapping[str, Any], kinds: Mapping[str, Any]) -> Any:
    """A sensor or motion model from a table of its `type` and its fields."""
    values = dict(description)
    kind = choose(f"the type of {what}", values.pop("type", None), kinds)
    check_keys(what, values, [each.name for each in fields(kind) if each.init])
    for each in fields(kind):
        if each.default is MISSING and each.name not in values:
            raise InputError(f"{what} needs {each.name}")
    try:
        return kind(**values)
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def _describe(part: Any, kinds: Mapping[str, Any]) -> dict[str, Any] | None:
    """None for a class of the user's own."""
    for name, kind in kinds.items():
        if type(part) is kind:
            keys = (each.name for each in fields(part) if each.init)
            return {"type": name} | {key: np.asarray(getattr(part, key)).tolist() for key in keys}
    return None


def _describe_motion(motion: Motion) -> Any:
    """A list of classes with their models, if there are several."""
    if not isinstance(motion, MotionByClass):
        return _describe(motion, MOTIONS)
    models = [_describe(model, MOTIONS) for model in motion.models]
    return None if None in models else list(zip((None, *motion.labels), models, strict=True))


def pack(names: tuple[str, ...], rig: Rig, timeline: Timeline) -> dict[str, Any]:
    saved: dict[str, Any] = {
        "sensors": {
            name: _describe(sensor, SENSORS) for name, sensor in zip(names, rig.sensors, strict=True)
        },
        "motion": _describe_motion(rig.motion),
        "settings": asdict(rig.settings),
        "version": FORMAT_VERSION,
        "n_scans": len(timeline.scans),
        "last_id": timeline.last_id,
        "clock": [getattr(timeline, name) for name in _CLOCK],
    }
    for index, scan in enumerate(timeline.scans):
        saved |= {f"scan{index}.{key}": value for key, value in scan._asdict().items()}
    for index, state in enumerate(timeline.states):
        parts = state._asdict() | state.estimates._asdict() | {"habits": np.concatenate(state.habits)}
        saved |= {f"state{index}.{key}": value for key, value in parts.items() if key != "estimates"}
    return saved


def unpack_settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 had only the one best matching."""
    return {"association": "assignment"} | dict(saved["settings"])


def unpack_rig(
    saved: Mapping[str, Any], sensors: Mapping[str, Sensor], motion: Motions | None
) -> tuple[dict[str, Sensor], Motions]:
    check_keys("sensors", sensors, saved["sensors"])
    for name, description in saved["sensors"].items():
        if description is None and name not in sensors:
            raise InputError(f"sensor {name!r} is a class of your own: pass it in `sensors`")
    if saved["motion"] is None and motion is None:
        raise InputError("the motion model is a class of your own: pass it as `motion`")
    rebuilt = {
        name: sensors.get(name) or build(name, each, SENSORS) for name, each in saved["sensors"].items()
    }
    if motion is None and isinstance(saved["motion"], list):
        return rebuilt, {label: build("motion", each, MOTIONS) for label, each in saved["motion"]}
    return rebuilt, motion or build("motion", saved["motion"], MOTIONS)


def unpack_timeline(saved: Mapping[str, Any], rig: Rig) -> Timeline:
    """Kernels trust the shapes of their arrays, so each is checked."""
    count, empty = saved["n_scans"], rig.empty_state()
    scans = [Scan(*(saved[f"scan{index}.{key}"] for key in Scan._fields)) for index in range(count)]
    states = []
    for index in range(count + 1):
        stored = {
            key.partition(".")[2]: value for key, value in saved.items() if key.startswith(f"state{index}.")
        }
        parts = (
            stored if saved["version"] > 1 else current_state(stored, empty, rig.settings.report_predicted)
        )
        states.append(_checked_state(parts, empty))
    for scan in scans:
        size, width = len(scan.rows), len(rig.models[scan.sensor].noise_std)
        shapes = (scan.measurements.shape, scan.noises.shape, scan.scores.shape)
        if shapes != ((size, width), (size, width, width), (size,)) or len(scan.classes) not in (0, 2 * size):
            raise InputError("its scans do not fit these sensors")
    return Timeline(states, scans, int(saved["last_id"]), *saved.get("clock", ()))


def _checked_state(parts: Mapping[str, Any], empty: State) -> State:
    estimates = Estimates(*(parts[key] for key in Estimates._fields))
    habits = tuple(parts["habits"][place : place + 1].copy() for place in range(len(empty.habits)))
    stored = {key: parts[key] for key in State._fields if key != "estimates"}
    state = State(estimates=estimates, **stored)._replace(habits=habits)
    count = len(state.tracks)
    for_tracks = zip(
        (state.tracks, state.views, *estimates), (empty.tracks, empty.views, *empty.estimates), strict=True
    )
    for_rig = zip(
        (*habits, state.intervals, state.motion_memory),
        (*empty.habits, empty.intervals, empty.motion_memory),
        strict=True,
    )
    layouts = [(array, like.dtype, (count, *like.shape[1:])) for array, like in for_tracks]
    layouts += [(array, like.dtype, like.shape) for array, like in for_rig]
    layouts.append((state.rays, empty.rays.dtype, (len(state.rays),)))
    if any((array.dtype, array.shape) != (dtype, shape) for array, dtype, shape in layouts):
        raise InputError("its tracks do not fit these sensors and this motion model")
    return state
