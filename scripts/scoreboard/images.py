"""The scoreboard's parts for `Tracker`, with no settings."""

from pathlib import Path

import numpy as np

from scripts.benchmarks.bench_clutter import scene
from scripts.fitting.public_sets import SETS, load_set
from scripts.scoreboard.fusion import Rows


def image_sets(shared: Path, _: int) -> Rows:
    """The public sets. Bees and mixed have a simulated detector."""
    rows = {}
    for name in SETS:
        group = load_set(shared / "data", name)
        online, offline = (group.scores({}, offline=each).combined for each in (False, True))
        rows[name] = {key: 100 * online[key] for key in ("HOTA", "MOTA", "IDF1")}
        rows[name] |= {"switches": online["IDSW"], "offline HOTA": 100 * offline["HOTA"]}
    return rows


def image_scenes(shared: Path, first_seed: int) -> Rows:
    """Simulated, 40 seeds: the share of runs without an id error."""
    scenes, seeds = scene(shared, "image_scenes"), range(first_seed, first_seed + 40)
    clean = {
        name: np.mean([scenes.run(family(seed))["clean"] for seed in seeds])
        for name, family in scenes.FAMILIES.items()
    }
    clean["mean"] = np.mean(list(clean.values()))
    return {name: {"clean": share} for name, share in clean.items()}
