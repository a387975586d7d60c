"""What embeddings and camera motion add to the default tracker's scores.

python -m scripts.benchmarks.bench_extras DATA
"""

import argparse
from pathlib import Path

from mot_assoc import Settings
from mot_assoc.formats.extras import Extras
from mot_assoc.formats.format import Sequence
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.pipeline.evaluation import Scores, combine, load_truth, score
from mot_assoc.pipeline.run import load_recording, settings_for, track_recording

SPLITS = {"MOT17": "MOT17/train", "MOT17-YOLOX": "MOT17-YOLOX/val"}


def without_and_with(sequences: list[Sequence], extras: Extras) -> tuple[Scores, Scores]:
    plain, helped = {}, {}
    for sequence in sequences:
        truth, settings = load_truth(sequence), settings_for(sequence, Settings())
        for scores, given in ((plain, None), (helped, extras)):
            rows = track_recording(load_recording(sequence, given), settings)
            scores[sequence.name] = score(truth, rows, sequence.name)
    return combine(plain), combine(helped)


def compare_embeddings(data: Path) -> tuple[Scores, Scores]:
    folder = data / "embeddings"
    sequences = find_sequences(data / SPLITS["MOT17"])
    covered = [each for each in sequences if (folder / f"{each.name}.npy").exists()]
    return without_and_with(covered, Extras(embeddings=folder))


def compare_camera_motion(data: Path, name: str) -> tuple[Scores, Scores]:
    extras = Extras(camera_motion=data / "camera-motion" / name)
    return without_and_with(find_sequences(data / SPLITS[name]), extras)


def print_row(label: str, plain: dict[str, float], helped: dict[str, float]) -> None:
    cells = [f"{100 * scores[metric]:.2f}" for metric in ("IDF1", "HOTA") for scores in (plain, helped)]
    print(f"| {label} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data")
    data = parser.parse_args().data
    print("| Input | IDF1 without | IDF1 with | HOTA without | HOTA with |\n|---|---|---|---|---|")
    plain, helped = compare_embeddings(data)
    for name in plain.sequences:
        print_row(f"Embeddings, {name}", plain.sequences[name], helped.sequences[name])
    print_row("Embeddings, combined", plain.combined, helped.combined)
    for name in SPLITS:
        plain, helped = compare_camera_motion(data, name)
        print_row(f"Camera motion, {name}", plain.combined, helped.combined)


if __name__ == "__main__":
    main()
