"""The one vocabulary of headings and units, for every kind of table. docs/files.md shows it."""

import math
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from mot_assoc.errors import InputError
from mot_assoc.formats.table import Table, is_empty

ADVICE = "name the columns with --columns, such as frame,x1,y1,x2,y2,score,class"


def _units(**factors: float) -> dict[str, float]:
    return {name: factor for names, factor in factors.items() for name in names.split("_")}


# For each quantity, the factor from each unit to ours. A unit is spelled as a heading is.
_ANGLES = _units(rad_radians=1.0, deg_degrees=math.pi / 180)
UNITS = {
    "time": _units(s_sec_seconds_utc=1.0, ms_msec=1e-3, us_usec=1e-6, ns_nsec=1e-9, min=60.0, h=3600.0),
    "length": _units(m_meters_metres_px_pixel_pixels=1.0, km=1e3, cm=0.01, mm=1e-3, um_micron_microns=1e-6)
    | _units(ft_feet=0.3048, nmi=1852.0),
    "speed": _units(ms_mps=1.0, kmh_kph=1 / 3.6, kn_kt_kts_knots=1852 / 3600, mph=0.44704, fts=0.3048)
    | _units(ftmin_fpm=0.00508),
    "angle": _ANGLES,
    "degrees": {name: math.degrees(factor) for name, factor in _ANGLES.items()},
    "area": _units(m2_px2=1.0),
    "share": _units(percent=0.01),
}
_ONLY_IN_BRACKETS = ("min", "h")  # t_min is no time in minutes


class Role(NamedTuple):
    shown: str  # usual headings, for the docs
    patterns: tuple[str, ...]  # for headings in lower case and without punctuation. An earlier one wins
    quantity: str | None = None


def _axis(axis: str, low: str, high: str, size: str) -> dict[str, Role]:
    def either_way(words: str, *others: str) -> tuple[str]:
        return (f"(b?box|bb)?({'|'.join([f'{axis}({words})', f'({words}){axis}', *others])})",)

    return {
        f"{axis}1": Role(
            f"{axis}1 {axis}_min {low} bbox_{axis}",
            either_way(f"1|0|min|tl|topleft|start|{low}", f"(?<=[xb]){axis}", low),
            "length",
        ),
        f"{axis}2": Role(
            f"{axis}2 {axis}_max {high}", either_way(f"2|max|br|bottomright|end|{high}", high), "length"
        ),
        f"c{axis}": Role(
            f"c{axis} center_{axis} centroid_{axis}", either_way("c|cent(er|re|roid)|mid|ctr"), "length"
        ),
        size: Role(f"{size} {size[0]}", (f"(b?box|bb)?({size}|{size[0]})",), "length"),
        f"image_{size}": Role(f"image_{size}", (f"(image|img|im|mask|frame)({size}|{size[0]})",)),
    }


ROLES = {
    "video": Role("video video_id sequence", ("video(id|name|file)?|sequence(name)?|clip",)),
    "frame": Role("frame image_id", ("frame(id|no|nr|num|number|idx|index)?", "(image|img)(id|idx|index)")),
    "time": Role("time timestamp t", ("time|timestamp|seconds|datetime|t",), "time"),
    "id": Role(
        "track_id id particle mmsi",
        (
            "(track|tracker|tracking|object|obj|target|instance)id|track|identity",
            "id",
            "particle|mmsi|icao24",
        ),
    ),
    "score": Role(
        "score confidence prob", ("(det|detection)?(score|conf|confidence)", "prob|probability"), "share"
    ),
    "class": Role(
        "class class_name label category_id",
        (
            "class",
            "(class|cls|category|label)name",
            "label|category",
            "cls|(class|cls|category|label)(id|idx|index)",
            "name|type",
        ),
    ),
    "consider": Role("consider", ("consider(ed)?|notignored",)),
    "visibility": Role("visibility", ("vis|visibility",)),
    "ignore": Role("iscrowd ignore", ("(is)?crowd", "ignored?")),
    **{axis: Role(f"{axis} pos_{axis}", (f"(pos|position)?{axis}",), "length") for axis in "xyz"},
    **{f"axis{axis}": Role(f"centroid-{axis}", (f"centroid{axis}",), "length") for axis in range(3)},
    **_axis("x", "left", "right", "width"),
    **_axis("y", "top", "bottom", "height"),
    "cz": Role("cz center_z", ("cz|cent(er|re|roid)z|zcent(er|re|roid)",), "length"),
    "length": Role("length l", ("length|l",), "length"),
    "angle": Role("angle theta rotation", ("angle|theta|rotation",), "angle"),
    "area": Role("area", ("area",), "area"),
    "mask": Role("segmentation rle counts", ("segmentation", "(mask)?(rle|runlengths?)", "counts", "mask")),
    **{f"v{axis}": Role(f"v{axis} velocity_{axis}", (f"(v|vel|velocity){axis}",), "speed") for axis in "xyz"},
    **{name: Role(name, (name,), "angle") for name in ("yaw", "bearing", "elevation")},
    "range": Role("range", ("range",), "length"),
    "range_rate": Role("range_rate", ("rangerate",), "speed"),
    "latitude": Role("latitude lat", ("latitude|lat",), "degrees"),
    "longitude": Role("longitude lon long lng", ("longitude|long?|lng",), "degrees"),
    "altitude": Role("altitude alt", ("altitude|alt",), "length"),
}


