"""Compile all code ahead of its first use, by running every part on a few rows."""

import os
import signal
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from multiprocessing import active_children, get_context
from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc.assignment.api import assign
from mot_assoc.assignment.auction import solve_by_auction
from mot_assoc.assignment.batch import assign_batch
from mot_assoc.assignment.murty import k_best
from mot_assoc.assignment.posed import PosedProblem
from mot_assoc.assignment.problem import filled, filled_ints
from mot_assoc.assignment.solve import packed
from mot_assoc.assignment.steps import munkres_steps
from mot_assoc.association.api import associate
from mot_assoc.compiling.announcing import shown_by
from mot_assoc.compiling.caching import NotKeptWarning
from mot_assoc.errors import InputError
from mot_assoc.formats.mot import write_results
from mot_assoc.fusion import FusionTracker, PointSensor
from mot_assoc.metrics.gospa import gospa
from mot_assoc.pipeline.calibration import calibrate_rig
from mot_assoc.pipeline.evaluation import evaluate
from mot_assoc.pipeline.rig_simulation import simulate_rig
from mot_assoc.pipeline.run import track, track_offline, track_recording
from mot_assoc.pipeline.simulation import simulate
from mot_assoc.pipeline.workers import Progress
from mot_assoc.tracking.replay import Recording
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.tracker import Tracker


def warmup(progress: Progress | None = None) -> None:
    """Compile everything on all cores, and keep it on disk. Raises if it cannot be kept.

    It starts processes, so a script must call it under `if __name__ == "__main__"`.
    """
    # The longest first. Within a part, kernels share the work on those that they call.
    parts = (_fusion, _shapes, _boxes, _assignment, _scoring)
    bystanders, scratch = set(active_children()), tempfile.TemporaryDirectory()
    pool = ProcessPoolExecutor(
        min(len(parts), os.cpu_count() or 1),
        get_context("spawn"),
        initializer=signal.signal,  # Ctrl-C ends each process at once, and without a traceback
        initargs=(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        futures = [pool.submit(_run, part, Path(scratch.name)) for part in parts]
        if progress:
            progress(0, len(parts))
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            if progress:
                progress(done, len(parts))
    except NotKeptWarning as warning:
        raise InputError(str(warning)) from None
    except BrokenProcessPool:
        raise InputError("a process that was compiling was ended, perhaps for lack of memory") from None
    finally:
        for process in set(active_children()) - bystanders:  # after an error, do not wait for the others
            process.terminate()
        pool.shutdown()
        scratch.cleanup()


def _run(part: Callable[[Path], None], scratch: Path) -> None:
    warnings.simplefilter("error", NotKeptWarning)
    with shown_by(nullcontext):
        part(scratch)


def _boxes(scratch: Path) -> None:
    Tracker().warmup()
    write_results(scratch / "tracks.txt", track_offline(detections := simulate(3, 30).detections))
    track(detections, embeddings=detections[:, 2:6], offline=True)


def _shapes(_: Path) -> None:
    frames = np.arange(1, 31)
    for name, shape in SHAPES.items():
        if name == "box":
            continue
        Tracker(shape=name).warmup()
        rows = shape.flat([shape.example[0]] * len(frames))
        recording = Recording(frames, np.empty((0, 4)), np.ones(len(frames)), len(frames), shapes=rows)
        track_recording(recording, Settings(shape=name), offline=True)


def _fusion(scratch: Path) -> None:
    FusionTracker({"points": PointSensor((1, 1))}).warmup()
    simulate_rig(scratch, n_objects=4, seconds=3)
    calibrate_rig(scratch / "rig.toml", scratch / "calibrated.toml")


def _scoring(_: Path) -> None:
    examples: dict[str, dict[str, object]] = {
        "iou": {"left": 0, "top": 0, "width": 2, "height": 2},
        "iou_3d": {"x": 0, "y": 0, "z": 0, "length": 2, "width": 2, "height": 2, "yaw": 0},
        "iou_oriented": {"cx": 0, "cy": 0, "width": 2, "height": 2, "angle": 0},
        "euclidean": {"x": 0, "y": 0},
        "oks": {"x0": 0, "y0": 0, "x1": 2, "y1": 2},
        "mask": {"segmentation": [{"size": [2, 2], "counts": "13"}] * 2},
    }
    for metric, columns in examples.items():
        rows = pd.DataFrame({"frame": [1, 2], "id": 1} | columns)
        evaluate(rows, rows, metric=metric, threshold=0.5, sigmas=0.1 if metric == "oks" else None)
    gospa([[0, 0]], [[0, 1]], cutoff=2)


def _assignment(_: Path) -> None:
    filled(1, 0.0)  # stages that run from Python call these two
    filled_ints(1, -1)
    costs = [[1, 2], [2, 9]]
    assign(costs)
    assign_batch([costs, costs])
    k_best(costs, 2)
    list(munkres_steps(costs))
    associate(costs, costs, metric="euclidean", gate=1)
    # What only large problems come to: the auction, and a pile as a full matrix.
    problem = PosedProblem(costs, None, None, False).problem
    packed(problem, solve_by_auction(problem), False)
    associate(np.zeros((800, 1)), np.zeros((800, 1)), metric="euclidean", gate=1)
