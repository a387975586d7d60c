"""`FusionTracker` on radar in clutter (simulated) and on Autoferry's boats, with only the noise given.

python -m scripts.benchmarks.bench_clutter SHARED    (a folder with scenes/ and data/Autoferry)
"""

import argparse
import importlib
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from mot_assoc.fusion import BearingSensor, FusionTracker, FusionTracks, PointSensor, RadarSensor

CASES = [(pd, clutter) for pd in (0.9, 0.6) for clutter in (0, 20, 100)]
CAMERAS, BEARING_STD = {3: "infrared", 4: "optical"}, 0.07  # radians, as they scatter around the boats


def scene(shared: Path, name: str) -> ModuleType:
    if str(shared / "scenes") not in sys.path:
        sys.path.append(str(shared / "scenes"))
    return importlib.import_module(name)


def _rows(tracks: FusionTracks) -> np.ndarray:
    return np.column_stack([tracks.ids, tracks.positions])


def radar_scores(
    shared: Path, pd: float, clutter: float, seeds: Any = (0, 1, 2), **settings: Any
) -> dict[str, float]:
    radar, found = scene(shared, "clutter_scenario"), []
    for seed in seeds:
        tracker, scans = (
            FusionTracker({"radar": RadarSensor(radar.NOISE_STD)}, **settings),
            radar.simulate(clutter, pd, seed),
        )
        found.append(
            radar.score(
                scans, [_rows(tracker.update("radar", each.returns, timestamp=each.time)) for each in scans]
            )
        )
    return {key: float(np.mean([each[key] for each in found])) for key in found[0]}


def boat_scores(shared: Path, **settings: Any) -> dict[str, float]:
    ferry = scene(shared, "autoferry")

    def track(run: list[Any]) -> list[np.ndarray]:
        tracker = FusionTracker({name: PointSensor(std) for name, std in ferry.NOISE_STD.items()}, **settings)
        return [
            _rows(tracker.update(name, scan.returns, timestamp=scan.time, pose=(*own[:2], 0)))
            for name, own, scan in run
        ]

    return dict(ferry.mean_scores(shared / "data/Autoferry", track))


def boats_by_sensors(shared: Path, used: tuple[str, ...]) -> dict[str, float]:
    """Whichever sensors are used, the tracks are scored at the times of all lidar and radar scans."""
    ferry, found = scene(shared, "autoferry"), []
    sensors = {name: PointSensor(std) for name, std in ferry.NOISE_STD.items()}
    sensors |= {name: BearingSensor(BEARING_STD) for name in CAMERAS.values()}
    for folder in sorted((shared / "data/Autoferry").glob("scenario*")):
        tracker, rows = FusionTracker({name: sensors[name] for name in used}), []
        for report in json.loads((folder / f"{folder.name}_detections.json").read_text()):
            name, time = (ferry.SENSORS | CAMERAS)[report["sensorID"]], report["time"]
            if name in used:
                values = np.reshape(report["measurement"], (len(sensors[name].noise_std), -1)).T
                tracker.update(name, values, timestamp=time, pose=(*report["ownshipPosition"][:2], 0))
            if name in ferry.NOISE_STD:
                rows.append(_rows(tracker.predict(time)))
        found.append(ferry.score([scan for *_, scan in ferry.read(folder)], rows, ferry.CUTOFF))
    return {key: float(np.mean([each[key] for each in found])) for key in found[0]}


def main(shared: Path) -> None:
    for association in ("jpda", "assignment"):
        runs = {
            f"pd {pd}, clutter {clutter}": radar_scores(shared, pd, clutter, association=association)
            for pd, clutter in CASES
        }
        for name, scores in (runs | {"Autoferry": boat_scores(shared, association=association)}).items():
            print(f"{association}, {name}:", ", ".join(f"{key} {value:.2f}" for key, value in scores.items()))
    for ranging in (("lidar",), ("radar",), ("lidar", "radar")):
        for used in (ranging, (*ranging, *CAMERAS.values())):
            scores = boats_by_sensors(shared, used)
            print(
                "Autoferry,", "+".join(used), ", ".join(f"{key} {value:.2f}" for key, value in scores.items())
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    main(parser.parse_args().shared)
