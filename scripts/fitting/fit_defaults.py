"""Fit the tracker's default constants, for the best HOTA on the public sets and on altered copies of them.

python -m scripts.fitting.fit_defaults DATA --afresh --generations 200 --polish 130 --write
python -m scripts.fitting.fit_defaults DATA --offline --generations 60 --polish 50 --write
python -m scripts.fitting.fit_defaults DATA --reach 0.12 --leave-out DanceTrack bees

--afresh starts in the middle of each range. So does --leave-out, as today's defaults have seen every set.
Each generation of CMA-ES is scored on a new random draw of clips, so that none is fitted closely.
"""

import argparse
import multiprocessing
from itertools import pairwise
from pathlib import Path

import numpy as np
from cmaes import SepCMA

from mot_assoc.pipeline.evaluation import combine
from mot_assoc.pipeline.tuning import write_settings
from mot_assoc.pipeline.tuning.search import Example, moved, track_and_score
from mot_assoc.tracking.model import DEFAULTS, RANGES, is_offline
from scripts.fitting import plain_scenes
from scripts.fitting.public_sets import (
    FLOORS,
    OFFLINE_GAINS,
    SETS,
    Clip,
    figures,
    kitti_camera,
    load_clips,
    load_set,
)

POPULATION = 20
MOST_TRUE_BOXES = 17_000  # longer sequences are cut
SCENES_DRAWN, FAULT_COST = 16, 0.4  # plain scenes, and points of HOTA for each fault in one
SHORTFALL_COST, MARGIN = 8.0, 0.3
# For each set: its weight, and how many of its clips a generation draws.
DRAWS = {
    "MOT17": (4.0, 4),
    "MOT17-YOLOX": (2.5, 2),
    "DanceTrack": (1.6, 3),
    "MOT15": (1.5, 2),
    "MOT20-01": (0.4, 1),
    "bees": (0.7, 1),
    "mixed": (0.5, 1),
    "salmon": (0.5, 6),
    "dashcam": (0.6, 1),
    "KITTI": (0.6, 3),
    "altered": (1.2, 4),
    "ranked": (0.5, 1),
    "alone": (0.5, 2),
}

pools: dict[str, list[Example]] = {}  # global, so that forked workers share it
whole_sets: dict[str, tuple[dict[str, Example], float]] = {}
scenes = [each for seed in range(1, 9) for each in plain_scenes.scenes(seed).values()]


def pieces(clip: Clip) -> list[Clip]:
    cuts = np.linspace(0, clip.recording.last_frame, 2 + n_true(clip.example()) // MOST_TRUE_BOXES).astype(
        int
    )
    return [clip.between(first + 1, last) for first, last in pairwise(cuts)]


def altered(clip: Clip, rng: np.random.Generator) -> list[Clip]:
    start, ids = clip.between(1, min(clip.recording.last_frame, 300)), clip.truth[clip.truth[:, 6] > 0, 1]
    few = clip.with_few(rng.choice(ids, rng.integers(1, 3)))
    return [clip.thinned(rng.choice([2, 3, 5])).swapped(), start.confident(), few]


def n_true(example: Example) -> int:
    return len(example.truth.tracks.ids)


def load_pools(data: Path, leave_out: list[str]) -> None:
    rng, copies = np.random.default_rng(0), []
    for name in SETS:
        if name not in leave_out:
            clips = list(load_clips(data, name).values())
            pools[name] = [piece.example() for clip in clips for piece in pieces(clip)]
            if name in ("MOT17-YOLOX", "MOT15", "mixed"):
                pools.setdefault("ranked", []).extend(
                    clip.between(1, 300).ranked().example() for clip in clips
                )
            if name == "MOT17-YOLOX":  # one person, among the junk of the whole image
                people = [(clip, rng.choice(clip.truth[clip.truth[:, 6] > 0, 1])) for clip in clips * 6]
                pools["alone"] = [clip.with_few([who], weak_below=0.1).example() for clip, who in people]
            long = [clip for clip in clips if 1000 < len(clip.truth) < 35_000]
            copies += [each for clip in rng.permutation(long)[:5] for each in altered(clip, rng)]
    pools["altered"] = [each.example() for each in copies if len(each.recording.frames)]
    if "KITTI" not in leave_out:
        pools["KITTI"] = list(kitti_camera(data, "Car").examples.values())


