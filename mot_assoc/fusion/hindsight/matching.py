"""Association once more, against the smoothed paths; and where each path then begins and ends."""

from dataclasses import replace

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Records
from mot_assoc.assignment.solve import METHODS
from mot_assoc.fusion.association import FIT, RATIO, associate
from mot_assoc.fusion.filtering import as_bodies, expect
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.hindsight.paths import Paths
from mot_assoc.fusion.step import gate_scan, shapes_of
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.motion.models import ConstantVelocity, Estimates
from mot_assoc.motion.paths import changes, two_sided_sum

SURE, UNSURE = 0.99, 0.5  # the existence of a path between its sightings, and beyond them
MOST_CHANCE, RECENT_HITS = 0.8, 3.0  # misses come in runs, so pd is judged locally, and kept low
ENDING = 4.0  # the log odds against an object coming or going at any one scan
LEAST_EVIDENCE = 5.0  # the log odds that a path must earn
HINDSIGHT_BIAS = 2.0  # neighbours vouch for each other, so that each likelihood ratio is too high


def rematch(history: History, paths: Paths, others: Estimates, records: Records) -> Floats:
    """Choose every row's measurement anew, in place. Returns each row's log likelihood ratio.

    `others` are the states as all other rows show them.
    """
    rig, evidence = replace(history.rig, motion=ConstantVelocity()), np.zeros(len(paths))
    is_inside = _between(paths, paths.cols >= 0)
    shapes, in_view = shapes_of(records), paths.cols >= 0
    groups, bodies = list(paths.by_scan(np.arange(len(paths)))), []
    for index, rows in groups:
        scan, estimates = history.scans[index], Estimates(*(each[rows] for each in others))
        bodies.append(as_bodies(rig, estimates, shapes[rows], scan.pose, scan.velocity))
        in_view[rows] |= rig.models[scan.sensor].sees(bodies[-1])
    sensors = np.array([scan.sensor for scan in history.scans])[paths.scans]
    chances = in_view * _hit_rates(paths, sensors, is_inside & in_view)
    records["chance"], records["life"]["existence"] = chances, np.where(is_inside, SURE, UNSURE)

    # Beyond its sightings, a path must prove itself as a new track does.
    records["life"]["id"][~is_inside], records["life"]["first_seen"][~is_inside] = NO_ID, np.inf

    paths.cols[:] = -1
    for (index, rows), met in zip(groups, bodies, strict=True):
        scan, tracks = history.scans[index], records.take(rows)
        habits, estimates = history.habits[scan.sensor].copy(), Estimates(*(each[rows] for each in others))
        habits["time"] = scan.time
        pairs = gate_scan(rig, habits, tracks, estimates, met, expect(rig.models[scan.sensor], met), scan)
        taken, _, outcomes, _ = associate(
            habits, tracks, pairs[:4], scan.measurements, scan.scores, True, METHODS[rig.settings.solver]
        )
        paths.cols[rows[taken[taken >= 0]]] = np.flatnonzero(taken >= 0)
        paths.shares[rows], evidence[rows] = outcomes[:, FIT], outcomes[:, RATIO]
    paths.cols[paths.shares == 0] = -1
    return np.log(1.0 - chances + evidence / HINDSIGHT_BIAS * (paths.cols >= 0))


def _between(paths: Paths, is_marked: Bools) -> Bools:
    """The rows from the first marked one of their path to the last."""
    after = np.cumsum(is_marked, dtype=np.int64)
    before = after - is_marked
    return np.asarray(
        (after > before[paths.firsts][paths.numbers]) & (before < after[paths.lasts][paths.numbers])
    )


def _hit_rates(paths: Paths, sensors: Ints, is_counted: Bools) -> Floats:
    """pd for each row: how often its sensor saw its path around that time."""
    usual = np.bincount(sensors, paths.cols >= 0) / np.maximum(np.bincount(sensors, is_counted), 1.0)
    order = np.argsort(sensors, kind="stable")
    usual, is_counted, rates = usual[sensors[order]], is_counted[order], np.empty(len(paths))
    is_first = changes(paths.numbers[order]) | changes(sensors[order])
    kept = np.exp(-usual * is_counted / RECENT_HITS) * ~is_first
    hits, chances = (two_sided_sum(kept, each.astype(float)) for each in (paths.cols[order] >= 0, is_counted))
    rates[order] = np.minimum((hits + 2.0 * usual) / (chances + 2.0), MOST_CHANCE)
    return rates


def credible(paths: Paths, evidence: Floats, n_scans: int) -> Bools:
    """The rows of each path's likeliest stretch, if that is likely enough.

    It runs from one sighting to another, or on to an end of the recording.
    """
    is_kept, is_seen = np.zeros(len(paths), bool), paths.cols >= 0
    opening, closing = (
        np.where(paths.scans == end, ENDING, np.where(is_seen, 0.0, -np.inf)) for end in (0, n_scans - 1)
    )
    for first, end in zip(paths.firsts, paths.lasts + 1, strict=True):
        totals = np.cumsum(evidence[first:end])
        starts = opening[first:end] - totals + evidence[first:end]
        ends = np.maximum.accumulate(starts) + totals + closing[first:end]
        last = int(ends.argmax())
        rows = slice(first + starts[: last + 1].argmax(), first + last + 1)
        is_kept[rows] = ends[last] > LEAST_EVIDENCE and is_seen[rows].any()
    return is_kept
