"""The columns of points, keypoints and oriented boxes: by their headings, or else by their order."""

import re
from dataclasses import replace

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.formats.columns import BOX_ROLES, Reading, with_headings
from mot_assoc.formats.rows import Rows
from mot_assoc.formats.shapes import box_around, flat_keypoints, rectangles_through, wrong_shape
from mot_assoc.formats.table import Table, is_empty, is_numeric
from mot_assoc.formats.vocabulary import count_roles, has_role, not_understood, spelled, unit_of

MOST_RADIANS = 10 * np.pi  # beyond this, angles are degrees under a heading that does not say so

_POINTS = (("x", "y", "z"), ("cx", "cy", "cz"), ("axis2", "axis1", "axis0"))  # scikit-image's last axis is x
_RECTANGLE = ("width", "height", "angle")
_PART = "(?i:(?P<part>[xy]|score|conf|confidence|likelihood|prob|visibility|vis|[vcs]))"
_NAMED = re.compile(rf"(?!input_)(?P<name>.*?[^\W_])([\W_]+|(?<=\d)|(?<=[a-z])(?=[A-Z])){_PART}")
_NUMBERED = re.compile(rf"{_PART}[\W_]*(?P<name>\d+)")
_Keypoints = dict[str, dict[str, int]]  # for each name, the columns of x, y and perhaps score


def stated_shape(table: Table) -> str | None:
    """What the headings say that the rows hold."""
    numbered = _keypoint_columns(table, _NUMBERED)
    if (count_roles(table, *_RECTANGLE) == 3 and has_points(table)) or len(numbered) == 4:
        return "oriented"
    if len(numbered) > 2:
        return "keypoints"
    if count_roles(table, "x2", "width") and count_roles(table, "y2", "height"):
        return "box"
    if has_points(table):
        return "point"
    return "keypoints" if _keypoint_columns(table, _NAMED) else None


def has_points(table: Table) -> bool:
    table = _without_keypoint_c(table)
    return any(count_roles(table, *pair) == 2 for pair in (("x", "y"), ("cx", "cy"), ("axis0", "axis1")))


def shape_rows(table: Table, shape: str) -> Rows:
    """Of a table that has headings, or no rows."""
    if table.header is None:
        table = with_usual_headings(table, shape)
    return {"point": _points, "keypoints": _keypoints, "oriented": _oriented}[shape](table)


