"""A simulated drive: a lidar and a radar on a turning vehicle, with traffic, misses and false alarms."""

from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats
from mot_assoc.files import PathLike, atomic_path
from mot_assoc.formats.writing import write_csv

SCAN_SECONDS, SPEED, TURN_RATE, DRIFT = 0.05, 8.0, 0.02, 0.5
LIDAR_NOISE, LIDAR_RANGE = (0.15, 0.15), 50.0
RADAR_NOISE, RADAR_VIEW, RADAR_AHEAD = (0.3, 0.02, 0.2), 2.4, 2.0
MATCH_DISTANCE = 2.0

_RIG = f"""# A simulated drive. Paths are relative to this file.
poses = "poses.csv"

[motion]
type = "constant_velocity"
velocity_drift = {DRIFT}

[settings]
max_unobserved_seconds = 1.0

[sensors.lidar]
type = "point"
log = "lidar.csv"
noise_std = {list(LIDAR_NOISE)}
max_range = {LIDAR_RANGE}

[sensors.radar]
type = "radar"
log = "radar.csv"
noise_std = {list(RADAR_NOISE)}
mounting = [{RADAR_AHEAD}, 0.0, 0.0]
field_of_view = {RADAR_VIEW}
"""
_COLUMNS = {
    "poses": "time x y yaw",
    "lidar": "time x y",
    "radar": "time range bearing range_rate",
    "truth": "time id x y vx vy",
}


def simulate_rig(folder: PathLike, n_objects: int = 10, seconds: float = 15.0, seed: int = 0) -> pd.DataFrame:
    """Write `rig.toml`, its logs and `truth.csv`, and return the truth. Points are complex numbers here."""
    rng = np.random.default_rng(seed)

    def normal(std: float) -> Floats:
        return np.asarray(rng.normal(0, std, (n_objects, 2)) @ (1, 1j))

    places, velocities = rng.uniform((15, -25), (70, 25), (n_objects, 2)) @ (1, 1j), SPEED + normal(1.0)
    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in _COLUMNS}
    for scan in range(round(seconds / SCAN_SECONDS)):
        time, kick = scan * SCAN_SECONDS, normal(DRIFT * SCAN_SECONDS**0.5)
        places, velocities = places + (velocities + kick / 2) * SCAN_SECONDS, velocities + kick
        heading = np.exp(1j * TURN_RATE * time)
        own = SPEED * (heading - 1) / (1j * TURN_RATE)
        rows["poses"].append((time, own.real, own.imag, TURN_RATE * time))
        near = (places - own) / heading
        ahead, relative = near - RADAR_AHEAD, velocities / heading - SPEED - 1j * TURN_RATE * RADAR_AHEAD
        in_lidar, in_radar = np.abs(near) <= LIDAR_RANGE, np.abs(np.angle(ahead)) <= RADAR_VIEW / 2
        truth = np.column_stack([places.real, places.imag, velocities.real, velocities.imag])
        rows["truth"] += [(time, int(row) + 1, *truth[row]) for row in np.flatnonzero(in_lidar | in_radar)]
        if scan % 2:
            rates = (relative * ahead.conj()).real / np.abs(ahead)
            exact = np.column_stack([np.abs(ahead), np.angle(ahead), rates])[in_radar]
            rows["radar"] += _detect(rng, time, exact, RADAR_NOISE, ((5, -1, -10), (90, 1, 10)))
        else:
            exact = np.column_stack([near.real, near.imag])[in_lidar]
            rows["lidar"] += _detect(rng, time, exact, LIDAR_NOISE, ((-35, -35), (35, 35)))

    tables = {name: pd.DataFrame(rows[name], columns=_COLUMNS[name].split()).round(4) for name in rows}
    for name, table in tables.items():
        write_csv(Path(folder) / f"{name}.csv", table)
    with atomic_path(Path(folder) / "rig.toml") as scratch:
        scratch.write_text(_RIG, "utf-8")
    return tables["truth"]


def _detect(
    rng: np.random.Generator,
    time: float,
    exact: Floats,
    noise: tuple[float, ...],
    clutter: tuple[tuple[int, ...], tuple[int, ...]],
) -> list[tuple[float, ...]]:
    """Nine objects in ten, and one false alarm on average, within the bounds of `clutter`."""
    found = rng.normal(exact, noise)[rng.random(len(exact)) < 0.9]
    alarms = rng.uniform(*clutter, (rng.poisson(1.0), len(noise)))
    return [(time, *row) for row in rng.permutation(np.vstack([found, alarms]))]
