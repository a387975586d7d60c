"""What the commands show: tables on stdout, progress on stderr."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

from mot_assoc.compiling.announcing import shown_by

if TYPE_CHECKING:
    from rich.progress import Progress

    from mot_assoc.metrics.scores import Scores
    from mot_assoc.metrics.tally import Fields

_PERCENTAGES = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "sMOTSA")
_COUNTS = {"FP": "CLR_FP", "FN": "CLR_FN", "IDSW": "IDSW"}
_ERRORS = {
    "GOSPA": "GOSPA",
    "Loc": "GOSPA_localisation",
    "Missed": "GOSPA_missed",
    "False": "GOSPA_false",
    "RMSE": "RMSE",
    "RMSE vel": "RMSE_velocity",
    "NEES": "NEES",
}
_GAP = "  "


def print_scores(scores: Scores, combined: bool = True) -> None:
    """The main figures of each sequence and class, their combination, and the rules behind them."""
    rows = list(scores.sequences.items())
    if combined:
        rows += [(f"class {name}", part.combined) for name, part in scores.classes.items()]
        rows += [("COMBINED", scores.combined)] * (len(rows) > 1)
    _print_figures("Sequence", rows, scores.rules)


def print_side_by_side(trackers: dict[str, Scores]) -> None:
    rows = []
    for tracker, scores in trackers.items():
        rows += [(f"{tracker}, class {name}", part.combined) for name, part in scores.classes.items()]
        rows.append((tracker, scores.combined))
    _print_figures("Tracker", rows, scores.rules)


def _print_figures(title: str, rows: list[tuple[str, Fields]], rules: tuple[str, ...]) -> None:
    ratios = [name for name in _PERCENTAGES if name in rows[0][1]]
    cells = [
        [
            name,
            *(f"{100 * fields[key]:.2f}" for key in ratios),
            *(str(fields[key]) for key in _COUNTS.values()),
        ]
        for name, fields in rows
    ]
    print_table([title, *ratios, *_COUNTS], cells)
    errors = {name: key for name, key in _ERRORS.items() if any(row.get(key) is not None for _, row in rows)}
    if errors:
        print()
        cells = [[name, *(figure(fields[key]) for key in errors.values())] for name, fields in rows]
        print_table([title, *errors], cells)
    for rule in rules:
        print(textwrap.fill(rule, _screen_width()))


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Names on the left and figures on the right. Nothing is cut: a long name gets a line of its own."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    name_width, *widths = (max(map(cell_len, column)) for column in zip(*lines, strict=True))
    if sys.stdout.isatty():  # a pipe gets one line for each row, whatever its length
        space = _screen_width() - sum(width + len(_GAP) for width in widths)
        name_width = min(name_width, max(space, len(header[0])))
    for name, *figures in lines:
        if cell_len(name) > name_width:
            print(name)
            name = ""
        padding = " " * (name_width - cell_len(name))
        print(name + padding, *map(str.rjust, figures, widths, strict=True), sep=_GAP)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr, if that is a terminal. Yields the function to call with `(done, total)`."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    bars = _bars()
    with nullcontext() if bars.live.is_started else bars:  # a bar within another goes below it
        task = bars.add_task(description, total=None, count="")
        try:
            yield lambda done, total: bars.update(task, completed=done, total=total, count=f"{done}/{total}")
        finally:
            bars.remove_task(task)


@cache
def _bars() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    label, count = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[count]}")
    columns = (label, BarColumn(), count, TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


def showing_compilation() -> AbstractContextManager[None]:
    """On a terminal, a bar names what is being compiled. Elsewhere the library's one line is enough."""
    if not sys.stderr.isatty():
        return nullcontext()
    return shown_by(lambda module: progress(f"Compiling {module.removeprefix('mot_assoc.')} (only once)"))


def printable(text: str) -> str:
    """Escape what a terminal would obey, or cannot show."""
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    encoding = sys.stdout.encoding or "utf-8"
    return visible.encode(encoding, "backslashreplace").decode(encoding)


def _screen_width() -> int:
    return shutil.get_terminal_size().columns