def merit(model: dict[str, float], generation: int, offline: bool) -> float:
    rng, total = np.random.default_rng(generation), 0.0
    for name, pool in pools.items():
        weight, count = DRAWS[name]
        sizes = np.array([1 if name in ("altered", "ranked", "alone") else n_true(each) for each in pool])
        drawn, times = np.unique(rng.choice(len(pool), count, p=sizes / sizes.sum()), return_counts=True)
        for index, repeats in zip(drawn, times, strict=True):
            scores = combine({"": track_and_score(pool[index], {"model": model}, offline, "")}).combined
            total += weight * repeats / count * (100 * scores["HOTA"] + 10 * max(scores["MOTA"], 0))
    faults = 0 if offline else sum(min(each.faults(model), 3) for each in rng.choice(scenes, SCENES_DRAWN))
    return total / sum(DRAWS[name][0] for name in pools) - FAULT_COST * faults


def fit(start: dict[str, float], generations: int, reach: float, offline: bool) -> dict[str, float]:
    """The mean of the search over its last third."""
    names = [name for name in RANGES if is_offline(name) == offline]

    def model_at(steps: np.ndarray) -> dict[str, float]:
        return start | {name: moved(name, start[name], step) for name, step in zip(names, steps, strict=True)}

    search, means = SepCMA(np.zeros(len(names)), reach, seed=0, population_size=POPULATION), []
    merit(start, 0, offline)  # compile before the fork
    with multiprocessing.get_context("fork").Pool() as workers:
        for generation in range(generations):
            points = [search.ask() for _ in range(POPULATION)]
            merits = workers.starmap(merit, [(model_at(each), generation, offline) for each in points])
            search.tell([(point, -value) for point, value in zip(points, merits, strict=True)])
            means.append(np.mean(points, axis=0))
    return model_at(np.mean(means[2 * generations // 3 :], axis=0))


def whole_merit(model: dict[str, float], offline: bool) -> float:
    """The mean HOTA of the whole sets, less what any lacks of its aim."""
    total = 0.0
    for name, (examples, aim) in whole_sets.items():
        scores = {
            key: track_and_score(each, {"model": model}, offline, key) for key, each in examples.items()
        }
        hota = 100 * combine(scores).combined["HOTA"]
        total += (DRAWS[name][0] * hota - SHORTFALL_COST * max(aim - hota, 0)) / sum(
            DRAWS[each][0] for each in whole_sets
        )
    return total - (
        0 if offline else FAULT_COST / 2 * sum(min(each.faults(model), 3) for each in scenes[::2])
    )


def polish(model: dict[str, float], rounds: int, offline: bool) -> dict[str, float]:
    """Small random steps, kept where they help. Part of what this gains is luck that will not carry over."""
    rng, best = np.random.default_rng(0), whole_merit(model, offline)
    names = [name for name in RANGES if is_offline(name) == offline]
    with multiprocessing.get_context("fork").Pool() as workers:
        for _ in range(rounds):
            steps = [
                {name: moved(name, model[name], rng.normal(0, 0.1)) for name in rng.choice(names, 3).tolist()}
                for _ in range(4)
            ]
            merits = workers.starmap(whole_merit, [(model | each, offline) for each in steps])
            if max(merits) > best:
                model, best = model | steps[np.argmax(merits)], max(merits)
    return model


def main(
    data: Path,
    generations: int,
    reach: float,
    rounds: int,
    offline: bool,
    afresh: bool,
    leave_out: list[str],
    write: bool,
) -> None:
    load_pools(data, leave_out)
    start = dict(DEFAULTS)
    if (afresh or leave_out) and not offline:
        start |= {name: moved(name, RANGES[name][0], 0.5) for name in RANGES if not is_offline(name)}
    model = fit(start, generations, reach, offline) if generations else start
    for name in SETS if rounds else ():
        group = load_set(data, name)  # offline must not fall below online
        aim = (
            100 * group.scores({}).combined["HOTA"] + OFFLINE_GAINS.get(name, 0) if offline else FLOORS[name]
        )
        whole_sets[name] = group.examples, aim + MARGIN
    model = polish(model, rounds, offline) if rounds else model
    print("HOTA / MOTA / IDF1 / switches" + ", offline" * offline)
    for name in SETS:
        before, after = (
            figures(load_set(data, name).scores({"model": each}, offline)) for each in (start, model)
        )
        print(f"{name}{' (left out)' * (name in leave_out)}: {before} -> {after}")
    if write:
        write_settings(Path(__file__).parents[2] / "mot_assoc/tracking/defaults.toml", {"model": model})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--generations", type=int, default=100)
    parser.add_argument("--reach", type=float, default=0.1, help="the first step, as a share of each range")
    parser.add_argument("--polish", dest="rounds", type=int, default=0, help="rounds on all whole sets")
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--afresh", action="store_true")
    parser.add_argument("--leave-out", nargs="+", choices=[*SETS, "KITTI"], default=[])
    parser.add_argument("--write", action="store_true", help="replace the defaults")
    main(**vars(parser.parse_args()))
