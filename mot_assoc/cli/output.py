"""What the commands show: tables on stdout, progress on stderr."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

if TYPE_CHECKING:
    from mot_assoc.metrics.scores import Scores
    from mot_assoc.metrics.tally import Fields

_PERCENTAGES = ("HOTA", "DetA", "AssA", "MOTA", "IDF1")
_COUNTS = {"FP": "CLR_FP", "FN": "CLR_FN", "IDSW": "IDSW"}
_GAP = "  "


def print_scores(scores: "Scores") -> None:
    """The main figures of each sequence, their combination, and the rules behind them."""
    rows = [[name, *_figures(fields)] for name, fields in scores.sequences.items()]
    if len(rows) > 1:
        rows.append(["COMBINED", *_figures(scores.combined)])
    print_table(["Sequence", *_PERCENTAGES, *_COUNTS], rows)
    for rules in scores.rules:
        print(textwrap.fill(rules, _screen_width()))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Names on the left and figures on the right. Nothing is cut: a long name gets a line of its own."""
    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    name_width, *widths = (max(map(cell_len, column)) for column in zip(*lines, strict=True))
    if sys.stdout.isatty():  # a pipe gets one line for each row, whatever its length
        room = _screen_width() - sum(width + len(_GAP) for width in widths)
        name_width = min(name_width, max(room, len(header[0])))
    for name, *figures in lines:
        if cell_len(name) > name_width:
            print(name)
            name = ""
        padding = " " * (name_width - cell_len(name))
        print(name + padding, *map(str.rjust, figures, widths), sep=_GAP)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr, if that is a terminal. Yields the function to call with `(done, total)`."""
    console = Console(stderr=True)
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _figures(fields: "Fields") -> list[str]:
    percentages = [f"{100 * fields[name]:.2f}" for name in _PERCENTAGES]
    return percentages + [str(fields[name]) for name in _COUNTS.values()]


def printable(text: str) -> str:
    """Escape what a terminal would obey, or cannot show."""
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    encoding = sys.stdout.encoding or "utf-8"
    return visible.encode(encoding, "backslashreplace").decode(encoding)


def _screen_width() -> int:
    return shutil.get_terminal_size().columns
