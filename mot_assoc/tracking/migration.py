"""Tuned constants and saved trackers of formats 1 and 2, in today's terms."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Records
from mot_assoc.checks import check_number
from mot_assoc.lifecycle.existence import MOST, REPORTED_ABOVE
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.storage import with_fields
from mot_assoc.tracking.model import DEFAULTS, MOST_FACTOR, PRIOR_COUNT, read_table
from mot_assoc.tracking.records import TRACK
from mot_assoc.tracking.scores import SAMPLE_SIZE

_FORMER = read_table("former.toml")


def current_constants(model: Any) -> Any:
    """A successor lies as far from its default, as a ratio, as the tuned constant did from its own."""
    if not isinstance(model, Mapping):
        return model
    retired, successors = [name for name in _FORMER["retired"] if name in model], _FORMER["successors"]
    current = {name: value for name, value in model.items() if name not in (*retired, *successors)}
    for name, (successor, default) in successors.items():
        if name in model:
            factor = check_number(f"model.{name}", model[name], -np.inf) / default
            current.setdefault(successor, DEFAULTS[successor] * min(max(factor, 0.0), MOST_FACTOR))
    if retired:
        message = (
            f"these tuned constants no longer exist, so run `mot-assoc tune` again: {', '.join(retired)}"
        )
        warnings.warn(message, stacklevel=2)
    return current


def current_records(version: int, old_scene: Records, old_tracks: Records, scene: Records) -> Records:
    """Fill a new `scene` with what the old one had learned, and return its tracks."""
    for name in ("last_id", "n_detections"):
        scene[name] = old_scene[name]
    image, camera, scores = old_scene["image"], old_scene["camera"], scene["scores"]
    for axis, low, high in (("x", "left", "right"), ("y", "top", "bottom")):
        scene["image"][axis]["low"], scene["image"][axis]["high"] = image[low], image[high]
        scene["camera"][f"pan_{axis}"] = camera[f"pan_{axis}"]
        scene["camera"][f"recent_{axis}"] = camera[f"variance_{axis}"]
    with_fields(scores, old_scene["scores"], but=("sample", "scale"))
    scores["sample"] = old_scene["scores"]["sample"][:, :SAMPLE_SIZE]
    scores["best"] = scores["latest_best"] = min(np.nan_to_num(scores["sample"]).max(), 1.0)

    tracks = with_fields(np.zeros(len(old_tracks), TRACK), old_tracks, but=("x", "y"))
    (_from_format_1 if version == 1 else _from_format_2)(old_scene, old_tracks, scene, tracks)
    for axis in "xy":
        tracks[f"first_{axis}"] = tracks[axis]["low"]["place"] - camera[f"pan_{axis}"]
    return tracks


def _from_format_2(old_scene: Records, old_tracks: Records, scene: Records, tracks: Records) -> None:
    for part in ("clock", "noise", "similarities", "points"):
        with_fields(scene[part], old_scene[part])
    with_fields(scene["rates"], old_scene["presence"])
    scores = old_scene["scores"]
    scene["scores"]["bands"]["face"] = np.clip(scores["bands"]["score"], 0.0, scores["bands"]["count"])
    scene["scores"]["are_probabilities"] = np.choose(scores["scale"], [scores["has_fractions"], True, False])
    tracks["has_embedding"] = old_tracks["embedding"] >= 0
    for axis in "xy":
        old = old_tracks[axis]
        with_fields(tracks[axis], old)
        _set_edges(
            tracks[axis], *(old[name] for name in ("centre", "size", "cc", "cs", "ss", "cv", "sv", "vv"))
        )


def _from_format_1(old_scene: Records, old_tracks: Records, scene: Records, tracks: Records) -> None:
    with_fields(scene["clock"], old_scene)
    scene["similarities"], scene["noise"]["weight"] = old_scene["looks"], old_scene["noise_weight"]
    scene["rates"]["births"] = old_scene[["births", "watched"]]
    bands = with_fields(scene["scores"]["bands"], old_scene["scores"])
    bands["matched"], scene["scores"]["usual_count"] = bands["steady"], old_scene["scores"]["n_usable"]

    life, priors = tracks["life"], _FORMER["format_1"]
    life["existence"] = np.where(
        life["id"] == NO_ID, REPORTED_ABOVE / 2, MOST / (1 + life["misses"] / PRIOR_COUNT)
    )
    tracks["has_embedding"], tracks["noise"] = old_tracks["look"] >= 0, 1.0
    tracks["peak_score"], tracks["peak_quality"] = tracks["score"], scene["model"]["ranked_value"]
    side = np.sqrt(old_tracks["width"]["value"] * old_tracks["height"]["value"])
    for axis, name in (("x", "width"), ("y", "height")):
        span, centre, size = tracks[axis], old_tracks[axis], old_tracks[name]
        span["velocity"], span["unit"] = centre["velocity"], size["value"] * side
        variances = (centre["variance"], 0, size["variance"], centre["cross"], 0, centre["velocity_variance"])
        _set_edges(span, centre["value"], size["value"], *variances)
        noise, process = scene["noise"][axis], old_scene[axis]["process"]
        noise["wander"]["factor"] = priors["wander"] * process
        noise["acceleration"]["factor"] = (
            process * (priors[f"acceleration_{axis}"] / DEFAULTS["acceleration"]) ** 2
        )
        for edge in (noise["low"], noise["high"]):
            edge["measurement"]["factor"] = priors["measurement"] * old_scene[axis]["measurement"]
            edge["wander"]["factor"] = priors["edge_wander"] * old_scene[name]["process"]


def _set_edges(span: Records, centre: Floats, size: Floats, *covariance: Any) -> None:
    """From a filter of centre (c), size (s) and velocity (v), whose covariance is cc, cs, ss, cv, sv, vv."""
    cc, cs, ss, cv, sv, span["velocity_variance"] = covariance
    span["between_edges"] = cc - ss / 4
    for edge, outward in ((span["low"], -1), (span["high"], 1)):
        edge["place"], edge["variance"] = centre + outward * size / 2, cc + outward * cs + ss / 4
        edge["with_velocity"] = cv + outward * sv / 2
