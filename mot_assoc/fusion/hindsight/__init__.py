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
from mot_assoc.fusion.records import TRACK
from mot_assoc.fusion.result import FusionTracks
from mot_assoc.fusion.step import shapes_of
from mot_assoc.motion.models import Estimates
from mot_assoc.motion.smoothing import Equations

ROUNDS = 3
MARGIN = 8.0  # how far a path may grow in a round, in the intervals between its sightings


def with_hindsight(history: History, names: tuple[str, ...]) -> list[FusionTracks]:
    """The tracks at each time that has a scan."""
    if not history.scans:
        return []
    times, attributes = np.array([scan.time for scan in history.scans]), Attributes(history)

    def smooth(paths: Paths) -> tuple[Records, Equations]:
        records = attributes.records(paths)
        equations = linearised(history, paths, shapes_of(records))
        fit(paths, equations)
        return records, equations

    paths = online_paths(history, times)
    for is_matched in np.arange(ROUNDS) > 0:
        if len(paths) == 0:
            break
        is_cut = encounters(paths) if is_matched else np.zeros(len(paths), bool)
        paths = replace(paths, labels=np.cumsum(paths.is_first | is_cut))
        records, _ = smooth(paths)
        paths = linked(paths, records["group"][paths.firsts], is_cut[paths.firsts])
        paths = paths.filled(times, MARGIN * paths.intervals())
        records, equations = smooth(paths)
        evidence = rematch(history, paths, left_out(paths, equations), records)
        paths = paths[credible(paths, evidence, len(times))]
    if len(paths) == 0:
        return _by_time(history, names, times, paths, np.empty(0, TRACK))
    paths = paths.filled(times)
    return _by_time(history, names, times, paths, smooth(paths)[0])


def _by_time(
    history: History, names: tuple[str, ...], times: Floats, paths: Paths, records: Records
) -> list[FusionTracks]:
    rig, diagonal = history.rig, np.arange(2 * history.rig.dims)
    paths.covariances[:, diagonal, diagonal] = np.maximum(paths.covariances.diagonal(0, 1, 2), paths.floors)
    order = np.lexsort((records["life"]["id"], paths.scans))
    bounds, found = np.searchsorted(paths.scans[order], np.arange(len(times) + 1)), []
    for index in np.flatnonzero(np.diff(times, append=np.inf) > 0):
        rows, scan = order[bounds[index] : bounds[index + 1]], history.scans[index]
        tracks, means = records.take(rows), paths.means[rows]
        indices = np.concatenate([tracks["life"]["id"], np.arange(len(rows))])
        estimates = Estimates(means, paths.covariances[rows], means[:, :0])
        found.append(
            FusionTracks(
                tracks, indices, len(rows), scan.time, estimates, scan.rows, (rig.dims, names, rig.earth)
            )
        )
    return found
