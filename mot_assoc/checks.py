"""Checks of settings, as given in Python or in a TOML file."""

import difflib
import math
import tomllib
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from mot_assoc.errors import InputError
from mot_assoc.files import PathLike

MAX_SETTINGS_BYTES = 2**20
MAX_SETTINGS_DEPTH = 32


def check_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    try:
        is_finite = not isinstance(value, bool) and isinstance(value, Real) and math.isfinite(value)
    except OverflowError:
        raise InputError(f"{name} is too large a number") from None
    if not is_finite:
        raise InputError(f"{name} must be a finite number; got {value!r}")
    if not low <= float(value) <= high:
        bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be {bounds}; got {value!r}")
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false; got {value!r}")
    return value


def check_sizes(name: str, values: Any, parts: tuple[str, ...]) -> tuple[float, ...]:
    """One positive number for each of the parts."""
    if not (isinstance(values, Sequence) or getattr(values, "ndim", 0) == 1) or len(values) != len(parts):
        raise InputError(f"{name} must be ({', '.join(parts)}); got {values!r}")
    return tuple(check_number(f"the {part} in {name}", values[at], 1e-30) for at, part in enumerate(parts))


def check_keys(what: str, values: Any, known: Collection[str]) -> None:
    if not isinstance(values, Mapping):
        raise InputError(f"{what} must be a table of names and values; got {values!r}")
    for key in values:
        if key not in known:
            alike = difflib.get_close_matches(str(key).lower(), known, n=1, cutoff=0.75)
            hint = f"did you mean {alike[0]!r}?" if alike else f"the keys are {', '.join(known)}"
            raise InputError(f"unknown key {key!r} in {what}; {hint}")


def read_toml(path: PathLike) -> dict[str, Any]:
    file = Path(path)
    if not file.is_file():
        raise InputError(f"{path} does not exist")
    if file.stat().st_size > MAX_SETTINGS_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_SETTINGS_BYTES:,} bytes for settings")
    try:
        values = tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
    except ValueError, RecursionError:  # Python's own limits, which lie beyond ours
        values = None
    if values is None or not _is_modest(values, MAX_SETTINGS_DEPTH):
        raise InputError(
            f"{path} has an integer of over 64 bits, or values nested over {MAX_SETTINGS_DEPTH} deep"
        )
    return values


def _is_modest(value: object, depth: int) -> bool:
    """Whether later code can convert the value to floats, and show it in an error."""
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_modest(part, depth - 1) for part in parts)
    return not isinstance(value, int) or value.bit_length() <= 64
