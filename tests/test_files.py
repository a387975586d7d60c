import csv
import errno
import os
import signal
import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from mot_assoc import InputError, Tracker
from mot_assoc.checks import read_toml
from mot_assoc.files import atomic_path
from mot_assoc.formats.writing import write_csv

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes, modes and signals")


def write(path, text="new"):
    with atomic_path(path) as scratch:
        scratch.write_text(text)


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_written_through(tmp_path, link):
    write(tmp_path / "store/real", "old and longer")
    link(tmp_path / "store/real", tmp_path / "link")
    write(tmp_path / "link")
    assert (tmp_path / "store/real").read_text() == "new"
    assert (tmp_path / "link").samefile(tmp_path / "store/real")


@posix
def test_a_link_to_nothing_makes_its_file(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link")
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "real").read_text()) == (True, "new")


@posix
def test_pipes_and_devices_are_written_through(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write(tmp_path / "pipe")
    assert (os.read(reader, 9), (tmp_path / "pipe").is_fifo()) == (b"new", True)
    ours, device = os.openpty()
    write(os.ttyname(device))
    assert os.read(ours, 9) == b"new"
    for each in (reader, ours, device):
        os.close(each)


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_the_mode_is_kept(tmp_path, mode):
    write(tmp_path / "out")
    (tmp_path / "plain").touch()
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "plain").stat().st_mode
    (tmp_path / "out").chmod(mode)
    with atomic_path(tmp_path / "out") as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == mode


@pytest.mark.parametrize("named", [False, True])
def test_a_failed_write_names_the_output_and_keeps_the_old_file(tmp_path, named):
    write(tmp_path / "out", "old")
    with pytest.raises(OSError, match="full") as failure, atomic_path(tmp_path / "out") as scratch:
        raise OSError(errno.ENOSPC, "full", *[str(scratch)] * named)
    assert (failure.value.errno, failure.value.filename) == (errno.ENOSPC, str(tmp_path / "out"))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "old")]


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="input"), atomic_path(tmp_path / "out"):
        (tmp_path / "input").read_text()


@posix
def test_sigterm_leaves_nothing_behind(tmp_path):
    program = """if True:
        import signal
        from mot_assoc import cli
        from mot_assoc.files import atomic_path

        @cli.app.command("write")
        def write():
            with atomic_path("out.txt") as scratch:
                scratch.write_text("half")
                signal.raise_signal(signal.SIGTERM)

        cli.main()
    """
    run = subprocess.run([sys.executable, "-c", program, "write"], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stderr) == (128 + signal.SIGTERM, b"error: terminated\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [object, "str", "category"])
@pytest.mark.parametrize("text", ["x\r=3+3", "x\n=3+3", "x\r\n=3+3", 'x",=3+3', "x;=3+3", "\r=3+3", "=3+3"])
def test_text_stays_one_inert_cell(tmp_path, text, dtype):
    rows = pd.DataFrame({text: pd.Series([text, None], dtype=dtype), "x": [-1.5, np.nan], "n": [-1, 2]})
    before = rows.copy()
    write_csv(tmp_path / "out.csv", rows)
    cell = text if text.startswith("x") else f"'{text}"
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [[cell, "x", "n"], [cell, "-1.5", "-1"], ["", "", "2"]]
    assert rows.equals(before)


def test_plain_cells_are_not_quoted(tmp_path):
    write_csv(tmp_path / "out.csv", pd.DataFrame({"id": ["a", -2, "-b", "\udce9"], "x": 0.5}), header=False)
    assert (tmp_path / "out.csv").read_bytes() == b"a,0.5\n-2,0.5\n'-b,0.5\n\\udce9,0.5\n"


@pytest.mark.parametrize(
    "text",
    [
        "a = " + "9" * 400,
        "a = " + "9" * 5000,
        "a = [[0x" + "f" * 5000 + "]]",
        "a = " + "[" * 100 + "]" * 100,
        "a = " + "[" * 5000 + "]" * 5000,
        "a" + ".a" * 2000 + " = 1",
    ],
    ids=len,
)
def test_outsized_toml_values(tmp_path, text):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=r"s\.toml has an integer .* nested"):
        read_toml(tmp_path / "s.toml")


def test_an_outsized_setting_in_python():
    with pytest.raises(InputError, match="frame_rate is too large"):
        Tracker(frame_rate=10**400)