def with_usual_headings(table: Table, shape: str) -> Table:
    """For rows of frame, id and the shape. No column may follow, since it could pass for a part of that."""
    if shape == "keypoints":
        count, layout = max((len(table.columns) - 2) // 3, 1), "and x, y, score for each keypoint"
        names = [f"kp{number}_{part}" for number in range(count) for part in ("x", "y", "score")]
    else:
        names = ["x", "y"] if shape == "point" else ["cx", "cy", "w", "h", "angle_rad"]
        layout = ", ".join(names)
    if len(table) and len(table.columns) != 2 + len(names):
        raise table.error(
            0, f"a row without headings is frame, id, {layout}; found {len(table.columns)} values"
        )
    return with_headings(table, ["frame", "id", *names])


def _points(table: Table) -> Rows:
    reading = Reading(_without_keypoint_c(table), [role for roles in _POINTS for role in roles])
    for roles in (_POINTS[0], ("x", "y"), _POINTS[1], ("cx", "cy"), _POINTS[2], ("axis1", "axis0")):
        if reading.has(*roles):
            break
    else:
        raise _lacking(table, "point", "x and y, or centroid-0 and centroid-1")
    place = reading.places.get("class")
    if (
        place is not None
        and spelled(reading.header[place]) == "label"
        and is_numeric(reading.table.columns[place])
    ):
        del reading.places["class"]  # the number of a region in its frame
    return _rows(reading, "point", reading.numbers(*roles))


def _oriented(table: Table) -> Rows:
    reading = Reading(table, ("x", "y", "cx", "cy", *_RECTANGLE))
    roles = (*(("cx", "cy") if reading.has("cx", "cy") else ("x", "y")), *_RECTANGLE)
    if not reading.has(*roles):
        corners = _keypoint_columns(table, _NUMBERED)
        if len(corners) != 4:
            raise _lacking(table, "oriented", "cx, cy, w, h and angle, or four corners x1, y1 to x4, y4")
        places = {axis + name: parts[axis] for name, parts in corners.items() for axis in "xy"}
        reading.places |= places
        return _rows(reading, "oriented", rectangles_through(reading.numbers(*places)))
    flat, angle = reading.numbers(*roles), reading.places["angle"]
    for role, sizes in (("width", flat[:, 2]), ("height", flat[:, 3])):
        table.require(sizes >= 0, reading.places[role], "a size must not be negative")
    if not unit_of(table, angle, "angle"):
        rule = "this looks like degrees; head the column angle_deg, or else angle_rad"
        table.require(np.abs(flat[:, 4]) <= MOST_RADIANS, angle, rule)
    return _rows(reading, "oriented", flat)


def _keypoints(table: Table) -> Rows:
    named, numbered = (_keypoint_columns(table, pattern) for pattern in (_NAMED, _NUMBERED))
    if count_roles(table, "width", "height") == 2:  # bbox_x, center_x: of a box
        rest_of_box = _without_keypoint_c(table)
        boxed = rest_of_box if count_roles(rest_of_box, "x", "x1", "cx") else table
        named = {name: parts for name, parts in named.items() if not _is_of_box(boxed, parts)}
    if not named and list(numbered) != ["1", "2"]:  # those two alone are the corners of a box
        named = {f"kp{number}": parts for number, parts in numbered.items()}
    if not named:
        raise _lacking(
            table, "keypoints", "columns like nose_x, nose_y and perhaps nose_score, or x0, y0, x1"
        )
    own = {place for parts in named.values() for place in parts.values()}
    rest = ["" if place in own else name for place, name in enumerate(table.header or ())]
    reading = Reading(replace(table, header=rest), (*BOX_ROLES, "area"))
    values = np.ones((len(table), len(named), 3))
    for keypoint, (name, parts) in enumerate(named.items()):
        for axis, part in enumerate(("x", "y", "score")):
            if part in parts:
                values[:, keypoint, axis] = _numbers_or_gaps(table, parts[part], f"the {part} of {name}")
    box = reading.box() if reading.has_box() else None
    areas = _numbers_or_gaps(table, reading.places["area"], "the area") if reading.has("area") else None
    rows = _rows(reading, "keypoints", flat_keypoints(values), box)
    return replace(rows, keypoint_names=tuple(named), areas=areas)


def _rows(reading: Reading, shape: str, flat: Floats, box: list[Floats] | None = None) -> Rows:
    # What is left of a box is kept under other headings, or the tracks would be read back as boxes.
    of_box = {place for place, heading in enumerate(reading.header) if has_role(heading, *BOX_ROLES)}
    renamed = of_box if box else of_box - reading.used
    if shape == "point":  # a time-lapse may have any step, and a point's score is never a flag
        rows = replace(reading.rows(box_around(shape, flat), renamed, np.inf), flags=None)
    else:
        rows = reading.rows(box or box_around(shape, flat), renamed)
    return replace(rows, shape=shape, shapes=flat, has_own_boxes=box is not None)


def _keypoint_columns(table: Table, pattern: re.Pattern[str]) -> _Keypoints:
    found: _Keypoints = {}
    for place, heading in enumerate(table.header or ()):
        if match := pattern.fullmatch(re.sub(r"\(.*\)|\[.*\]", "", heading).strip()):
            part = match["part"].lower() if match["part"] in "xyXY" else "score"
            found.setdefault(match["name"], {}).setdefault(part, place)
    return {name: parts for name, parts in found.items() if "x" in parts and "y" in parts}


def _without_keypoint_c(table: Table) -> Table:
    """Beside other keypoints, `c_x` is no centre. `v_x` alone is no such sign: it may be a velocity."""
    named = {name.lower(): parts for name, parts in _keypoint_columns(table, _NAMED).items()}
    if "c" not in named or named.keys() <= {"c", "v"}:
        return table
    own = named["c"].values()
    header = [f"keypoint {name}" if place in own else name for place, name in enumerate(table.header or ())]
    return replace(table, header=header)


def _is_of_box(table: Table, parts: dict[str, int]) -> bool:
    return all(has_role((table.header or [])[parts[axis]], axis, f"{axis}1", f"c{axis}") for axis in "xy")


def _numbers_or_gaps(table: Table, place: int, what: str) -> Floats:
    if place >= len(table.columns):  # empty columns at the end are not in the table
        return np.full(len(table), np.nan)
    values = table.numbers_or_nan(place).astype(np.float64)
    rule = f"{what} must be empty or a finite number, written like 1234.5"
    table.require(np.isfinite(values) | is_empty(table.columns[place]), place, rule)
    return values


def _lacking(table: Table, shape: str, needed: str) -> Exception:
    if (held := stated_shape(table)) not in (None, shape):
        return wrong_shape(table.name, str(held), shape)
    return not_understood(table, f"--shape {shape} needs {needed}")


def headed_flat(shape: str, flat: Floats, keypoint_names: tuple[str, ...]) -> dict[str, Floats]:
    """The columns to write, which `stated_shape` knows again."""
    names = ["cx", "cy", "w", "h", "angle"] if shape == "oriented" else ["x", "y", "z"][: flat.shape[1]]
    if shape == "keypoints":
        names = [f"{name}_{part}" for name in keypoint_names for part in ("x", "y", "score")]
    return dict(zip(names, flat.T, strict=True))
