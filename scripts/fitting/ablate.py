"""Score the defaults, and the tracker with each mechanism switched off in turn. Nothing is fitted again.

python -m scripts.fitting.ablate SHARED

SHARED is a folder with data/ and scenes/. Each set is the mean of the four copies of `board.py`.
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

# Changes to the settings. A key with a dot is a constant of a module of `mot_assoc.tracking`.
PARTS: dict[str, dict[str, Any]] = {
    "Nothing": {},
    "Edges cut by the border": {"boxes.reading.mark_border": "nothing"},
    "Edges cut by another box": {"boxes.cuts.CUTTING": 2.0},
    "Edges cut by something unseen": {"model": {"cut_unseen": 1000}},
    "A box that two share": {"boxes.occlusion.SHARED_GAIN": 2.0},
    "The camera's shift and zoom": {"camera": "fixed"},
    "Lost time": {"boxes.shared_motion.LONGEST_LOSS": 0.0},
    "Links of new tracks to lost ones": {"model": {"link_against": 100}},
    "Manoeuvres": {"boxes.filtering.REPEATED": 1e30},
    "Learned noise": {"boxes.noise.LEARNING_RATE": 0.0},
    "Scores at face value": {"score_scale": "rank"},
    "Learned quality of scores": {"model": {"band_place": 0, "band_steady": 0, "band_peak": 0}},
    "More noise for weak boxes": {"model": {"weak_noise": 0}},
    "Scores in the cost": {"model": {"pair_quality": 0, "pair_rank": 0}},
    "Existence in the cost": {"model": {"pair_existence": 0, "pair_tentative": 0, "pair_confirmed": 0}},
    "The learned rate of new objects": {"model": {"pair_births": 0, "departures": 0}},
    "Duplicates": {"model": {"duplicate": 0, "birth_near": 0}},
    "Predicted boxes": {"report_predicted": False},
}


def measure(shared: Path, part: dict[str, Any]) -> tuple[dict[str, float], dict[str, float]]:
    """HOTA for each set, and the share of clean runs for each family. It needs a process of its own."""
    constants = {key: value for key, value in part.items() if "." in key}
    with tempfile.TemporaryDirectory() as folder:
        if constants:  # they are compiled in, so this code must not be kept with the real one
            os.environ["NUMBA_CACHE_DIR"] = folder
        from mot_assoc.compiling.kernel import kernel
        from scripts.fitting.board import WEIGHTS, Board

        for key, value in constants.items():
            module, name = f"mot_assoc.tracking.{key}".rsplit(".", 1)
            setattr(import_module(module), name, kernel(lambda _a, _b: None) if value == "nothing" else value)
        board = Board.load(shared, list(WEIGHTS), range(1000, 1040))
        changes = {key: value for key, value in part.items() if key not in constants}
        return {name: row[0] for name, row in board.figures(changes).items()}, board.clean(changes)


def main(shared: Path) -> None:
    print("| Without | Mean HOTA | The set that loses most | Clean runs, % | The family that loses most |")
    print("|---|---|---|---|---|")
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        whole, *others = pool.map(measure, repeat(shared), PARTS.values())
    for name, found in zip(list(PARTS)[1:], others, strict=True):
        cells = []
        for after, before, scale in zip(found, whole, (1, 100), strict=True):
            losses = {key: scale * (after[key] - before[key]) for key in before}
            worst = min(losses, key=losses.get)
            cells += [f"{np.mean(list(losses.values())):+.1f}", f"{worst} {losses[worst]:+.1f}"]
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    main(parser.parse_args().shared)
