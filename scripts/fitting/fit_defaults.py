"""Fit the tracker's default constants, for the best merit on the board of `board.py`.

python -m scripts.fitting.fit_defaults SHARED --rounds 2 --polish 60 --write
python -m scripts.fitting.fit_defaults SHARED --offline --write
python -m scripts.fitting.fit_defaults SHARED --leave-out DanceTrack bees

SHARED is a folder with data/ and scenes/. A round tries each constant larger and smaller, and keeps only
changes that gain more than chance does. Today's defaults have seen every set, so --leave-out first moves each
constant by a factor of 1.3, up or down at random, and fits from there.
"""

import argparse
import math
import multiprocessing
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np
import tomlkit

from mot_assoc.pipeline.tuning.search import moved
from mot_assoc.tracking.model import DEFAULTS, is_offline
from scripts.fitting.board import WEIGHTS, Board, score_together
from scripts.fitting.public_sets import FLOORS, SETS, figures, load_set

CHANCE = 0.03  # points of merit
AIMS = dict(zip(SETS, (51.7, 71.1, 57.1, 45.1, 59.1, 79.6, 89.8, 55.1, 57.3), strict=True))  # HOTA
AIM_MOTA, AIM_SWITCHES = 51.05, 795  # on MOT17

boards: list[Board] = []  # global, so that forked workers share it


def merit(model: dict[str, float], offline: bool) -> float:
    return boards[0].merit(model, offline)


def improved(model: dict[str, float], factor: float, offline: bool, workers: Pool) -> dict[str, float]:
    """One round. The changes that gained alone are added one by one, the best first."""

    def best_of(models: list[dict[str, float]]) -> tuple[float, dict[str, float]]:
        merits = workers.starmap(merit, [(each, offline) for each in models], chunksize=1)
        return max(merits), models[np.argmax(merits)]

    def changed(name: str, step: float) -> dict[str, float]:
        return model | {name: moved(name, model[name], step)}

    trials = [
        (name, sign * math.log(factor)) for name in model if is_offline(name) == offline for sign in (1, -1)
    ]
    best, *merits = workers.starmap(
        merit, [(each, offline) for each in (model, *(changed(*each) for each in trials))]
    )
    gains = np.array(merits) - best
    for (name, step), gain in sorted(zip(trials, gains, strict=True), key=lambda each: -each[1]):
        if gain > CHANCE:
            found, candidate = best_of([changed(name, step), changed(name, step / 2)])
            if found > best + CHANCE / 2:
                best, model = found, candidate
                print(f"{name} = {model[name]}: merit {best:.2f}", flush=True)
    return model


def shortfall(model: dict[str, float]) -> float:
    """By how much the unaltered sets and the scenes miss their aims, in points of HOTA. Floors count more."""
    board, changes = boards[0], {"model": model}
    total = 0.0
    for name, aim in AIMS.items():
        found = score_together(board.sets[name][0], changes, False)
        total += max(aim - 100 * found["HOTA"], 0) + 10 * max(FLOORS[name] + CHANCE - 100 * found["HOTA"], 0)
        if name == "MOT17":
            total += max(AIM_MOTA - 100 * found["MOTA"], 0) + max(found["IDSW"] / AIM_SWITCHES - 1, 0) * 10
    return total + board.faults(model)


def polished(model: dict[str, float], rounds: int, workers: Pool) -> dict[str, float]:
    """Small random steps towards the aims that keep the merit. Part of what they gain is luck."""
    rng, names = np.random.default_rng(rounds), [name for name in model if not is_offline(name)]
    least, start = shortfall(model), merit(model, False)
    for _ in range(rounds):
        steps = [rng.choice(names, 3).tolist() for _ in range(8)]
        trials = [
            model
            | {name: moved(name, model[name], rng.normal(0, rng.choice([0.03, 0.1, 0.3]))) for name in each}
            for each in steps
        ]
        misses = np.array(workers.map(shortfall, trials, chunksize=1))
        better = [index for index in np.argsort(misses)[:2] if misses[index] < least]
        merits = workers.starmap(merit, [(trials[index], False) for index in better])
        if kept := [index for index, found in zip(better, merits, strict=True) if found > start - 3 * CHANCE]:
            model, least = trials[kept[0]], misses[kept[0]]
            print(f"Short of the aims by {least:.2f}", flush=True)
    return model


def main(
    shared: Path, rounds: int, polish: int, factor: float, offline: bool, leave_out: list[str], write: bool
) -> None:
    boards.append(Board.load(shared, [name for name in WEIGHTS if name not in leave_out], range(24)))
    start, rng = dict(DEFAULTS), np.random.default_rng(0)
    if leave_out:
        start = {
            name: moved(name, value, rng.choice([-1, 1]) * math.log(1.3)) for name, value in start.items()
        }
    print(f"Merit at the start: {merit(start, offline):.2f}", flush=True)  # this compiles before the fork
    model = start
    with multiprocessing.get_context("fork").Pool() as workers:
        for _ in range(rounds):
            model = improved(model, factor, offline, workers)
        model = polished(model, polish, workers) if polish else model
    print("HOTA / MOTA / IDF1 / switches" + ", offline" * offline)
    for name in SETS:
        group = load_set(shared / "data", name)
        before, after = (figures(group.scores({"model": each}, offline)) for each in (start, model))
        print(f"{name}{' (left out)' * (name in leave_out)}: {before} -> {after}")
    if write:
        path = Path(__file__).parents[2] / "mot_assoc/tracking/defaults.toml"
        document = tomlkit.parse(path.read_text())
        document["model"].update(model)
        path.write_text(tomlkit.dumps(document))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--polish", type=int, default=0, help="rounds of steps towards the aims")
    parser.add_argument("--factor", type=float, default=1.6, help="by which each constant is tried")
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--leave-out", nargs="+", choices=list(WEIGHTS), default=[])
    parser.add_argument("--write", action="store_true", help="replace the defaults")
    main(**vars(parser.parse_args()))
