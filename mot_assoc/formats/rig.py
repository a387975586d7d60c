"""A rig file: the sensors and their logs, the motion models and the settings, as TOML."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mot_assoc.checks import check_keys, check_number, read_toml
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike
from mot_assoc.formats.named import NamedTable, read_named
from mot_assoc.formats.pose_logs import PoseLog, first_place, read_pose_log
from mot_assoc.formats.sensor_logs import SensorLog, read_sensor_log
from mot_assoc.formats.table import class_name
from mot_assoc.fusion.motions import MOTIONS
from mot_assoc.fusion.saving import SENSORS, build
from mot_assoc.fusion.sensors import Sensor, SensorOfColumns
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.fusion.tracker import FusionTracker
from mot_assoc.motion.models import Motion


@dataclass(frozen=True)
class RigFile:
    tracker: FusionTracker
    logs: dict[str, SensorLog]
    poses: PoseLog | None
    classes: list[str]  # the names that the file uses; the tracker knows each by its place here


def read_rig(path: PathLike) -> RigFile:
    """Paths in the file are relative to its folder."""
    values = read_toml(path)
    try:
        return _rig(values, Path(path).parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _rig(values: dict[str, Any], folder: Path) -> RigFile:
    check_keys("the rig", values, ("sensors", "motion", "settings", "poses"))
    sensors, logs = {}, {}
    for name, table in _table("sensors", values.get("sensors", {})).items():
        sensors[name], logs[name] = _sensor(f"sensor {name!r}", _table(f"sensors.{name}", table), folder)
    if not sensors:
        raise InputError("it names no sensor; add a table such as [sensors.lidar]")
    motions = _motions(_table("motion", values.get("motion", {})))
    settings = _table("settings", values.get("settings", {}))
    check_keys("the settings", settings, FusionSettings.__dataclass_fields__)
    groups = settings.get("class_groups", [])
    if not (isinstance(groups, list) and all(isinstance(group, list) for group in groups)):
        raise InputError(f'class_groups must be lists of classes, like [["car", "van"]]; got {groups!r}')
    grouped = (class_name(name) for group in groups for name in group)
    classes = list(dict.fromkeys([*grouped, *(name for name in motions if name is not None)]))
    settings["class_groups"] = [[classes.index(class_name(name)) for name in group] for group in groups]
    by_label = {None if name is None else classes.index(name): model for name, model in motions.items()}

    poses = read_named(_file("poses", values["poses"], folder)) if "poses" in values else None
    if poses:
        settings.setdefault("origin", first_place(poses))
    tracker = FusionTracker(sensors, motion=by_label, **settings)
    return RigFile(tracker, logs, read_pose_log(poses, tracker.earth) if poses else None, classes)


def _sensor(what: str, fields: dict[str, Any], folder: Path) -> tuple[Sensor, SensorLog]:
    offset = check_number(f"the clock_offset of {what}", fields.pop("clock_offset", 0.0), -1e11, 1e11)
    headings = _table("headings", fields.pop("headings", {}))
    table = read_named(_file(f"log of {what}", fields.pop("log", None), folder), headings)
    kind = SENSORS.get(str(fields.get("type")), Sensor)
    if issubclass(kind, SensorOfColumns) and "columns" not in fields:
        fields = _with_logged_columns(what, fields, kind, table)
    sensor = build(what, fields, SENSORS)
    columns = sensor.columns[: len(sensor.noise_std)]
    check_keys(f"the headings of {what}", headings, ("time", *columns, "score", "class"))
    log = read_sensor_log(table, columns, sensor.is_correlated)
    return sensor, replace(log, times=log.times + offset, clock_offset=offset)


def _with_logged_columns(
    what: str, fields: dict[str, Any], kind: type[SensorOfColumns], table: NamedTable
) -> dict[str, Any]:
    """The usual columns for that many noises if the log has them, and otherwise those that it has."""
    places = table.find(*kind.layouts[-1])
    logged = tuple(places)
    if kind.is_correlated and logged and all(table.find(f"{name}_std") for name in logged):
        fields = {"noise_std": [1.0] * len(logged)} | fields  # the log's own take their place
    noise = fields.get("noise_std")
    usual = next((each for each in kind.layouts if isinstance(noise, list) and len(each) == len(noise)), ())
    columns = usual if usual and set(usual) <= set(logged) else logged
    if not isinstance(noise, list) or len(columns) != len(noise):
        return fields
    if "elevation" in columns and list(columns) != sorted(columns, key=places.__getitem__):
        raise InputError(
            f"{what} needs `columns`, to say which of {', '.join(columns)} each noise_std is for"
        )
    return fields | {"columns": columns}


def _motions(table: dict[str, Any]) -> dict[str | None, Motion]:
    """A table within it is the model of a class. The other keys are for all other classes."""
    tables: dict[str | None, Any] = {
        class_name(name): table.pop(name) for name, value in list(table.items()) if isinstance(value, dict)
    }
    return {
        name: build(
            f"motion.{name}" if name else "motion",
            {"type": "constant_velocity" if fields else "interacting"} | fields,
            MOTIONS,
        )
        for name, fields in (tables | {None: table}).items()
    }


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a table, headed [{name}]; got {value!r}")
    return dict(value)


def _file(what: str, value: Any, folder: Path) -> Path:
    if not isinstance(value, str) or not (folder / value).is_file():
        raise InputError(f"the {what} must be the path of a CSV file, from the rig's folder; got {value!r}")
    return folder / value
