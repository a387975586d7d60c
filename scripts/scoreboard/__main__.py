"""Print every accuracy figure of both trackers, beside the stored figures of the last release.

python -m scripts.scoreboard SHARED [PART...] [--develop] [--store]

SHARED is a folder with data/ and scenes/. Simulated parts run on the seeds from 1000, on which nothing is
chosen. While you change a tracker, use --develop, which takes the seeds from 0.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scripts.scoreboard import fusion, images, kitti

PARTS = {
    part.__name__: part
    for part in (
        fusion.world_scenes,
        fusion.radar_in_clutter,
        fusion.cameras,
        fusion.autoferry,
        fusion.aircraft,
        fusion.consistency,
        kitti.kitti_drives,
        kitti.kitti_lidar,
        images.image_sets,
        images.image_scenes,
    )
}
STORED = Path(__file__).with_name("released.json")
DEVELOPING, REPORTING = 0, 1000  # the first seeds


def table(rows: fusion.Rows, released: fusion.Rows) -> str:
    """One line for each row. The release's figure follows each in brackets."""
    lines = []
    for name, figures in rows.items():
        before = released.get(name, {})
        cells = [
            f"{key} {value:.4g}" + (f" ({before[key]:.4g})" if key in before else "")
            for key, value in figures.items()
        ]
        lines.append(f"  {name:30}" + "".join(f" {cell:26}" for cell in cells).rstrip())
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--store", action="store_true", help="keep these figures as those of a release")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")

    first_seed = DEVELOPING if arguments.develop else REPORTING
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    released = stored.setdefault(f"seeds from {first_seed}", {})
    with ProcessPoolExecutor() as pool:
        names = arguments.parts or PARTS
        jobs = {name: pool.submit(PARTS[name], arguments.shared, first_seed) for name in names}
        for name, job in jobs.items():
            rows = job.result()
            print(f"{name}: {PARTS[name].__doc__}\n{table(rows, released.get(name, {}))}", flush=True)
            released[name] = {
                row: {key: round(float(value), 4) for key, value in figures.items()}
                for row, figures in rows.items()
            }
    if arguments.store:
        STORED.write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
