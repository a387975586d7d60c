"""Time each reader on simulated detections, against the bare parser of its kind of file.

python -m scripts.benchmarks.bench_reading [--rows 1000000]
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from mot_assoc.formats.format import Detections, Sequence
from mot_assoc.formats.mot import detections_in, load_table
from mot_assoc.formats.registry import format_named, open_document
from mot_assoc.formats.sequences import find_sequences
from scripts.benchmarks.timing import timed

BOXES_A_FRAME = 50
IMAGE_SIZE = (2000, 2000)
PARSERS: dict[str, Callable[[Path], object]] = {
    "mot": partial(pd.read_csv, header=None),
    "csv": pd.read_csv,
    "parquet": pd.read_parquet,
    "coco": lambda path: json.loads(path.read_bytes()),
    "cvat": ElementTree.parse,
}


def simulated_rows(count: int) -> np.ndarray:
    """frame, id, left, top, width, height, score, class, and the row's own place."""
    rng, places = np.random.default_rng(0), np.arange(count)
    frames, ids = np.divmod(places, BOXES_A_FRAME)
    boxes = rng.uniform(10, 1000, (count, 4)).round(2)
    return np.column_stack([frames + 1, ids + 1, boxes, rng.random(count).round(3), ids % 3, places])


def read(path: Path) -> Detections:
    (sequence,) = find_sequences(path)
    known = Sequence(sequence.name, image_size=IMAGE_SIZE)
    reader, document = open_document(sequence.detections, sequence.name, sequence=known)
    return reader.read_detections(document)


def written(name: str, rows: np.ndarray, folder: Path) -> Path:
    writer = format_named(name)
    path = folder / f"{name}{writer.suffix}"
    writer.write_tracks(path, rows, detections_in(load_table(rows[:, :8], "rows")), Sequence(name))
    return path


def written_as_labels(rows: np.ndarray, folder: Path) -> Path:
    (labels := folder / "labels").mkdir()
    for own in rows.reshape(-1, BOXES_A_FRAME, rows.shape[1]):
        boxes = np.hstack([own[:, 2:4] + own[:, 4:6] / 2, own[:, 4:6]]) / (IMAGE_SIZE * 2)
        np.savetxt(labels / f"clip_{own[0, 0]:.0f}.txt", np.column_stack([own[:, 7], boxes, own[:, 6]]), "%g")
    return labels


def read_each_file(folder: Path) -> list[pd.DataFrame]:
    return [pd.read_csv(file, sep=" ", header=None) for file in folder.iterdir()]


def compare(name: str, path: Path, parse: Callable[[Path], object]) -> float:
    ours, theirs = (timed(partial(job, path), 2)[0] for job in (read, parse))
    print(f"| {name} | {ours:.2f} | {ours / theirs:.1f} |", flush=True)
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    count = parser.parse_args().rows // BOXES_A_FRAME * BOXES_A_FRAME
    rows = simulated_rows(count)
    print("| Format | Seconds | Times the parser's time |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds = {each: compare(each, written(each, rows, folder), PARSERS[each]) for each in PARSERS}
        compare("yolo", written_as_labels(rows, folder), read_each_file)
        longer = timed(partial(read, written("csv", simulated_rows(10 * count), folder)), 1)[0]
        print(f"Ten times the rows of CSV take {longer / seconds['csv']:.1f} times as long.")


if __name__ == "__main__":
    main()
