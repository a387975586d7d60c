"""A rig file: the sensors and their logs, the motion model and the settings, as TOML."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mot_assoc.checks import check_keys, read_toml
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike
from mot_assoc.formats.table import class_name
from mot_assoc.fusion.saving import MOTIONS, SENSORS, build
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.fusion.tracker import FusionTracker


@dataclass(frozen=True)
class RigFile:
    tracker: FusionTracker
    logs: dict[str, tuple[Path, tuple[str, ...]]]  # each sensor's file, and the columns that it measures
    poses: Path | None
    classes: list[str]  # the names in `class_groups`; the tracker knows each by its place here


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
        fields = _table(f"sensors.{name}", table)
        log = fields.pop("log", None)
        sensors[name] = build(f"sensor {name!r}", fields, SENSORS)
        columns = sensors[name].columns[: len(sensors[name].noise_std)]
        logs[name] = _file(f"log of sensor {name!r}", log, folder), columns
    if not sensors:
        raise InputError("it names no sensor; add a table such as [sensors.lidar]")
    motion = _table("motion", values.get("motion", {}))
    motion.setdefault("type", "constant_velocity" if motion else "interacting")
    settings = _table("settings", values.get("settings", {}))
    check_keys("the settings", settings, FusionSettings.__dataclass_fields__)
    groups = settings.get("class_groups", [])
    if not (isinstance(groups, list) and all(isinstance(group, list) for group in groups)):
        raise InputError(f'class_groups must be lists of classes, like [["car", "van"]]; got {groups!r}')
    classes = [class_name(name) for group in groups for name in group]
    settings["class_groups"] = [[classes.index(class_name(name)) for name in group] for group in groups]
    tracker = FusionTracker(sensors, motion=build("motion", motion, MOTIONS), **settings)
    poses = _file("poses", values["poses"], folder) if "poses" in values else None
    return RigFile(tracker, logs, poses, classes)


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a table, headed [{name}]; got {value!r}")
    return dict(value)


def _file(what: str, value: Any, folder: Path) -> Path:
    if not isinstance(value, str) or not (folder / value).is_file():
        raise InputError(f"the {what} must be the path of a CSV file, from the rig's folder; got {value!r}")
    return folder / value
