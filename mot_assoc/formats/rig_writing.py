"""A rig file again, with corrections. Its comments and all other keys stay."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomlkit
from tomlkit.items import InlineTable

from mot_assoc.arrays import Floats
from mot_assoc.files import PathLike, atomic_path

_MARK = "calibrated, std:"
_DECIMALS = 7  # a rotation matrix stays one


class Correction(NamedTuple):
    mounting: Floats | None  # 4 x 4; None keeps it
    clock_change: float
    noise_std: Sequence[float]
    deviations: dict[str, float]  # of what was estimated: x, yaw, clock_offset, "noise_std range" and so on


def write_rig(source: PathLike, out: PathLike, corrections: Mapping[str, Correction]) -> None:
    """The paths in it lead to the same logs from the folder of `out`."""
    document: Any = tomlkit.parse(Path(source).read_text("utf-8-sig"))
    folders = Path(source).parent, Path(out).parent
    _repoint(document, "poses", *folders)
    for name, (mounting, clock_change, noise_std, deviations) in corrections.items():
        table = document["sensors"][name]
        _repoint(table, "log", *folders)
        noises = {key.split()[1]: std for key, std in deviations.items() if key.startswith("noise_std ")}
        if noises:
            _set(table, "noise_std", [float(f"{each:.4g}") for each in noise_std], noises)
        if mounting is not None:
            places = {key: std for key, std in deviations.items() if not key.startswith(("noise", "clock"))}
            _set(table, "mounting", _shortest(mounting), places)
        if clock_change:
            offset = round(float(table.get("clock_offset", 0.0) + clock_change), 5)
            _set(table, "clock_offset", offset, {"seconds": deviations["clock_offset"]})
    with atomic_path(out) as scratch:
        scratch.write_text(tomlkit.dumps(document), "utf-8")


def _repoint(table: Any, key: str, old: Path, new: Path) -> None:
    if key not in table or Path(table[key]).is_absolute() or old.resolve() == new.resolve():
        return
    file = old / str(table[key])
    file = file.parent.resolve() / file.name
    is_near = file.drive == new.resolve().drive
    table[key] = Path(os.path.relpath(file, new.resolve()) if is_near else file).as_posix()


def _set(table: Any, key: str, value: Any, deviations: Mapping[str, float]) -> None:
    own = table[key].trivia.comment.partition(_MARK)[0].strip("#; ") if key in table else ""
    table[key] = value
    if not isinstance(table, InlineTable):  # where no comment may stand
        figures = ", ".join(f"{name} {std:.2g}" for name, std in deviations.items())
        table[key].comment(f"{own}{'; ' * bool(own)}{_MARK} {figures}")


def _shortest(mounting: Floats) -> list[Any]:
    """(x, y, yaw), (x, y, z, yaw), or the matrix of a tilted sensor."""
    if not np.allclose(mounting[2, :3], (0, 0, 1), rtol=0, atol=1e-9):
        return list(mounting[:3].round(_DECIMALS).tolist())
    place = mounting[: 3 if mounting[2, 3] else 2, 3].round(4).tolist()
    return [*place, round(math.atan2(mounting[1, 0], mounting[0, 0]), _DECIMALS)]
