"""Saved scans and states of formats 1 and 2, in today's terms.

Tracks keep their ids, states, classes and boxes. Each sensor keeps its place, velocity and chance of
detection. Clutter and the kinds of mover are learned anew, since those formats held them in other terms.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.fusion.records import State
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.table import TRACK, VIEW, TrackTable
from mot_assoc.lifecycle.life import NO_ID, REMOVED
from mot_assoc.lifecycle.storage import with_fields
from mot_assoc.motion.kalman import as_gaussians


def current_scan(old: dict[str, Any]) -> dict[str, Any]:
    """They did not keep the rows as they were passed in, so the converted ones stand in for those."""
    inputs = np.full((old["rows"].max(initial=-1) + 1, old["measurements"].shape[1]), np.nan)
    inputs[old["rows"]] = old["measurements"]
    return old | {"inputs": inputs}


def current_state(old: Mapping[str, Any], rig: Rig, saved: Mapping[str, Any]) -> State:
    """`old` is one state of the file that has `saved`."""
    records, learned = _records(old["tracks"], rig), rig.empty_state().learned
    if saved["version"] == 1:
        _add_existence(records, old["tracks"], rig.settings.report_predicted)
        paths = old["sensor_paths"]
        learned.statistics["time"] = paths[:, 0]
        learned.statistics["place"], learned.statistics["velocity"] = np.hsplit(
            np.nan_to_num(paths[:, 1:]), 2
        )
    else:
        records["sensors"] |= old["tracks"]["glances"]
        _add_habits(learned.statistics, old["habits"], old["intervals"])

    views = np.zeros((len(records), len(rig.sensors)), VIEW)
    views["visible"], views["last_seen"] = (
        learned.statistics["visible_share"],
        records["life"]["last_seen"][:, None],
    )
    views["score_odds"] = np.nan
    # Every mode starts from the track's moments. The prior supplies any entries that the file lacks.
    moments, size = as_gaussians(old["means"], old["covariances"]), old["means"].shape[1]
    weights, modes = (each[records["motion"]] for each in (rig.arrays.prior_weights, rig.arrays.prior_modes))
    modes[:, :, :size, :size], modes[:, :, -1, :size] = moments[:, None, :-1], moments[:, None, -1]
    tracks = TrackTable(records, views, weights, modes, modes[:, 0].copy())
    return State(old["time"], tracks, learned, old["taken"], saved["last_id"])


def _records(old: Records, rig: Rig) -> Records:
    records, labels = with_fields(np.zeros(len(old), TRACK), old), list(rig.motion)
    records["family"], records["score_odds"], records["in_view"] = np.arange(len(old)), np.nan, True
    records["motion"] = [labels.index(each) if each in labels else 0 for each in records["vote"]["label"]]
    return records


def _add_existence(records: Records, old: Records, report_predicted: bool) -> None:
    """Format 1 counted evidence in log odds, two for a hit."""
    life, evidence = records["life"], old["life"]["evidence"]
    life["existence"] = np.where(life["id"] == NO_ID, 1 / (1 + np.exp(-evidence.clip(-3, 3))), 0.99)
    records["streak"], records["facing"] = np.maximum(life["hits"] - life["misses"], 0), life["hits"]
    is_shown = report_predicted | (life["misses"] == 0)
    records["reported"] = (life["id"] != NO_ID) & (life["event"] != REMOVED) & is_shown


def _add_habits(statistics: Records, habits: Records, intervals: Records) -> None:
    """What format 2 had learned of each sensor."""
    with_fields(statistics, habits[["time", "place", "velocity"]])
    statistics["detections"], statistics["interval"] = habits["sightings"][:, 0], intervals
    statistics["period"]["total"] = intervals * habits["chances"][:, 0]
    statistics["period"]["exposure"] = intervals > 0
