"""`fuse calibrate` on simulated rigs with known errors: what it mends, and whether its std is honest.

python -m scripts.benchmarks.bench_calibration [demo] [rigs] [growth] [SEEDS]
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.errors import InputError
from mot_assoc.pipeline.calibration import calibrate_rig
from mot_assoc.pipeline.fuse_logs import fuse_logs
from scripts.benchmarks.misaligned_rigs import Mounted, demo_drive, mota, simulate

LIDAR = Mounted("point", {"x": 0.15, "y": 0.15})
RADAR = Mounted("radar", {"range": 0.3, "bearing": 0.01, "range_rate": 0.2}, (2, 0, 0, 0))
LIDAR_3D = Mounted("point", {"x": 0.15, "y": 0.15, "z": 0.15}, (0, 0, 2, 0))
RADAR_3D = Mounted("radar", {"range": 0.3, "bearing": 0.01, "elevation": 0.01}, (2, 0, 1, 0))
BEARINGS = Mounted("bearing", {"bearing": 0.005}, (0, 10, 0, -0.3), degrees=(0, 0, 4), clock_offset=0.1)
SPEEDS = Mounted("point", {"x": 0.3, "y": 0.3, "vx": 0.3, "vy": 0.3}, (1, -1, 0, 0.5), (0, 1, 0), (0, 0, -6))
WRONG = {"shift": (0.7, -0.7, 0), "degrees": (0, 0, 10), "clock_offset": 0.3}
RIGS: dict[str, tuple[tuple[Mounted, ...], dict[str, Any]]] = {
    "aligned": ((LIDAR, RADAR), {"drives": True}),
    "5 degrees": ((LIDAR, replace(RADAR, degrees=(0, 0, 5))), {"drives": True}),
    "1 m": ((LIDAR, replace(RADAR, shift=(1, 0, 0))), {"drives": True}),
    "20 ms": ((LIDAR, replace(RADAR, clock_offset=-0.02)), {"drives": True}),
    "10 degrees, 1 m, 300 ms": ((LIDAR, replace(RADAR, **WRONG)), {"drives": True}),
    "that, noise / 3": ((replace(LIDAR, misstated=1 / 3), replace(RADAR, **WRONG, misstated=1 / 3)), {}),
    "that, noise x 3": ((replace(LIDAR, misstated=3), replace(RADAR, **WRONG, misstated=3)), {}),
    "that, 100 objects": ((LIDAR, replace(RADAR, **WRONG)), {"n_objects": 100, "seconds": 6, "speed": 1}),
    "that, nothing moves": ((LIDAR, replace(RADAR, **WRONG)), {"speed": 0}),
    "three sensors": ((LIDAR, replace(RADAR, **WRONG), SPEEDS), {"drives": True}),
    "bearings": ((LIDAR, BEARINGS), {}),
    "3D, tilted": ((LIDAR_3D, replace(RADAR_3D, shift=(1, 0, 0.5), degrees=(2, -3, 5))), {"drives": True}),
}


def errors(folder: Path, truths: dict[str, dict[str, float]]) -> pd.DataFrame:
    """Of each estimate, after writing `fixed.toml`."""
    found = calibrate_rig(folder / "rig.toml", folder / "fixed.toml").estimates.dropna()
    real = [
        truths.get(sensor, {}).get(name, np.nan) for sensor, name in found[["sensor", "quantity"]].to_numpy()
    ]
    return found.assign(error=found["value"] - real, z=(found["value"] - real) / found["std"]).dropna()


def scores(folder: Path) -> dict[str, float]:
    """MOTA of each rig file, and whether `fuse log` then points to `calibrate`."""
    found = {}
    for name in ("rig", "fixed", "aligned"):
        rig = folder / f"{name}.toml"
        try:
            fused = fuse_logs(rig, folder / "tracks.csv")
            found[name] = mota(rig, fused.tracks)
            found[f"{name} hint"] = any("fuse calibrate" in note for note in fused.notes)
        except InputError:
            found[name] = np.nan
    return found | {"loss": found["aligned"] - found["fixed"]}


def rms(values: pd.Series) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def demo(folder: Path, n_seeds: int) -> None:
    found, motas = [], []
    for seed in range(n_seeds):
        found.append(errors(folder, {"radar": demo_drive(folder, seed, 2.0, 0.05)}))
        motas.append(scores(folder))
    print(pd.concat(found).groupby("quantity")[["error", "std", "z"]].agg([rms, "mean"]).round(4))
    print(pd.DataFrame(motas).astype(float).agg(["mean", "max"]).round(3))


def rigs(folder: Path, n_seeds: int) -> None:
    for title, (devices, scene) in RIGS.items():
        sensors, found, motas = dict(zip("abc", devices, strict=False)), [], []
        for seed in range(n_seeds):
            simulate(folder, sensors, seed, **scene)
            found.append(errors(folder, {name: each.truth for name, each in sensors.items()}))
            motas.append(scores(folder))
        table, z = pd.DataFrame(motas).astype(float), pd.concat(found).set_index("quantity")["z"]
        figures = table.mean().round(3).to_dict() | {"loss": round(float(table["loss"].max()), 3)}
        print(
            f"{title}: {figures}; z: RMS {rms(z):.2f}, most {z.abs().max():.1f} ({z.abs().idxmax()})",
            flush=True,
        )


def growth(folder: Path, _: int) -> None:
    for seconds in (6, 6, 60, 600):  # the first loads the code
        simulate(folder, {"a": LIDAR, "b": replace(RADAR, **WRONG)}, seconds=seconds, speed=0)
        marks = [time.process_time()]
        calibrate_rig(folder / "rig.toml", folder / "fixed.toml")
        marks.append(time.process_time())
        fuse_logs(folder / "fixed.toml", folder / "tracks.csv")
        calibrating, fusing = np.diff([*marks, time.process_time()])
        print(f"{seconds} s of logs: {calibrating:.1f} s, {calibrating / fusing:.1f} times `fuse log`")


if __name__ == "__main__":
    seeds = next((int(word) for word in sys.argv if word.isdigit()), 10)
    with tempfile.TemporaryDirectory() as scratch:
        for part in [each for each in (demo, rigs, growth) if each.__name__ in sys.argv] or (
            demo,
            rigs,
            growth,
        ):
            part(Path(scratch), seeds)
