"""Fusion with hindsight, for recordings.

The online tracker runs first. Its tracks are then smoothed, joined across gaps and encounters,
and matched to the scans again, also somewhat beyond both ends, for a few rounds.
"""

from dataclasses import replace

import numpy as np

from mot_assoc.arrays import Floats, Records
from mot_assoc.fusion.hindsight.attributes import Attributes
from mot_assoc.fusion.hindsight.fitting import fit, left_out, linearised
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.hindsight.linking import encounters, linked
from mot_assoc.fusion.hindsight.matching import credible, rematch
from mot_assoc.fusion.hindsight.paths import Paths, online_paths
from mot_assoc.fusion.result import FusionTracks
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.shapes import shapes_of
from mot_assoc.fusion.table import TRACK
from mot_assoc.motion.kalman import as_gaussians
from mot_assoc.motion.smoothing import Equations

ROUNDS = 3
MARGIN = 8.0  # how far a path may grow in a round, in the intervals between its sightings


def with_hindsight(rig: Rig, history: History) -> list[FusionTracks]:
    """The tracks at each time that has a scan."""
    if not history.scans:
        return []
    times, attributes = np.array([scan.time for scan in history.scans]), Attributes(rig, history)

    def smooth(paths: Paths) -> tuple[Records, Equations]:
        records = attributes.records(paths)
        equations = linearised(rig, history, paths, shapes_of(records))
        fit(paths, equations)
        return records, equations

    paths = online_paths(rig, history, times)
    for is_matched in np.arange(ROUNDS) > 0:
        if len(paths) == 0:
            break
        is_cut = encounters(paths) if is_matched else np.zeros(len(paths), bool)
        paths = replace(paths, labels=np.cumsum(paths.is_first | is_cut))
        records, _ = smooth(paths)
        paths = linked(paths, records["group"][paths.firsts], is_cut[paths.firsts])
        paths = paths.filled(times, MARGIN * paths.intervals())
        records, equations = smooth(paths)
        evidence = rematch(rig, history, paths, left_out(paths, equations), records)
        paths = paths[credible(paths, evidence, len(times))]
    if len(paths) == 0:
        return _by_time(rig, history, times, paths, np.empty(0, TRACK))
    paths = paths.filled(times)
    return _by_time(rig, history, times, paths, smooth(paths)[0])


def _by_time(rig: Rig, history: History, times: Floats, paths: Paths, records: Records) -> list[FusionTracks]:
    diagonal, layout = np.arange(2 * rig.dims), rig.layout._replace(size=2 * rig.dims)
    paths.covariances[:, diagonal, diagonal] = np.maximum(paths.covariances.diagonal(0, 1, 2), paths.floors)
    order = np.lexsort((records["life"]["id"], paths.scans))
    bounds, found = np.searchsorted(paths.scans[order], np.arange(len(times) + 1)), []
    for index in np.flatnonzero(np.diff(times, append=np.inf) > 0):
        rows, scan = order[bounds[index] : bounds[index + 1]], history.scans[index]
        tracks, gaussians = records.take(rows), as_gaussians(paths.means[rows], paths.covariances[rows])
        indices = np.concatenate([tracks["life"]["id"], np.arange(len(rows))])
        found.append(FusionTracks(tracks, indices, len(rows), scan.time, gaussians, scan.rows, layout))
    return found
