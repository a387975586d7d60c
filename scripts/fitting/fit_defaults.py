"""Fit the tracker's default constants to the public sets, altered copies of them, and simulated scenes.

python -m scripts.fitting.fit_defaults SHARED --generations 100 --write
python -m scripts.fitting.fit_defaults SHARED --offline --generations 40 --write
python -m scripts.fitting.fit_defaults SHARED --leave-out DanceTrack bees

SHARED is a folder with data/ and scenes/. It is an evolution strategy: each pair of opposite random changes is
scored on a new draw of clips, so that none is fitted closely. Today's defaults have seen every set, so --leave-out first moves each constant
by a random factor of about 1.5, and fits from there.
"""

import argparse
import multiprocessing
from itertools import pairwise
from pathlib import Path

import numpy as np
import tomlkit

from mot_assoc.pipeline.evaluation import combine
from mot_assoc.pipeline.tuning.search import Example, moved, track_and_score
from mot_assoc.tracking.model import DEFAULTS, is_offline
from scripts.fitting import plain_scenes
from scripts.fitting.public_sets import SETS, Clip, figures, kitti_camera, load_clips, load_set
from scripts.fitting.scene_families import Run, load_families

PAIRS = 8  # of opposite changes, in each generation
LEARNING_RATE, LARGEST_DIFFERENCE = 1.5, 1.5  # the second in points of HOTA
MOST_TRUE_BOXES = 17_000  # longer sequences are cut
# In points of HOTA: the worth of all of MOTA, of a switch for every true box, and of all runs being clean
MOTA_WORTH, SWITCH_COST, CLEAN_WORTH = 25, 600, 8
RUNS_DRAWN = 4  # of each simulated family
FAULT_COST = 0.1  # points of HOTA for each fault in a plain scene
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
families: dict[str, list[Run]] = {}
plain = [list(plain_scenes.scenes(seed).values()) for seed in range(1, 13)]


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


def load_pools(shared: Path, leave_out: list[str]) -> None:
    data, rng, copies = shared / "data", np.random.default_rng(0), []
    families.update(load_families(shared, range(60)))
    for name in SETS:
        if name not in leave_out:
            clips = list(load_clips(data, name).values())
            both_ways = [each for clip in clips for each in (clip, clip.reversed())]
            pools[name] = [piece.example() for clip in both_ways for piece in pieces(clip)]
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


def merit(model: dict[str, float], draw: int, offline: bool) -> float:
    rng, total = np.random.default_rng(draw), 0.0
    for name, pool in pools.items():
        weight, count = DRAWS[name]
        sizes = np.array([1 if name in ("altered", "ranked", "alone") else n_true(each) for each in pool])
        drawn, times = np.unique(rng.choice(len(pool), count, p=sizes / sizes.sum()), return_counts=True)
        for index, repeats in zip(drawn, times, strict=True):
            scores = combine({"": track_and_score(pool[index], {"model": model}, offline, "")}).combined
            value = 100 * scores["HOTA"] + MOTA_WORTH * max(scores["MOTA"], 0)
            total += (
                weight * repeats / count * (value - SWITCH_COST * scores["IDSW"] / max(scores["GT_Dets"], 1))
            )
    total /= sum(DRAWS[name][0] for name in pools)
    if offline:
        return total
    runs = [each for family in families.values() for each in rng.choice(family, RUNS_DRAWN, replace=False)]
    total += CLEAN_WORTH * np.mean([each.is_clean({"model": model}) for each in runs])
    return total - FAULT_COST * sum(min(each.faults(model), 2) for each in plain[draw % len(plain)])


def fit(start: dict[str, float], generations: int, reach: float, offline: bool) -> dict[str, float]:
    """The mean of the search over its second half. Its steps are small, since one id switch moves the merit."""
    names = [name for name in DEFAULTS if is_offline(name) == offline]

    def model_at(steps: np.ndarray) -> dict[str, float]:
        return start | {name: moved(name, start[name], step) for name, step in zip(names, steps, strict=True)}

    rng, means = np.random.default_rng(generations), [np.zeros(len(names))]
    merit(start, 0, offline)  # compile before the fork
    with multiprocessing.get_context("fork").Pool() as workers:
        for _ in range(generations):
            changes, draws = reach * rng.choice([-1, 1], (PAIRS, len(names))), rng.integers(2**31, size=PAIRS)
            jobs = [
                (model_at(means[-1] + sign * change), draw, offline)
                for change, draw in zip(changes, draws, strict=True)
                for sign in (1, -1)
            ]
            ahead, behind = np.reshape(workers.starmap(merit, jobs, chunksize=2), (PAIRS, 2)).T
            slopes = np.clip(ahead - behind, -LARGEST_DIFFERENCE, LARGEST_DIFFERENCE) / 2
            means.append(means[-1] + LEARNING_RATE * slopes @ changes / PAIRS)
    return model_at(np.mean(means[len(means) // 2 :], axis=0))


def main(
    shared: Path, generations: int, reach: float, offline: bool, leave_out: list[str], write: bool
) -> None:
    load_pools(shared, leave_out)
    start, rng = dict(DEFAULTS), np.random.default_rng(0)
    if leave_out:
        start = {name: moved(name, value, rng.choice([-0.4, 0.4])) for name, value in start.items()}
    model = fit(start, generations, reach, offline)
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
    parser.add_argument("--generations", type=int, default=100)
    parser.add_argument(
        "--reach", type=float, default=0.25, help="the size of a change, as the log of a factor"
    )
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--leave-out", nargs="+", choices=[*SETS, "KITTI"], default=[])
    parser.add_argument("--write", action="store_true", help="replace the defaults")
    main(**vars(parser.parse_args()))
