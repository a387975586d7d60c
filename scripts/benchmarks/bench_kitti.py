"""Score `fuse kitti`. Usage: python -m scripts.benchmarks.bench_kitti KITTI_FOLDER [--rivals]"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc import Tracker, evaluate
from mot_assoc.arrays import Floats
from mot_assoc.formats import kitti
from mot_assoc.formats.kitti import FRAME_RATE
from mot_assoc.formats.kitti.rig import USUAL_IMAGE_SIZE
from mot_assoc.pipeline.kitti import fuse_kitti
from mot_assoc.pipeline.workers import raise_failures

Step = Callable[[Floats, Floats], Floats]  # boxes and scores in; rows of id and box out
INPUTS = ("camera lidar poses", "camera lidar", "lidar poses", "camera poses")


def fuse(root: Path, name: str, out: Path, inputs: str) -> None:
    folders = {"camera": root / "camera" / name, "lidar": root / "lidar" / name, "poses": root / "poses"}
    chosen: dict[str, Any] = {kind: folders[kind] for kind in inputs.split()}
    raise_failures(fuse_kitti(root / "calib", out, **chosen).failures)


def our_tracker() -> Step:
    tracker = Tracker(FRAME_RATE, image_size=USUAL_IMAGE_SIZE)

    def step(boxes: Floats, scores: Floats) -> Floats:
        tracks = tracker.update(boxes, scores)
        return np.column_stack([tracks.ids, tracks.boxes])

    return step


def rival(name: str, **options: Any) -> Step:
    import pyxtrackers

    from scripts.benchmarks.compare_trackers import pyxtrackers_step

    tracker = getattr(pyxtrackers, name)(**options)
    return lambda boxes, scores: pyxtrackers_step(tracker, boxes, scores, None)


def track_images(root: Path, name: str, out: Path, start: Callable[[], Step]) -> None:
    for file in sorted((root / "camera" / name).glob("*.txt")):
        found, step, rows = kitti.read_camera(file), start(), []
        for frame, detections in enumerate(found.by_frame(found.frames.max(initial=0) + 1)):
            rows += [[frame, *row, *[0] * 7, 1] for row in step(*detections)]
        kitti.write_results(out / file.name, np.reshape(rows, (-1, 14)), name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--rivals", action="store_true", help="also run pyxtrackers")
    arguments = parser.parse_args()
    runs = {f"`fuse kitti`: {inputs.replace(' ', ', ')}": partial(fuse, inputs=inputs) for inputs in INPUTS}
    runs["`Tracker` on the camera boxes"] = partial(track_images, start=our_tracker)
    if arguments.rivals:
        runs["pyxtrackers ByteTrack"] = partial(track_images, start=partial(rival, "BYTETracker"))
        runs["pyxtrackers SORT"] = partial(track_images, start=partial(rival, "Sort"))

    print("| Class | Tracker | HOTA | MOTA | IDF1 | Switches | HOTA by 3D IoU |\n" + "|---" * 7 + "|")
    for name in ("Car", "Pedestrian"):
        for title, run in runs.items():
            with tempfile.TemporaryDirectory() as out:
                run(arguments.root, name, Path(out))
                flat, solid = (
                    evaluate(arguments.root / "label_02", out, classes=name, metric=metric).combined
                    for metric in ("iou", "iou_3d")
                )
            figures = [f"{100 * flat[field]:.2f}" for field in ("HOTA", "MOTA", "IDF1")]
            in_3d = f"{100 * solid['HOTA']:.2f}" if run.func is fuse else ""
            print("|", " | ".join([name, title, *figures, str(flat["IDSW"]), in_3d]), "|", flush=True)


if __name__ == "__main__":
    main()
