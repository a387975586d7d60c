"""Tuned constants and saved trackers of format 1, in today's terms."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.checks import check_number
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.storage import with_fields
from mot_assoc.tracking.model import DEFAULTS, RANGES
from mot_assoc.tracking.records import TRACK
from mot_assoc.tracking.scores import SAMPLE_SIZE

# Each constant's successor, and its own default. No name of format 1 is in use today.
_SUCCESSORS = {
    "acceleration_x": ("acceleration", 0.696),
    "speed_x": ("speed", 3.8),
    "noise_by_quality": ("weak_noise", 0.323),
    "learn_level": ("innovation_level", 0.701),
    "learn_correlation": ("innovation_correlation", 0.203),
    "quality_steady": ("band_steady", 2.2),
    "quality_crowding": ("band_crowding", 1.12),
    "quality_jitter": ("band_jitter", 1.26),
    "quality_peak": ("band_peak", 5.53),
    "match": ("pair", 6.69),
    "match_overlap": ("pair_overlap", 9.95),
    "match_distance": ("pair_distance", 4.19),
    "match_spread": ("pair_sharpness", 0.805),
    "match_quality": ("pair_quality", 0.866),
    "match_rank_change": ("pair_rank", 6.56),
    "match_confirmed": ("pair_confirmed", 5.95),
    "match_evidence": ("pair_existence", 0.297),
    "match_births": ("pair_births", 2.72),
    "hit_crowding": ("duplicate", 9.92),
    "confirm_early": ("birth", 5.83),
    "offline_evidence_seconds": ("hindsight_seconds", 0.688),
    "offline_least_total": ("hindsight_least_total", 1.21),
    "offline_wander": ("hindsight_wander", 0.407),
    "offline_acceleration": ("hindsight_acceleration", 0.874),
    "offline_link": ("hindsight_link", 5.42),
    "offline_link_same": ("hindsight_link_same", 1.99),
    "offline_link_duration": ("hindsight_link_duration", 0.768),
    "offline_link_spread": ("hindsight_link_spread", 0.039),
    "offline_link_drift": ("hindsight_link_drift", 0.14),
    "offline_link_height": ("hindsight_link_size", 67.8),
    "offline_link_turn": ("hindsight_link_turn", 2.62),
}
_RETIRED = """noise size_noise wander size_wander acceleration_y learn_rate least_noise camera_gain
    camera_outlier quality_fit quality_rank quality_scene quality_scene_share match_slow match_tail
    match_bottom match_floor match_exposure match_outside hit hit_slow hit_peak hit_fit crowding_inside
    confirm show_seen show show_slow show_hits show_hidden show_spread show_evidence offline_least_odds
    offline_link_y"""


def current_constants(model: Any) -> Any:
    """A successor lies as far from its default, as a ratio, as the tuned constant did from its own."""
    if not isinstance(model, Mapping):
        return model
    retired = [name for name in _RETIRED.split() if name in model]
    current = {name: value for name, value in model.items() if name not in (*retired, *_SUCCESSORS)}
    for name, (successor, default) in _SUCCESSORS.items():
        if name in model:
            value = DEFAULTS[successor] * check_number(f"model.{name}", model[name], -np.inf) / default
            current.setdefault(successor, float(np.clip(value, *RANGES[successor])))
    if retired:
        message = (
            f"these tuned constants no longer exist, so run `mot-assoc tune` again: {', '.join(retired)}"
        )
        warnings.warn(message, stacklevel=2)
    return current


def current_records(old_scene: Records, old_tracks: Records, scene: Records) -> Records:
    """Fill a new `scene` with what format 1 had learned, and return its tracks."""
    for name in ("last_id", "n_detections"):
        scene[name] = old_scene[name]
    scene["similarities"] = old_scene["looks"]
    scene["presence"]["births"] = old_scene[["births", "watched"]]
    scene["noise"]["weight"] = old_scene["noise_weight"]
    for part, old_part in (
        ("clock", old_scene),
        ("image", old_scene["image"]),
        ("camera", old_scene["camera"]),
        ("scores", old_scene["scores"]),
    ):
        with_fields(scene[part], old_part, but=("sample",))
    scene["scores"]["sample"] = old_scene["scores"]["sample"][:, :SAMPLE_SIZE]
    bands = with_fields(scene["scores"]["bands"], old_scene["scores"])
    bands["matched"], scene["scores"]["usual_count"] = bands["steady"], old_scene["scores"]["n_usable"]

    tracks = with_fields(np.zeros(len(old_tracks), TRACK), old_tracks, but=("x", "y"))
    life = tracks["life"]
    life["existence"] = np.where(life["id"] == NO_ID, 0.3, 0.5 + 0.49 / (1 + life["misses"]))
    tracks["embedding"], tracks["claim"], tracks["noise"] = old_tracks["look"], NO_ID, 1.0
    tracks["peak_score"], tracks["peak_quality"] = tracks["score"], scene["model"]["ranked_value"]
    side = np.sqrt(old_tracks["width"]["value"] * old_tracks["height"]["value"])
    for axis, size, acceleration in (("x", "width", 0.696), ("y", "height", 0.0641)):
        extent, centre = tracks[axis], old_tracks[axis]
        extent["centre"], extent["velocity"] = centre["value"], centre["velocity"]
        extent["cc"], extent["cv"], extent["vv"] = (
            centre["variance"],
            centre["cross"],
            centre["velocity_variance"],
        )
        extent["size"], extent["ss"] = old_tracks[size]["value"], old_tracks[size]["variance"]
        extent["unit"], extent["low_cover"], extent["high_cover"] = extent["size"] * side, np.inf, np.inf
        # The levels were factors on other priors.
        noise, process = scene["noise"][axis], old_scene[axis]["process"]
        noise["wander"]["factor"] = 0.8 * process
        noise["acceleration"]["factor"] = process * (acceleration / scene["model"]["acceleration"]) ** 2
        for edge in (noise["low"], noise["high"]):
            edge["measurement"]["factor"] = 11.0 * old_scene[axis]["measurement"]
            edge["wander"]["factor"] = 0.06 * old_scene[size]["process"]
    return tracks
