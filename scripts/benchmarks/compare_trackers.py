"""Score other libraries' trackers, at their defaults, beside ours. Every tracker gets boxes and scores only.

    python -m scripts.benchmarks.compare_trackers DATA [--only boxmot]

Libraries that are not installed are named and passed over. boxmot pins older packages, so run it from a venv
of its own. The rivals expect scores from 0 to 1, so for them alone raw scores become 1 / (1 + exp(-2 s)).
"""

import argparse
import importlib
import importlib.util
import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.metrics.scores import Scores
from mot_assoc.pipeline.evaluation import combine, score
from mot_assoc.pipeline.run import track_classically
from mot_assoc.pipeline.tuning.search import Example, Group
from scripts.fitting.public_sets import SETS, figures, load_set

# Given a tracker, boxes (x1, y1, x2, y2), scores and an image: rows of id, x1, y1, x2, y2.
Step = Callable[[Any, Floats, Floats, Any], Any]


def pyxtrackers_step(tracker: Any, boxes: Floats, scores: Floats, _: Any) -> Any:
    return np.reshape(tracker.update(np.column_stack([boxes, scores])), (-1, 5))[:, [4, 0, 1, 2, 3]]


def for_trackforge(boxes: Floats, scores: Floats) -> list[tuple[list[float], float, int]]:
    sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    return [(box, each, 0) for box, each in zip(sized.tolist(), scores.tolist(), strict=True)]


def trackforge_step(tracker: Any, boxes: Floats, scores: Floats, _: Any) -> Any:
    found = tracker.update(for_trackforge(boxes, scores))
    return [(track_id, x, y, x + width, y + height) for track_id, (x, y, width, height), *_ in found]


def trackers_step(tracker: Any, boxes: Floats, scores: Floats, _: Any) -> Any:
    found = tracker.update(importlib.import_module("supervision").Detections(boxes, None, scores))
    return np.column_stack([found.tracker_id, found.xyxy])[found.tracker_id >= 0] if len(found) else []


def boxmot_step(tracker: Any, boxes: Floats, scores: Floats, image: Any) -> Any:
    found = np.asarray(tracker.update(np.column_stack([boxes, scores, np.zeros(len(boxes))]), image))
    return found[:, [4, 0, 1, 2, 3]] if found.size else []


_BLIND = {"use_embeddings": False}
# Per library: its step, and each tracker's class with the options that switch off what needs images.
# OCSort has no default threshold.
LIBRARIES: dict[str, tuple[Step, dict[str, dict[str, Any]]]] = {
    "pyxtrackers": (pyxtrackers_step, {"Sort": {}, "BYTETracker": {}, "OCSort": {"det_thresh": 0.6}}),
    "trackforge": (trackforge_step, {"BYTETRACK": {}, "TRACKTRACK": {}}),
    "trackers": (trackers_step, {"BoTSORTTracker": {}, "CBIoUTracker": {}, "OCSORTTracker": {}}),
    "boxmot": (
        boxmot_step,
        {
            "ByteTrack": {},
            "BotSort": _BLIND | {"use_cmc": False},
            "OccluBoost": _BLIND,
            "HybridSort": _BLIND | {"cmc_method": None},
        },
    ),
}


def rivals(only: str | None) -> Iterator[tuple[str, Callable[[], Any], Step]]:
    for library, (step, classes) in LIBRARIES.items():
        if only not in (None, library):
            continue
        if importlib.util.find_spec(library) is None:
            print(f"{library} is not installed", file=sys.stderr)
            continue
        for name, options in classes.items():
            yield (
                f"{library} {name}",
                partial(getattr(importlib.import_module(library), name), **options),
                step,
            )


def run(tracker: Any, step: Step, example: Example) -> Floats:
    frames, boxes, scores, last_frame = example.recording[:4]
    if scores.min() < 0 or scores.max() > 1:
        scores = 1 / (1 + np.exp(-2 * scores))
    width, height = example.settings.image_size or (1, 1)
    image, parts = np.zeros((int(height), int(width), 3), np.uint8), []
    cuts = np.searchsorted(frames, np.arange(1, last_frame + 2))
    for frame in range(1, last_frame + 1):
        rows = slice(cuts[frame - 1], cuts[frame])
        found = np.reshape(step(tracker, boxes[rows], scores[rows], image), (-1, 5))
        parts.append(
            np.column_stack([np.full(len(found), frame), found[:, :3], found[:, 3:] - found[:, 1:3]])
        )
    return np.concatenate(parts)


def classic(group: Group) -> Scores:
    scores = {}
    for name, each in group.examples.items():
        scores[name] = score(each.truth, track_classically(each.recording, each.settings))
    return combine(scores)


def main(data: Path, only: str | None) -> None:
    logging.disable(logging.INFO)  # boxmot logs each new tracker's options
    groups = {name: load_set(data, name) for name in SETS}
    print(
        "HOTA / MOTA / IDF1 / switches\n\n| Tracker |", " | ".join(SETS), "|\n|---" + "|---" * len(SETS) + "|"
    )
    print("| mot-assoc --classic |", " | ".join(figures(classic(group)) for group in groups.values()), "|")
    print("| mot-assoc |", " | ".join(figures(group.scores({})) for group in groups.values()), "|")
    for name, make, step in rivals(only):
        cells = [
            figures(
                combine(
                    {key: score(each.truth, run(make(), step, each)) for key, each in group.examples.items()}
                )
            )
            for group in groups.values()
        ]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=LIBRARIES)
    main(**vars(parser.parse_args()))
