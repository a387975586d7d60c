"""Score the defaults, and the tracker with each part switched off in turn. Nothing is fitted again.

python scripts/ablate.py DATA
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from public_sets import SETS, figures, load_set

from mot_assoc.pipeline.fitting import Group, merit
from mot_assoc.tracking.model import RANGES

PARTS: dict[str, list[str]] = {
    "Learned score quality": [name for name in RANGES if name.startswith("quality_")],
    "Learned noise": ["learn_rate"],
    "Noise by score quality": ["noise_by_quality"],
    "Camera shift from detections": ["camera_gain"],
    "Overlap in the cost": ["match_overlap"],
    "Score in the cost": ["match_quality", "match_rank_change"],
    "Track standing in the cost": ["match_confirmed", "match_evidence"],
    "Exposure, image edge and birth rate": ["match_exposure", "match_outside", "match_births"],
    "Duplicates": ["hit_crowding", "quality_crowding"],
    "Who hides whom, in reporting": ["show_hidden"],
}


def with_settings(group: Group, **changes: Any) -> Group:
    examples = {
        key: replace(each, settings=replace(each.settings, **changes)) for key, each in group.examples.items()
    }
    return replace(group, examples=examples)


def main(data: Path) -> None:
    groups = [load_set(data, name) for name in SETS]
    print(
        "HOTA / MOTA / IDF1 / switches\n\n| |",
        " | ".join(SETS),
        "| Merit |\n|---" + "|---" * len(SETS) + "|---|",
    )

    def row(title: str, scored: list[Group], model: dict[str, float], offline: bool = False) -> None:
        cells = " | ".join(figures(group.scores(model, offline)) for group in scored)
        print(f"| {title} | {cells} | {merit(scored, model, offline):.2f} |", flush=True)

    row("Defaults", groups, {})
    row("No predicted boxes", [with_settings(group, report_predicted=False) for group in groups], {})
    row("No image size", [with_settings(group, image_size=None) for group in groups], {})
    row("Offline", groups, {}, offline=True)
    for part, names in PARTS.items():
        row(f"Without: {part.lower()}", groups, dict.fromkeys(names, 0.0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
