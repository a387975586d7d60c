"""Score the defaults, and the tracker with each part switched off in turn. Nothing is fitted again.

python -m scripts.fitting.ablate DATA
"""

import argparse
from pathlib import Path
from typing import Any

from mot_assoc.tracking.model import RANGES
from scripts.fitting.public_sets import SETS, figures, load_set

PARTS: dict[str, dict[str, Any]] = {
    "Scores at face value": {"score_scale": "rank"},
    "Learned score quality": {"model": {name: 0.0 for name in RANGES if name.startswith("band_")}},
    "Predicted boxes": {"report_predicted": False},
    "The image size": {"image_size": None},
    "Camera motion from detections": {"camera": "fixed"},
    "Scores in the cost": {"model": {"pair_quality": 0.0, "pair_rank": 0.0}},
    "The learned rate of arrivals": {"model": {"pair_births": 0.0, "departures": 0.0}},
}


def main(data: Path) -> None:
    groups = {name: load_set(data, name) for name in SETS}
    print("| Set | Online | Offline |\n|---|---|---|")
    for name, group in groups.items():
        print(f"| {name} | {figures(group.scores({}))} | {figures(group.scores({}, offline=True))} |")
    print("\n| HOTA without |", " | ".join(SETS), "|\n|---" + "|---" * len(SETS) + "|")
    for part, changes in PARTS.items():
        losses = [
            group.scores(changes).combined["HOTA"] - group.scores({}).combined["HOTA"]
            for group in groups.values()
        ]
        print(f"| {part} |", " | ".join(f"{100 * each:+.1f}" for each in losses), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
