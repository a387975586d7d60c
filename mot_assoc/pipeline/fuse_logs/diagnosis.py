"""Why a fusion run went wrong, where its logs and tracks show it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mot_assoc.errors import InputError
from mot_assoc.formats.rig import RigFile
from mot_assoc.formats.sensor_logs import SensorLog

FEW_ROWS = 30  # fewer say nothing
LONG_STEP, STEP_PER_NOISE = 20.0, 100.0  # seconds; and seconds for each metre of noise
CREEPING = 0.8  # metres a second


def diagnose(
    rig: RigFile, logs: Mapping[str, SensorLog], joined: Mapping[str, int], tracks: pd.DataFrame
) -> list[str]:
    """Notes on sensors whose measurements mostly joined no track. Raises where the result must be wrong."""
    notes, is_creeping = [], len(tracks) > 0 and np.median(np.hypot(tracks["vx"], tracks["vy"])) < CREEPING
    for name, log in logs.items():
        sensor, count = rig.tracker.sensors[name], int((~log.blank).sum())
        steps, is_lost = np.diff(np.unique(log.times)), 2 * joined[name] < count
        step = float(np.median(steps)) if len(steps) > 2 else 0.0
        # No sensor this exact scans this seldom, unless the user has said so.
        is_slow = step >= max(
            LONG_STEP, STEP_PER_NOISE * sensor.noise_std[0], 2 * rig.tracker.settings.max_delay_seconds
        )
        if is_slow and (is_lost or is_creeping or len(logs) > 1 or len(tracks) == 0):
            raise InputError(
                f"{log.path}: scans are {step:g} apart, so time seems to be in milliseconds "
                "or less, not "
                f"in seconds. If it is in seconds, set max_delay_seconds = {step:g} under [settings]"
            )
        if is_lost and count >= FEW_ROWS and sensor.starts_tracks:
            causes = ["much clutter", "a noise_std that is too small", "lengths or angles in another unit"]
            causes += ["poses that are wrong, or whose yaw is in degrees"] * (rig.poses is not None)
            causes += ["scores that are mostly under 0.5"] * (
                log.scores is not None and bool(np.nanmedian(log.scores) < 0.5)
            )
            notes.append(
                f"{name}: only {joined[name]:,} of {count:,} measurements joined a track. Likely "
                f"causes: {'; '.join(reversed(causes))}"
            )
    if notes and len(tracks) == 0:
        raise InputError(f"no track was found. {notes[0]}")
    return notes
