"""Saved states of format 1, in today's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mot_assoc.fusion.presence import DROPPED
from mot_assoc.fusion.records import NO_ORIGIN, TRACK, VISIBLE, State
from mot_assoc.lifecycle.life import NO_ID, REMOVED
from mot_assoc.lifecycle.storage import with_fields


def current_state(old: Mapping[str, Any], empty: State, report_predicted: bool) -> dict[str, Any]:
    """Format 1 counted evidence in log odds, two for a hit, and had learned nothing of its sensors."""
    tracks = with_fields(np.zeros(len(old["tracks"]), TRACK), old["tracks"])
    life, evidence = tracks["life"], old["tracks"]["life"]["evidence"]
    life["existence"] = np.where(life["id"] == NO_ID, 1 / (1 + np.exp(-evidence.clip(-3, 3))), 0.99)
    tracks["streak"], tracks["facing"] = np.maximum(life["hits"] - life["misses"], 0), life["hits"]
    tracks["last_in_view"], tracks["origin"] = life["last_seen"], NO_ORIGIN
    tracks["interval"] = (life["last_seen"] - life["first_seen"]) / life["hits"].clip(1)
    tracks["least"], tracks["ray_x"], tracks["ray_y"] = DROPPED, np.nan, np.nan
    is_shown = report_predicted | (life["misses"] == 0)
    tracks["reported"] = (life["id"] != NO_ID) & (life["event"] != REMOVED) & is_shown
    views, habits, paths = (
        np.zeros((len(tracks), len(empty.habits), 2)),
        np.concatenate(empty.habits),
        old["sensor_paths"],
    )
    views[..., VISIBLE] = np.nan
    habits["time"], habits["place"], habits["velocity"] = (
        paths[:, 0],
        *np.split(np.nan_to_num(paths[:, 1:]), 2, axis=1),
    )
    return empty._asdict() | dict(old) | {"tracks": tracks, "views": views, "habits": habits}
