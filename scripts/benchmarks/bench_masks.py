"""Time mask scoring against TrackEval, files to figures, on a MOTS truth file and a spoiled copy of it.

python -m scripts.benchmarks.bench_masks MOTS20-05/gt/gt.txt
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from time import process_time

import numpy as np
from pycocotools import mask as coco

from mot_assoc import evaluate
from scripts.benchmarks import trackeval_oracle
from scripts.benchmarks.timing import peak_bytes, timed


def spoiled(truth: str, seed: int = 0) -> str:
    """Simulated results: masks are shifted, dropped and renamed, and ignore regions become pedestrians."""
    random, frames, lines = np.random.default_rng(seed), defaultdict(list), []
    for frame, track, kind, height, width, counts in map(str.split, truth.splitlines()):
        frames[int(frame)].append((int(track), kind, {"size": [int(height), int(width)], "counts": counts}))
    for frame, objects in frames.items():
        free = np.ones(objects[0][2]["size"], np.uint8, order="F")  # TrackEval refuses masks that overlap
        for track, kind, rle in objects:
            pixels = np.roll(coco.decode(rle), random.integers(-4, 5, 2), (0, 1)) & free
            if random.random() < 0.9 and pixels.any():
                free -= pixels
                counts = coco.encode(np.asfortranarray(pixels))["counts"].decode()
                name, kind = 100 * track + (frame + track) // 25 % 3, "2" if kind == "10" else kind
                lines.append(f"{frame} {name} {kind} {free.shape[0]} {free.shape[1]} {counts}\n")
    return "".join(lines)


def lay_out(root: Path, truth: str, results: str, times: int = 1) -> tuple[Path, Path]:
    """As MOTSChallenge's folders, with the scene so many times in a row."""
    length = max(int(line.split()[0]) for line in truth.splitlines())
    for place, text in (("truth/scene/gt/gt.txt", truth), ("results/scene.txt", results)):
        rows = [line.split(" ", 1) for line in text.splitlines()]
        (root / place).parent.mkdir(parents=True, exist_ok=True)
        (root / place).write_text(
            "".join(f"{int(frame) + turn * length} {rest}\n" for turn in range(times) for frame, rest in rows)
        )
    (root / "truth/scene/seqinfo.ini").write_text(f"[Sequence]\nseqLength={times * length}\n")
    return root / "truth", root / "results"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path, help="a file of MOTS text")
    truth = parser.parse_args().truth.read_text()
    results = spoiled(truth)
    with tempfile.TemporaryDirectory() as scratch:
        once, often = (lay_out(Path(scratch, str(times)), truth, results, times) for times in (1, 10))
        ours, scores = timed(lambda: evaluate(*once, metric="mask"), 8, process_time)
        theirs, reference = timed(lambda: trackeval_oracle.score_mots(*once), 3, process_time)
        print(f"Files to figures: mot-assoc {ours:.3f} s, TrackEval {theirs:.3f} s, {theirs / ours:.1f}x")
        print(f"Fields that differ: {len(trackeval_oracle.differences(scores.as_dict(), reference))}")
        longer = timed(lambda: evaluate(*often, metric="mask"), 3, process_time)[0]
        small, large = (peak_bytes(lambda at=at: evaluate(*at, metric="mask")) for at in (once, often))
        print(f"Ten times the frames: {longer / ours:.1f}x the time, {large / small:.1f}x the memory")


if __name__ == "__main__":
    main()
