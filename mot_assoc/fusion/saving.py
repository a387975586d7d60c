"""A rig and its timeline as plain values and arrays, and back."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from mot_assoc.checks import check_keys
from mot_assoc.errors import InputError, choose
from mot_assoc.fusion import migration
from mot_assoc.fusion.boxes import BoxSensor
from mot_assoc.fusion.camera import CameraSensor
from mot_assoc.fusion.geodetic import GeodeticSensor
from mot_assoc.fusion.motions import MOTIONS, Motions
from mot_assoc.fusion.points import PointSensor, TrackSensor
from mot_assoc.fusion.radar import BearingSensor, RadarSensor
from mot_assoc.fusion.records import Learned, Scan, State
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Sensor
from mot_assoc.fusion.table import TrackTable
from mot_assoc.fusion.timeline import Timeline
from mot_assoc.lifecycle.pairs import Cost, Solver, given_again
from mot_assoc.motion.models import Motion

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


def _describe_motion(motion: Mapping[int | None, Motion]) -> Any:
    """A list of classes with their models, or None if one is the user's own."""
    models = [_describe(model, MOTIONS) for model in motion.values()]
    return None if None in models else list(zip(motion, models, strict=True))


def pack(rig: Rig, timeline: Timeline) -> dict[str, Any]:
    """A function of the user's own is saved as None."""
    settings = {name: None if callable(value) else value for name, value in vars(rig.settings).items()}
    saved: dict[str, Any] = {
        "sensors": {
            name: _describe(each, SENSORS) for name, each in zip(rig.names, rig.sensors, strict=True)
        },
        "motion": _describe_motion(rig.motion),
        "settings": settings,
        "has_cost": rig.cost is not None,
        "n_scans": len(timeline.scans),
        "clock": [getattr(timeline, name) for name in _CLOCK],
    }
    for index, scan in enumerate(timeline.scans):
        saved |= {f"scan{index}.{key}": value for key, value in scan._asdict().items()}
    for index, state in enumerate(timeline.states):
        saved |= {f"state{index}.{key}": value for key, value in _flat(state).items()}
    return saved


def unpack_settings(saved: Mapping[str, Any], cost: Cost | None, solver: Solver | None) -> dict[str, Any]:
    """The keywords of `FusionTracker`. Format 1 had only the one best matching."""
    settings = {"association": "assignment"} | dict(saved["settings"])
    settings["solver"] = given_again("solver", solver, not settings["solver"]) or settings["solver"]
    return settings | {"cost": given_again("cost", cost, saved.get("has_cost", False))}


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
    scans = [_part(saved, f"scan{index}.") for index in range(saved["n_scans"])]
    states = [_part(saved, f"state{index}.") for index in range(len(scans) + 1)]
    if saved["version"] < 3:
        scans = [migration.current_scan(scan) for scan in scans]
        states = [_flat(migration.current_state(state, rig, saved)) for state in states]
    return Timeline(
        [_checked_state(parts, rig.empty_state()) for parts in states],
        [_checked_scan(Scan(**parts), rig) for parts in scans],
        *saved.get("clock", ()),
    )


def _part(saved: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """Its arrays are in C order."""
    part = {key.removeprefix(prefix): value for key, value in saved.items() if key.startswith(prefix)}
    return {key: value.copy() if isinstance(value, np.ndarray) else value for key, value in part.items()}


def _flat(state: State) -> dict[str, Any]:
    plain = {"time": state.time, "taken": state.taken, "last_id": state.last_id}
    return plain | state.tracks._asdict() | state.learned._asdict()


def _checked_scan(scan: Scan, rig: Rig) -> Scan:
    size, width = len(scan.rows), len(rig.models[scan.sensor].noise_std)
    floats = (scan.pose, scan.measurements, scan.noises, scan.scores, scan.velocity, scan.inputs)
    shapes = tuple(each.shape for each in floats[:4])
    is_whole = len(scan.classes) in (0, 2 * size) and len(scan.velocity) in (0, 3) and scan.sensor >= 0
    is_typed = (
        all(each.dtype == np.float64 for each in floats) and scan.classes.dtype == scan.rows.dtype == np.int64
    )
    if shapes != ((4, 4), (size, width), (size, width, width), (size,)) or not (is_whole and is_typed):
        raise InputError("its scans do not fit these sensors")
    return scan._replace(time=float(scan.time))


def _checked_state(parts: Mapping[str, Any], empty: State) -> State:
    tracks = TrackTable._make(parts[key] for key in TrackTable._fields)
    learned = Learned._make(parts[key] for key in Learned._fields)
    lengths = [len(tracks.records)] * len(tracks) + [len(each) for each in (*empty.learned[:2], *learned[2:])]
    for array, like, length in zip(
        (*tracks, *learned), (*empty.tracks, *empty.learned), lengths, strict=True
    ):
        if (array.dtype, array.shape) != (like.dtype, (length, *like.shape[1:])):
            raise InputError("its tracks do not fit these sensors and this motion model")
    return State(
        float(parts["time"]), tracks, learned, parts["taken"].astype(np.int64), int(parts["last_id"])
    )
