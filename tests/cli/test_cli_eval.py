import json
import subprocess
import sys

import pytest

from mot_assoc import evaluate
from mot_assoc.errors import MissingExtraError

NAMES = ["[bold]short", "a-name-" + "long-" * 12]


@pytest.fixture
def folders(tmp_path):
    for side, ending in (("truth", "1,1,1"), ("results", "0.9")):
        (tmp_path / side).mkdir()
        for name in NAMES:
            (tmp_path / side / f"{name}.txt").write_text(f"1,1,0,0,10,10,{ending}\n2,1,0,0,10,10,{ending}\n")
    return tmp_path / "truth", tmp_path / "results"


@pytest.fixture
def run(command):
    return lambda *arguments: command("eval", *arguments)


def test_a_pipe_gets_one_whole_line_for_each_sequence(run, folders):
    status, out, _ = run(*folders)
    rows = [line.split() for line in out.splitlines()]
    assert status == 0
    assert [row[:2] for row in rows[1:4]] == [[name, "100.00"] for name in (*NAMES, "COMBINED")]
    assert "MOT17 rules" in out


def test_a_narrow_terminal_cuts_nothing(run, folders, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = run(*folders)[1]
    assert max(map(len, out.splitlines())) <= 80
    assert all(name in out for name in NAMES)


def test_json_holds_the_fields_of_evaluate(run, folders):
    out = run(*folders, "--json", "--protocol", "MOT20", "--sequences", "a-*")[1]
    assert json.loads(out) == evaluate(*folders, protocol="MOT20", sequences="a-*").as_dict()
    assert list(json.loads(out)) == ["protocol", "combined", "sequences"]


def test_a_malformed_row_is_one_line_on_stderr(run, folders):
    (folders[1] / f"{NAMES[0]}.txt").write_text("1,1,0,0,10,10\n2,1,0,x,10,10\n")
    status, out, err = run(*folders)
    assert (status, "COMBINED" in out, err.count("\n")) == (1, False, 1)
    assert "[bold]short.txt, line 2" in err


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (PermissionError(13, "Permission denied", "a.txt"), 1, "a.txt: Permission denied"),
        (MemoryError(), 1, "out of memory"),
        (MissingExtraError("pip install it"), 1, "pip install it"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_failures_end_without_a_traceback(run, folders, monkeypatch, error, status, message):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("mot_assoc.pipeline.evaluation.evaluate", fail)
    outcome = run(*folders)
    assert outcome[:2] == (status, "")
    assert outcome[2].strip().startswith(f"error: {message}")


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "mot_assoc", "eval", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "pandas"}
