import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mot_assoc import InputError
from mot_assoc.formats.matrix import read_matrix

ROOT = Path(__file__).parents[2]
VALUES = [[1.5, 2], [np.inf, 4]]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "m.csv").write_text(text, "utf-8")
        return tmp_path / "m.csv"

    return save


@pytest.mark.parametrize(
    ("text", "rows", "cols"),
    [
        ("1.5,2\ninf,4", None, None),
        ("\ufeff1,5;2\r\n\r\nInf;4\r\n", None, None),
        ("wash,cook\n1.5,2\ninf,4", None, ["wash", "cook"]),
        ("Ann,1.5,2\nBo,inf,4", ["Ann", "Bo"], None),
        ('who,a,"b, c"\nx,1.5,2\ny,inf,4', ["x", "y"], ["a", "b, c"]),
        (",0,1\n0,1.5,2\n1,inf,4", ["0", "1"], ["0", "1"]),
        ('"",7,3\n007,1.5,2\n5,inf,4', ["007", "5"], ["7", "3"]),
        ("\t10\t20\n1\t1.5\t2\n2\tinf\t4", ["1", "2"], ["10", "20"]),
        ("     a  b\nx  1.5  2\ny  inf  4", ["x", "y"], ["a", "b"]),
    ],
)
def test_layouts(saved, text, rows, cols):
    matrix = read_matrix(saved(text))
    assert (matrix.values.tolist(), matrix.row_labels, matrix.col_labels) == (VALUES, rows, cols)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 1), (3, 4)])
@pytest.mark.parametrize("separator", ",;")
def test_pandas_files(saved, shape, separator):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 99, shape))
    assert np.array_equal(read_matrix(saved(frame.to_csv(sep=separator))).values, frame)


@pytest.mark.parametrize("text", ["D1,D2\n1,2\n3,4", "Job A,Job B\n1,2\n3,4", "x,1,2\ny,3,4"])
def test_a_series_of_labels_settles_the_layout(saved, text):
    assert read_matrix(saved(text)).values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("id,a,b\n7,1.5,2\n3,inf,4", "both"),
        ("track,0,1\nx,1.5,2\ny,inf,4", "both"),
        ("track,0,1\n0,1.5,2\n1,inf,4", "both"),
        (",0.5,1\n0,1.5,2\n1,inf,4", "both"),
        ("0,1\n1.5,2\ninf,4", "columns"),
        ("0,1.5,2\n1,inf,4", "rows"),
    ],
)
def test_ambiguous_labels_need_the_option(saved, text, labels):
    with pytest.raises(InputError, match=f"m.csv, line 1: .* --labels {labels}"):
        read_matrix(saved(text))
    assert read_matrix(saved(text), labels=labels).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "is empty"),
        (",a,b\n", [], "has no numbers"),
        ("1,2\n\n3,\n", [], "line 3: .* column 2 is empty"),
        (",a,b\nx,1,nan\n", [], "line 2: .* column 3 holds 'nan'"),
        ("1,2\n3,-inf\n", [], "line 2: .* or inf to forbid"),
        ("1,2\n3,inf\n", ["--maximize"], "line 2: .* or -inf to forbid"),
        (",a,b\nx,1,2\nx,3,4\n", [], "line 3: the row label 'x'"),
        (",a,\nx,1,2\n", [], "line 1: the column label ''"),
        ("1\n", ["--explain", "--method", "greedy"], "--explain shows the munkres method"),
        ("1\n", ["--labels", "top"], "labels must be one of"),
    ],
)
def test_bad_input(command, saved, text, options, message):
    status, out, err = command("assign", saved(text), *options)
    assert (status, out) == (1, "")
    assert re.search(message, err)


@pytest.mark.parametrize("explain", [[], ["--explain"]])
@pytest.mark.parametrize(
    ("options", "ending"),
    [
        (["--gate", 0.7], "0 1 0.6 1 0 0.6 Total: 1.2"),
        (["--miss-cost", 0.35], "0 0 0.1 Total: 0.1 Unmatched rows: 1 Unmatched columns: 1"),
        (["--maximize", "--gate", 0.7], "Gain 1 1 1 Total: 1 Unmatched rows: 0 Unmatched columns: 0"),
    ],
)
def test_options(command, saved, explain, options, ending):
    status, out, _ = command("assign", saved(".1,.6\n.6,1"), *options, *explain)
    assert status == 0
    assert " ".join(out.split()).endswith(ending)


def test_greedy(command, saved):
    assert "Total: 10\n" in command("assign", saved("1,2\n2,9"), "--method", "greedy")[1]


@pytest.mark.parametrize(
    ("page", "options"), [("docs/assignment.md", []), ("tests/cli/explained.md", ["--explain"])]
)
def test_worked_examples_show_the_real_output(command, saved, page, options):
    text = (ROOT / page).read_text("utf-8")
    (matrix,), shown = (re.findall(f"^```{kind}\n(.*?)^```", text, re.S | re.M) for kind in ("csv", "text"))
    assert "\n".join(shown) == command("assign", saved(matrix), *options)[1]


@pytest.mark.parametrize(
    ("text", "rows", "cols"),
    [
        (";x,1;v1.2\na,1;1,5;2\nb,2;inf;4", ["a,1", "b,2"], ["x,1", "v1.2"]),
        (',"a;1",b\n"x\t1",1.5,2\ny,inf,4', ["x\t1", "y"], ["a;1", "b"]),
        (",007,1.0\n01,1.5,2\n02,inf,4", ["01", "02"], ["007", "1.0"]),
        ("Costs,,\n,a,b\nx,1.5,2\nNan,inf,4", ["x", "Nan"], ["a", "b"]),
        ("# costs\nx,1.5,2\nNan,inf,4", ["x", "Nan"], None),
        ("1.500;2.0\ninf;4", None, None),
        ("1.500\t2.000\ninf\t4.000", None, None),
    ],
)
def test_labels_and_costs_are_as_written(saved, text, rows, cols):
    matrix = read_matrix(saved(text))
    assert (matrix.values.tolist(), matrix.row_labels, matrix.col_labels) == (VALUES, rows, cols)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.200;950\n800;700", "line 1: the point in 1.200"),
        ("\ta\tb\nx\t950\t12.000", "line 2: the point in 12.000"),
        ("1,200;950\n1,300;700", "'1,200' is not a number"),
        ("a;b\n1,200;950.5\n1,300;700", "line 2: .* holds '1,200'"),
        (";a;b\nx1,1;1,200;950", "line 2: .* holds '1,200'"),
        ("Ann,,,\nBo,1.5,2,3\nCy,4,5,6", "line 2: .* a row without its costs"),
        ("# costs\nAnn\nBo 1.5 2 3\nCy 4 5 6", "line 3: .* a row without its costs"),
    ],
)
def test_costs_are_not_guessed_or_dropped(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(saved(text))
