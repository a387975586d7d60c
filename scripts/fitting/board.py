"""How well some settings do on the public sets, on altered copies of them, and in simulated scenes.

One id switch can move a set's HOTA by a point. So each set is scored as the mean of four copies.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mot_assoc.pipeline.evaluation import combine
from mot_assoc.pipeline.tuning.search import Changes, Example, track_and_score
from scripts.fitting import plain_scenes
from scripts.fitting.public_sets import SETS, Clip, kitti_camera, load_clips
from scripts.fitting.scene_families import Run, load_families

# The small sets count for less.
WEIGHTS = dict(zip(SETS, (3, 2, 2, 1, 0.7, 0.7, 0.5, 0.4, 0.4), strict=True)) | {"KITTI": 0.7}
# In points of HOTA: the worth of all of MOTA, of a switch for every true box, and of all runs being clean
MOTA_WORTH, SWITCH_COST, CLEAN_WORTH = 20, 300, 5
FAULT_COST = 0.05  # for each plain scene with a fault


def copies(clip: Clip) -> list[Clip]:
    """As it is, backwards, and both at half the frame rate: the former from a later start."""
    last, backwards = clip.recording.last_frame, clip.reversed()
    return [clip, backwards, clip.between(last // 6 + 1, last).renumbered(2), backwards.renumbered(2)]


def score_together(examples: list[Example], changes: Changes, offline: bool) -> dict[str, float]:
    scores = {
        str(number): track_and_score(each, changes, offline, "") for number, each in enumerate(examples)
    }
    return combine(scores).combined


@dataclass(frozen=True)
class Board:
    sets: dict[str, list[list[Example]]]  # the copies of each
    families: dict[str, list[Run]]
    plain: list[plain_scenes.Scene]

    @classmethod
    def load(cls, shared: Path, names: list[str], seeds: range) -> Board:
        sets = {}
        for name in names:
            if name == "KITTI":
                sets[name] = [list(kitti_camera(shared / "data", "Car").examples.values())]
            else:
                clips = map(copies, load_clips(shared / "data", name).values())
                sets[name] = [[clip.example() for clip in copy] for copy in zip(*clips, strict=True)]
        plain = [scene for seed in range(1, 9) for scene in plain_scenes.scenes(seed).values()]
        return cls(sets, load_families(shared, seeds), plain)

    def figures(self, changes: Changes, offline: bool = False) -> dict[str, np.ndarray]:
        """For each set: HOTA in points, MOTA, and switches for each true box."""
        figures = {}
        for name, versions in self.sets.items():
            found = [score_together(examples, changes, offline) for examples in versions]
            rows = [(100 * each["HOTA"], each["MOTA"], each["IDSW"] / each["GT_Dets"]) for each in found]
            figures[name] = np.mean(rows, axis=0)
        return figures

    def clean(self, changes: Changes) -> dict[str, float]:
        """For each family, the share of runs without an id error."""
        return {
            name: np.mean([run.is_clean(changes) for run in runs]) for name, runs in self.families.items()
        }

    def faults(self, model: dict[str, float]) -> float:
        """What the plain scenes' faults cost, in points of HOTA."""
        return FAULT_COST * sum(scene.faults(model) > 0 for scene in self.plain)

    def merit(self, model: dict[str, float], offline: bool) -> float:
        """What the fit maximises, in points of HOTA."""
        figures = self.figures({"model": model}, offline)
        means = np.average(list(figures.values()), axis=0, weights=[WEIGHTS[name] for name in figures])
        total = means @ (1, MOTA_WORTH, -SWITCH_COST)
        if not offline:
            total += CLEAN_WORTH * np.mean(list(self.clean({"model": model}).values()))
            total -= self.faults(model)
        return float(total)