def spelled(text: str) -> str:
    """In lower case, and without punctuation or what stands in brackets."""
    text = text.lower().replace("°", "deg").replace("%", "percent").replace("²", "2")
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", re.sub("[µ\N{GREEK SMALL LETTER MU}]", "u", text))


def _role(name: str) -> Role:
    """Any other name stands for itself, such as a column of a user's sensor, or x_std."""
    measured = ROLES.get(name.removesuffix("_std"))
    quantity = "area" if name.endswith("_cov") else measured.quantity if measured else None
    return ROLES.get(name) or Role(name, (re.escape(spelled(name)),), quantity)


@cache
def _tiers(role: str) -> list[re.Pattern[str]]:
    """The role's patterns, and then those that end in a unit, as time_ms does."""
    _, patterns, quantity = _role(role)
    units = "|".join(unit for unit in UNITS.get(quantity or "", ()) if unit not in _ONLY_IN_BRACKETS)
    with_unit = [f"(?:{pattern})(?:in)?(?P<unit>{units})" for pattern in patterns if units]
    return [re.compile(pattern) for pattern in (*patterns, *with_unit)]


def has_role(heading: str, *roles: str) -> bool:
    word = spelled(heading)
    return any(pattern.fullmatch(word) for role in roles for pattern in _tiers(role))


def count_roles(table: Table, *roles: str) -> int:
    """How many of them have a heading, with or without values: a tracker may have found nothing."""
    return sum(any(has_role(heading, role) for heading in table.header or ()) for role in roles)


def find_columns(table: Table, roles: Iterable[str], *, if_empty: bool = False) -> dict[str, int]:
    """The column of each role that a heading names. One without any value counts only `if_empty`."""
    header, places = table.header or [], {}
    words = [spelled(heading) for heading in header]
    for role in roles:
        for pattern in _tiers(role):
            found = [place for place, word in enumerate(words) if pattern.fullmatch(word)]
            found = [place for place in found if if_empty or _has_values(table, place)]
            if len(found) > 1 and not _are_copies(table, found):
                raise not_understood(
                    table, f"{header[found[0]]!r} and {header[found[1]]!r} could both be {role}"
                )
            if found:
                places[role] = found[0]
                break
    return places


def _are_copies(table: Table, places: list[int]) -> bool:
    """As where pandas writes a column as its index too."""
    columns = [table.columns[place] for place in places if place < len(table.columns)]
    if len(columns) < len(places) or len({(table.header or [])[place] for place in places}) > 1:
        return False
    return all(np.array_equal(columns[0], each) for each in columns)


def _has_values(table: Table, place: int) -> bool:
    if place >= len(table.columns):
        return False
    column = table.columns[place]
    return (
        column.dtype.kind != "O"
        or len(column) == 0
        or not (is_empty(column[:1]).all() and is_empty(column).all())
    )


def unit_of(table: Table, place: int, role: str) -> str | None:
    """The unit that a column's heading states, if any. One that is not known is an error."""
    heading, quantity = (table.header or [""] * (place + 1))[place], _role(role).quantity
    if quantity is None:
        return None
    if bracket := re.search(r"\((.+)\)|\[(.+)\]", heading):
        unit = spelled(bracket[1] or bracket[2])
        if unit in UNITS[quantity]:
            return unit
        if quantity != "share":  # as in score (yolo)
            known = ", ".join(UNITS[quantity])
            raise table.error(-1, f"the unit of {heading!r} is not known; for {role}, the units are {known}")
    match = next(filter(None, (pattern.fullmatch(spelled(heading)) for pattern in _tiers(role))), None)
    return match and match.groupdict().get("unit")


def scale_of(table: Table, place: int, role: str) -> float:
    """The factor from a column to metres, seconds or radians. Latitudes and longitudes: to degrees."""
    unit = unit_of(table, place, role)
    return UNITS[_role(role).quantity or ""][unit] if unit else 1.0


def not_understood(table: Table, cause: str) -> InputError:
    return table.error(
        -1, f"{cause}; the headings are {', '.join(table.header or ())}. Rename them, or {ADVICE}"
    )
