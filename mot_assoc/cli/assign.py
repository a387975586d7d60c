"""`mot-assoc assign`."""

import sys
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mot_assoc.cli.output import print_table, printable
from mot_assoc.errors import InputError

if TYPE_CHECKING:
    from mot_assoc.arrays import Floats
    from mot_assoc.assignment.matching import Matching
    from mot_assoc.assignment.steps import MunkresStep


def assign_command(
    path: Annotated[Path, typer.Argument(metavar="MATRIX.csv", help="Costs; inf forbids a pair.")],
    explain: Annotated[bool, typer.Option("--explain", help="Print each step of Munkres.")] = False,
    gate: Annotated[float | None, typer.Option(metavar="COST", help="The largest cost allowed.")] = None,
    miss_cost: Annotated[
        float | None, typer.Option(metavar="COST", help="The price of each unmatched row and column.")
    ] = None,
    maximize: Annotated[
        bool, typer.Option("--maximize", help="The matrix holds gains, and -inf forbids a pair.")
    ] = False,
    method: Annotated[str, typer.Option(metavar="NAME", help="auto, munkres or greedy.")] = "auto",
    labels: Annotated[
        str, typer.Option(metavar="SIDES", help="What has labels: auto, none, rows, columns or both.")
    ] = "auto",
) -> None:
    """Match the rows of a cost matrix to its columns.

    Labels are found where the first row or column has text, or follows an empty corner, as pandas writes it
    (use na_rep="inf"). A side without labels counts from 0. Where numbers could be labels or costs, as in
    0, 1, 2, ..., the command asks for --labels.

    Forms that could be misread are errors: an empty cell or NaN; 1.200;950, whose point could mark thousands
    (write 1200 or 1.2000); and a title right above labelled rows (start it with #).
    """
    from mot_assoc.assignment.api import assign
    from mot_assoc.assignment.steps import munkres_steps
    from mot_assoc.formats.matrix import read_matrix

    if explain and method not in ("auto", "munkres"):
        raise InputError(f"--explain shows the munkres method, not {method!r}")
    matrix = read_matrix(path, labels=labels, maximize=maximize)
    n_rows, n_cols = matrix.values.shape
    rows = matrix.row_labels or [str(row) for row in range(n_rows)]
    cols = matrix.col_labels or [str(col) for col in range(n_cols)]
    sides = [side for side, names in (("row", matrix.row_labels), ("column", matrix.col_labels)) if names]
    print(f"Read {n_rows} x {n_cols} values, with {' and '.join(sides) or 'no'} labels", file=sys.stderr)

    if explain:
        steps = munkres_steps(matrix.values, gate=gate, miss_cost=miss_cost, maximize=maximize)
        print("* star   ' prime   [ ] covered row or column\n")
        for number, step in zip(count(1), steps):
            _print_step(number, step, rows, cols)
        matching = step.matching
        assert matching is not None
    else:
        matching = assign(matrix.values, gate=gate, miss_cost=miss_cost, maximize=maximize, method=method)
    _print_matching(matching, matrix.values, rows, cols, "Gain" if maximize else "Cost")


def _print_matching(
    matching: Matching, values: Floats, rows: list[str], cols: list[str], quantity: str
) -> None:
    pairs = zip(matching.rows, matching.cols, strict=True)
    lines = [[rows[row], cols[col], f"{values[row, col]:.15g}"] for row, col in pairs]
    print_table(["Row", "Column", quantity], lines)
    print(f"Total: {matching.total:.15g}")
    for side, names, left_out in (
        ("rows", rows, matching.unmatched_rows),
        ("columns", cols, matching.unmatched_cols),
    ):
        if len(left_out):
            print(f"Unmatched {side}:", printable(", ".join(names[index] for index in left_out)))


def _print_step(number: int, step: MunkresStep, rows: list[str], cols: list[str]) -> None:
    rows, cols = _with_dummies(rows, len(step.matrix)), _with_dummies(cols, len(step.matrix))
    print(f"Step {number}, {step.name}: {step.explanation}")
    if step.path:
        print("Path:", printable(" -> ".join(f"({rows[row]}, {cols[col]})" for row, col in step.path)))
    marks = dict.fromkeys(step.stars, "*") | dict.fromkeys(step.primes, "'")
    lines = [
        [name, *(f"{marks.get((row, col), '')}{value:g}" for col, value in enumerate(step.matrix[row]))]
        for row, name in enumerate(_with_covers(rows, step.covered_rows))
    ]
    print_table(["", *_with_covers(cols, step.covered_cols)], lines)
    print()


def _with_dummies(names: list[str], size: int) -> list[str]:
    n_dummies = size - len(names)
    return names + (["dummy"] if n_dummies == 1 else [f"dummy{index + 1}" for index in range(n_dummies)])


def _with_covers(names: list[str], covered: tuple[int, ...]) -> list[str]:
    return [f"[{name}]" if index in covered else name for index, name in enumerate(names)]
