"""Time `evaluate` against TrackEval (files to figures) and motrics (arrays to figures), in one warm process.

python -m scripts.benchmarks.bench_scoring MOT17/train results/MOT17-MPNTrack
"""

import argparse
import os
from pathlib import Path

import motrics
import numpy as np

from mot_assoc import evaluate
from mot_assoc.arrays import Floats
from scripts.benchmarks import trackeval_oracle
from scripts.benchmarks.timing import peak_bytes, timed


def repeated(rows: Floats, times: int, n_frames: float) -> Floats:
    """The same scene again and again, with new ids each time."""
    step = np.zeros(rows.shape[1])
    step[:2] = n_frames, rows[:, 1].max() + 1
    return np.vstack([rows + turn * step for turn in range(times)])


def report(case: str, ours: float, rival: str, theirs: float) -> None:
    print(f"{case}: mot-assoc {ours:.3f} s, {rival} {theirs:.3f} s, {theirs / ours:.1f}x")


def compare_files(truth: Path, results: Path) -> None:
    ours, scores = timed(lambda: evaluate(truth, results), 6)
    theirs, reference = timed(lambda: trackeval_oracle.score_folders(truth, results, scores.protocol), 1)
    report("Files to figures", ours, "TrackEval", theirs)
    print(f"Fields that differ: {len(trackeval_oracle.differences(scores.as_dict(), reference))}")


def compare_arrays(truth: dict[str, Path], results: dict[str, Path]) -> None:
    """Our time includes the input checks and the ground-truth rules; that of motrics does not."""
    arrays = [{name: read(path) for name, path in side.items()} for side in (truth, results)]
    ours, scores = timed(lambda: evaluate(*arrays), 6)
    prepared = [
        motrics.preprocess_motchallenge(
            motrics.load_motchallenge_gt(truth[name]),
            motrics.load_motchallenge(results[name]),
            benchmark=scores.protocol,
        )
        for name in truth
    ]
    frames = [(motrics.Frames(*sequence[:2]), motrics.Frames(*sequence[2:])) for sequence in prepared]
    theirs, _ = timed(lambda: [motrics.evaluate(*sides) for sides in frames], 3)
    report("Arrays to figures", ours, "motrics", theirs)


def measure_growth(truth: Floats, results: Floats) -> None:
    def cost(times: int) -> tuple[float, int]:
        sides = [repeated(rows, times, truth[:, 0].max()) for rows in (truth, results)]
        return timed(lambda: evaluate(*sides), 5)[0], peak_bytes(lambda: evaluate(*sides))

    time_growth, memory_growth = np.divide(cost(10), cost(1))
    print(f"Ten times the frames and ids: {time_growth:.1f}x the time, {memory_growth:.1f}x the memory")


def read(path: Path) -> Floats:
    return np.loadtxt(path, delimiter=",", ndmin=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path, help="a split folder")
    parser.add_argument("results", type=Path, help="a folder of <sequence>.txt")
    arguments = parser.parse_args()
    truth = {path.parents[1].name: path for path in sorted(arguments.truth.glob("*/gt/gt.txt"))}
    results = {name: arguments.results / f"{name}.txt" for name in truth}
    print(f"{len(truth)} sequences. mot-assoc has {os.cpu_count()} cores; the others run on one.")
    compare_files(arguments.truth, arguments.results)
    compare_arrays(truth, results)
    first = next(iter(truth))
    measure_growth(read(truth[first]), read(results[first]))


if __name__ == "__main__":
    main()
