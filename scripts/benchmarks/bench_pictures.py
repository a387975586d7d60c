"""What pictures add to tracking, on real video and on simulated video, and what they cost.

python -m scripts.benchmarks.bench_pictures DATA
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from mot_assoc import Settings, Tracker, pair_costs
from mot_assoc.formats.extras import Extras
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.formats.video import Image, open_video
from mot_assoc.pictures.colours import colour_histograms
from mot_assoc.pipeline.pictures import read_pictures
from mot_assoc.pipeline.run import load_recording, track_recording
from mot_assoc.pipeline.tuning import load_examples
from mot_assoc.pipeline.tuning.search import Example, Group
from mot_assoc.tracking.replay import Recording

VIDEOS = {
    "MOT17-09": "MOT17/train/MOT17-09-[FS]*",
    "MOT17-11": "MOT17/train/MOT17-11-[FS]*",
    "MOT20-01": "MOT20/train/MOT20-01",
    "TUD-Campus": "MOT15/train/TUD-Campus",
}
SHRINK = 3  # simulated pictures are so many times smaller
ABSENT_SECONDS = 5


def examples_at(data: Path, pattern: str) -> dict[str, Example]:
    return load_examples(
        [each for path in sorted(data.glob(pattern)) for each in find_sequences(path)], Settings()
    )


def with_pictures(example: Example, pictures: Iterator[Image], scale: float = 1.0) -> Example:
    frames, boxes = example.recording[:2]
    camera = "auto" if scale == 1 else "fixed"
    vectors, motion = read_pictures(enumerate(pictures, 1), frames, boxes * scale, colour_histograms, camera)
    recording = example.recording._replace(
        embeddings=vectors, camera_motion=motion if scale == 1 else motion[:0]
    )
    return replace(example, recording=recording)


def real_crops(data: Path) -> list[Image]:
    """The largest view of each person in a real video."""
    (example,) = examples_at(data, "MOT17/train/MOT17-09-SDP").values()
    true, crops = example.truth.tracks, {}
    for frame, image in enumerate(open_video(data / "video/MOT17-09.mp4").pictures(), 1):
        for row in np.flatnonzero((true.frames == frame) & example.truth.scored):
            left, top, right, bottom = true.boxes[row].clip(0).astype(int)
            crops[true.ids[row]] = max(
                crops.get(true.ids[row], image[:0]), image[top:bottom, left:right].copy(), key=np.size
            )
    return list(crops.values())


def simulated(example: Example, crops: list[Image]) -> Iterator[Image]:
    """Crops pasted along the true paths, the lowest in front, under a light that changes."""
    true, (width, height) = example.truth.tracks, example.settings.image_size
    for frame in range(1, example.recording.last_frame + 1):
        image, rows = (
            np.full((int(height) // SHRINK, int(width) // SHRINK, 3), 110, np.uint8),
            true.frames == frame,
        )
        for (left, top, right, bottom), who in sorted(
            zip(true.boxes[rows] / SHRINK, true.ids[rows], strict=True), key=lambda each: each[0][3]
        ):
            margin = 0.15 * (right - left)  # a body does not fill its box
            place = image[
                max(int(top), 0) : max(int(bottom), 0),
                max(int(left + margin), 0) : max(int(right - margin), 0),
            ]
            if place.size:
                place[:] = cv2.resize(crops[who % len(crops)], place.shape[1::-1])
        yield cv2.convertScaleAbs(image, alpha=1 + 0.3 * np.sin(frame / 50))


def print_row(label: str, plain: dict[str, Example], helped: dict[str, Example]) -> None:
    cells = []
    for offline in (False, True):
        before, after = (Group(each).scores({}, offline).combined for each in (plain, helped))
        cells += [
            f"{100 * before['HOTA']:.1f}, {100 * after['HOTA']:.1f}",
            f"{before['IDSW']}, {after['IDSW']}",
        ]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def true_ids(example: Example) -> np.ndarray:
    """Of each detection, or -1."""
    true, (frames, boxes) = example.truth.tracks, example.recording[:2]
    ids = np.full(len(frames), -1)
    for frame in np.intersect1d(frames, true.frames[example.truth.scored]):
        rows = (true.frames == frame) & example.truth.scored
        overlaps = 1 - pair_costs(boxes[frames == frame], true.boxes[rows], metric="iou")
        ids[frames == frame] = np.where(
            overlaps.max(axis=1) > 0.4, true.ids[rows][overlaps.argmax(axis=1)], -1
        )
    return ids


def returns(example: Example) -> Iterator[tuple[bool, bool]]:
    """For each person whose detections are cut out for a while: is the id kept? Does a stranger take it?"""
    (frames, boxes, scores, last, vectors, motion, *_), ids = example.recording, true_ids(example)
    second = example.settings.frame_rate
    for who in np.unique(ids[ids >= 0]):
        start = frames[ids == who][[0, -1]].mean() - ABSENT_SECONDS * second / 2
        end = start + ABSENT_SECONDS * second
        kept = (ids != who) | (frames <= start) | (frames >= end)
        if min(((ids == who) & side).sum() for side in (frames <= start, frames >= end)) < second:
            continue
        rows = track_recording(
            Recording(frames[kept], boxes[kept], scores[kept], last, vectors[kept], motion), example.settings
        )
        rows = rows[rows[:, 8] >= 0]
        when, given, true = rows[:, 0], rows[:, 1].astype(int), ids[kept][rows[:, 8].astype(int)]
        before, after = (
            given[(true == who) & (when > low) & (when < low + second)] for low in (start - second, end)
        )
        if len(before) and len(after):
            own = np.bincount(before).argmax()
            is_taken = (
                (given == own) & (true != who) & (true >= 0) & (when > start) & (when < end)
            ).sum() > second / 3
            yield own == np.bincount(after).argmax(), is_taken


def print_speed(data: Path, example: Example) -> None:
    pictures, (frames, boxes, scores, *_) = (
        list(islice(open_video(data / "video/MOT17-11.mp4").pictures(), 300)),
        example.recording,
    )
    for label, camera, has_image in (
        ("boxes alone", "auto", False),
        ("appearance", "fixed", True),
        ("and camera motion", "auto", True),
    ):
        tracker, start = Tracker(camera=camera).warmup(), time.perf_counter()
        for frame, image in enumerate(pictures, 1):
            tracker.update(
                boxes[frames == frame], scores[frames == frame], image=image if has_image else None
            )
        seconds = time.perf_counter() - start
        print(f"{label}: {1e3 * seconds / len(pictures):.2f} ms for {(frames <= 300).sum() / 300:.0f} boxes")


def main(data: Path) -> None:
    print("| Without, with | HOTA | Switches | HOTA offline | Switches offline |\n|---|---|---|---|---|")
    real = {}
    for video, pattern in VIDEOS.items():
        plain = examples_at(data, pattern)
        helped = {
            name: with_pictures(each, open_video(data / f"video/{video}.mp4").pictures())
            for name, each in plain.items()
        }
        print_row(video, plain, helped)
        real |= helped
    plain, extras = examples_at(data, VIDEOS["MOT17-09"]), Extras(data / "embeddings")
    helped = {
        name: replace(each, recording=load_recording(find_sequences(data / "MOT17/train" / name)[0], extras))
        for name, each in plain.items()
    }
    print_row("MOT17-09, with DeepSORT's embeddings", plain, helped)
    crops, plain = real_crops(data), dict(islice(examples_at(data, "DanceTrack/val/*").items(), 3))
    for n_looks in (len(crops), 2, 1):
        helped = {
            name: with_pictures(each, simulated(each, crops[:n_looks]), 1 / SHRINK)
            for name, each in plain.items()
        }
        print_row(f"**Simulated** on three DanceTrack sequences, {n_looks} different looks", plain, helped)
    kept, taken = np.transpose(
        [each for name, example in real.items() if "FRCNN" not in name for each in returns(example)]
    )
    print(
        f"Of {len(kept)} who were cut out, {kept.sum()} got their id back, and a stranger took {taken.sum()}"
    )
    print_speed(data, real["MOT17-11-SDP"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of public data")
    main(parser.parse_args().data)
