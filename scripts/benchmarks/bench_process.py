"""Time whole processes: start-up, the first run, and MOT17 end to end against pyxtrackers with TrackEval.

python -m scripts.benchmarks.bench_process DATA
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.benchmarks.timing import timed

RIVAL = """
import sys
from pathlib import Path
import numpy as np, pyxtrackers
from scripts.benchmarks import trackeval_oracle
split, out = map(Path, sys.argv[1:])
for sequence in split.iterdir():
    rows = np.loadtxt(sequence / "det/det.txt", delimiter=",")
    rows[:, 4:6] += rows[:, 2:4]
    if rows[:, 6].min() < 0:
        rows[:, 6] = 1 / (1 + np.exp(-2 * rows[:, 6]))
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    frames = np.split(rows[:, 2:7].copy(), np.searchsorted(rows[:, 0], np.arange(2, rows[-1, 0] + 1)))
    tracker, results = pyxtrackers.BYTETracker(), []
    for frame, detections in enumerate(frames, start=1):
        for x1, y1, x2, y2, track in tracker.update(detections).tolist():
            results.append(f"{frame},{track:.0f},{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f},1,-1,-1,-1\\n")
    (out / f"{sequence.name}.txt").write_text("".join(results))
trackeval_oracle.score_folders(split, out)
"""


def seconds(arguments: list[object], repeats: int, **environment: str) -> float:
    inherited = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    command, options = (
        [sys.executable, *map(str, arguments)],
        {"env": inherited | environment, "cwd": Path(__file__).parents[2]},
    )
    return timed(lambda: subprocess.run(command, check=True, capture_output=True, **options), repeats)[0]


def main(data: Path) -> None:
    for command in ("demo", "warmup"):
        with tempfile.TemporaryDirectory() as cache:
            first, later = (seconds(["-m", "mot_assoc", command], n, NUMBA_CACHE_DIR=cache) for n in (1, 5))
        print(f"First {command}: {first:.1f} s; later {later:.2f} s")
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as cache:
        split = data.resolve() / "MOT17/train"
        track = ["-m", "mot_assoc", "track", split, "--out", out]
        print(f"First run of track on MOT17: {seconds(track, 1, NUMBA_CACHE_DIR=cache):.1f} s")
        ours, theirs = seconds(track, 3, NUMBA_CACHE_DIR=cache), seconds(["-c", RIVAL, split, out], 1)
        print(f"Later runs: {ours:.2f} s; pyxtrackers and TrackEval {theirs:.1f} s, {theirs / ours:.1f}x")
    for case, arguments, module in (
        ("import mot_assoc", ["-c", "import mot_assoc"], "numpy"),
        ("mot-assoc --help", ["-m", "mot_assoc", "--help"], "numpy"),
        (
            "Start to the first update",
            ["-c", "import mot_assoc; mot_assoc.Tracker().update([[0, 0, 1, 1]])"],
            "numba",
        ),
    ):
        ours, base = seconds(arguments, 5), seconds(["-c", f"import {module}"], 5)
        print(f"{case}: {ours:.3f} s, {ours / base:.2f} times import {module}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
