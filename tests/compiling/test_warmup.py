"""That `mot-assoc warmup` misses nothing is checked by .ci/run, which starts from an empty cache."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

AFTER_WARMUP = """
import numpy as np
from numba.core.event import install_recorder
from mot_assoc.fusion import *
from mot_assoc.fusion.motions import MOTIONS

sensors = {
    "point": PointSensor((0.2, 0.2)),
    "track": TrackSensor((0.2, 0.2)),
    "radar": RadarSensor((0.3, 0.02)),
    "bearing": BearingSensor((0.02,)),
}
FusionTracker(sensors).warmup()
rng = np.random.default_rng(0)
with install_recorder("numba:compiler_lock") as recorder:  # loading from the cache takes the lock too
    for motion in (*MOTIONS, {1: "constant_acceleration"}):
        tracker = FusionTracker(sensors, motion=motion).record()
        for time in np.arange(8) / 10:
            points = rng.normal((20, 0), 0.3, (3, 2))
            polar = np.column_stack([np.hypot(*points.T), np.arctan2(*points.T[::-1])])
            for name, rows in zip(sensors, (points, points, polar, polar[:, 1:])):
                tracks = tracker.update(name, rows, classes=[0, 1, 1], timestamp=time)
        assert len(tracks.all_tracks.covariances) and len(tracker.predict(1).positions)
        tracker.learned("radar"), tracker.hindsight()
print(len(recorder.buffer))
"""
SHORT_COMMAND = """
from mot_assoc.cli.output import progress, showing_compilation
from mot_assoc.compiling.lanes import np, smallest

with showing_compilation(), progress("Working"):
    smallest(np.ones(2))
"""


def test_fusions_warmup_leaves_nothing_to_compile_or_load():
    done = subprocess.run([sys.executable, "-c", AFTER_WARMUP], capture_output=True, text=True)
    assert done.stdout.strip() == "0", done.stderr


def test_warmup_says_when_nothing_can_be_kept(command, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file/cache"))
    status, _, errors = command("warmup")
    assert status == 1
    assert f"error: compiled code cannot be kept: {tmp_path}" in errors and "NUMBA_CACHE_DIR" in errors


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
def test_a_terminal_shows_what_is_compiling(tmp_path):
    ours, device = os.openpty()
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([sys.executable, "-c", SHORT_COMMAND], stderr=device, env=variables) as process:
        os.close(device)
        shown = b""
        with os.fdopen(ours, "rb", 0) as screen, suppress(OSError):  # Linux raises at the end
            while part := screen.read(4096):
                shown += part
    assert process.returncode == 0
    assert b"Working" in shown and b"Compiling compiling.lanes" in shown and b"is compiling" not in shown
