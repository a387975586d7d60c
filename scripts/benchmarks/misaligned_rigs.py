"""Simulated rigs whose files misstate their sensors, by known amounts. No model of the package is used."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tomlkit
from scipy.spatial.transform import Rotation

from mot_assoc import evaluate
from mot_assoc.arrays import Floats
from mot_assoc.pipeline.fuse_logs import fuse_logs
from mot_assoc.pipeline.rig_simulation import simulate_rig

STEP, SCAN_STEPS, DRIFT = 0.01, 10, 0.5


@dataclass(frozen=True)
class Mounted:
    kind: str
    noises: dict[str, float]  # the real one of each column
    stated: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)  # x, y, z, yaw
    shift: tuple[float, ...] = (0.0, 0.0, 0.0)
    degrees: tuple[float, ...] = (0.0, 0.0, 0.0)  # of roll, pitch and yaw
    clock_offset: float = 0.0
    misstated: float = 1.0  # the stated noise over the real one
    max_range: float = 1e3

    @property
    def place(self) -> Floats:
        return np.add(self.stated[:3], self.shift)

    @property
    def angles(self) -> Floats:
        return np.radians(self.degrees) + np.array([0, 0, self.stated[3]])

    @property
    def truth(self) -> dict[str, float]:
        values = dict(zip(("x", "y", "z", "roll", "pitch", "yaw"), (*self.place, *self.angles), strict=True))
        noises = {f"noise_std {name}": std for name, std in self.noises.items()}
        return values | noises | {"clock_offset": self.clock_offset}


def simulate(
    folder: Path,
    sensors: dict[str, Mounted],
    seed: int = 0,
    *,
    drives: bool = False,
    speed: float = 3.0,
    n_objects: int = 10,
    side: float = 60.0,
    seconds: float = 15.0,
) -> None:
    """Write the logs, `truth.csv`, `rig.toml` as it is stated, and `aligned.toml` as it really is."""
    rng, times = np.random.default_rng(seed), np.arange(round(seconds / STEP)) * STEP
    is_3d = any({"z", "elevation"} & set(each.noises) for each in sensors.values())
    axes, yaws = np.array([1, 1, 0.1 * is_3d]), 0.1 * np.sin(0.3 * times) * drives
    own_velocities = 8.0 * drives * np.column_stack([np.cos(yaws), np.sin(yaws), 0 * yaws])
    own = STEP * own_velocities.cumsum(axis=0)
    kicks = rng.normal(0, DRIFT * STEP**0.5 * (speed > 0), (len(times), n_objects, 3))
    velocities = (kicks.cumsum(axis=0) + rng.normal(0, speed, (n_objects, 3))) * axes + own_velocities[0]
    corners = np.array([(15, -side / 2, 0), (15 + side, side / 2, 10 * is_3d)])
    places = rng.uniform(*corners, (n_objects, 3)) + STEP * (velocities.cumsum(axis=0) - velocities / 2)
    platform, rigs = Rotation.from_euler("z", yaws[:, None]), {"rig": {}, "aligned": {}}
    folder.mkdir(parents=True, exist_ok=True)

    for number, (name, sensor) in enumerate(sensors.items()):
        turn, rows = Rotation.from_euler("xyz", sensor.angles), []
        eyes, frames = own + platform.apply(sensor.place), (platform * turn).as_matrix()
        eye_velocities = np.gradient(eyes, STEP, axis=0)
        for step in range(50 + 3 * number, len(times) - 50, SCAN_STEPS):
            seen = rng.random(n_objects) < 0.9
            alarms = rng.uniform(*corners, (rng.poisson(1.0), 3)) + own[step]
            near = (np.vstack([places[step, seen], alarms]) - eyes[step]) @ frames[step]
            moving = np.vstack([velocities[step, seen], rng.normal(0, 5, alarms.shape)])
            columns = _columns(near, moving @ frames[step], eye_velocities[step] @ frames[step], sensor)
            values = rng.normal(np.column_stack(columns), list(sensor.noises.values()))
            values = values[np.linalg.norm(near, axis=1) < sensor.max_range]
            rows += [(times[step] - sensor.clock_offset, *row) for row in values]
        pd.DataFrame(rows, columns=["time", *sensor.noises]).to_csv(folder / f"{name}.csv", index=False)
        table = {"type": sensor.kind, "log": f"{name}.csv", "columns": list(sensor.noises)}
        noises, matrix = (
            np.array([*sensor.noises.values()]),
            np.column_stack([turn.as_matrix(), sensor.place]),
        )
        rigs["rig"][name] = table | {
            "noise_std": (sensor.misstated * noises).tolist(),
            "mounting": sensor.stated,
        }
        rigs["aligned"][name] = table | {"noise_std": noises.tolist(), "mounting": matrix.tolist()}
        rigs["aligned"][name]["clock_offset"] = sensor.clock_offset

    pd.DataFrame({"time": times, "x": own[:, 0], "y": own[:, 1], "yaw": yaws}).to_csv(
        folder / "poses.csv", index=False
    )
    for name, tables in rigs.items():
        poses = {"poses": "poses.csv"} if drives else {}
        (folder / f"{name}.toml").write_text(tomlkit.dumps(poses | {"sensors": tables}))
    steps = slice(50, -50, 5)
    index = pd.MultiIndex.from_product([times[steps], range(1, n_objects + 1)], names=["time", "id"])
    truth = pd.DataFrame(places[steps].reshape(-1, 3), index, list("xyz"))
    truth.iloc[:, : 2 + is_3d].to_csv(folder / "truth.csv")


def _columns(near: Floats, moving: Floats, own_velocity: Floats, sensor: Mounted) -> list[Floats]:
    ray = near * (1, 1, "elevation" in sensor.noises)
    distances = np.linalg.norm(ray, axis=1)
    known = dict(zip(("x", "y", "z", "vx", "vy", "vz"), (*near.T, *moving.T), strict=True)) | {
        "range": distances,
        "bearing": np.arctan2(near[:, 1], near[:, 0]),
        "elevation": np.arcsin(ray[:, 2] / distances),
        "range_rate": (ray * (moving - own_velocity)).sum(axis=1) / distances,
    }
    return [known[name] for name in sensor.noises]


def demo_drive(folder: Path, seed: int, degrees: float, clock_offset: float = 0.0) -> dict[str, float]:
    """The drive of `demo --fusion`, with its radar turned and its clock behind. Returns the radar's truth."""
    simulate_rig(folder, seed=seed)
    log, yaw = pd.read_csv(folder / "radar.csv"), math.radians(degrees)
    log.assign(bearing=log["bearing"] - yaw, time=log["time"] - clock_offset).to_csv(
        folder / "radar.csv", index=False
    )
    rig = tomlkit.parse((folder / "rig.toml").read_text())
    rig["sensors"]["radar"].update(mounting=[2.0, 0.0, yaw], clock_offset=clock_offset)
    (folder / "aligned.toml").write_text(tomlkit.dumps(rig))
    return {"x": 2.0, "y": 0.0, "yaw": yaw, "clock_offset": clock_offset}


def mota(rig: Path, tracks: pd.DataFrame | None = None) -> float:
    tracks = fuse_logs(rig, rig.with_suffix(".csv")).tracks if tracks is None else tracks
    return evaluate(rig.parent / "truth.csv", tracks, metric="euclidean", threshold=2.0).combined["MOTA"]
