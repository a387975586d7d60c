"""The simulated families of SHARED/scenes/image_scenes.py, as recordings that replay quickly."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mot_assoc import Settings
from mot_assoc.tracking.replay import Recording, replay
from scripts.benchmarks.bench_clutter import scene


@dataclass(frozen=True)
class Run:
    recording: Recording
    settings: Settings
    truth: np.ndarray  # the object of each detection
    compare: Callable[[np.ndarray, np.ndarray], dict[str, float]]

    def is_clean(self, changes: dict) -> bool:
        """Whether, under these changes to the settings, the run has no id error."""
        ids = replay(self.recording, replace(self.settings, **changes)).outcomes["id"]
        return self.compare(self.truth, ids)["clean"]


def load_families(shared: Path, seeds: Iterable[int]) -> dict[str, list[Run]]:
    module = scene(shared, "image_scenes")

    def as_run(filmed) -> Run:
        boxes, scores, classes, ids = (np.concatenate(column) for column in zip(*filmed.frames, strict=True))
        frames = np.repeat(1 + np.arange(len(filmed.frames)), [len(frame.ids) for frame in filmed.frames])
        recording = Recording(frames, boxes, scores, len(filmed.frames), classes=classes)
        return Run(recording, Settings(filmed.frame_rate, filmed.image_size), ids, module.compare)

    return {name: [as_run(family(seed)) for seed in seeds] for name, family in module.FAMILIES.items()}
