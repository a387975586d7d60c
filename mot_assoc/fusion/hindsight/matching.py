"""Association once more, against the smoothed paths; and where each path then begins and ends."""

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Records
from mot_assoc.fusion.association import associate, best_matching, competition
from mot_assoc.fusion.costs import DETECTION, Background, cost_terms, total_costs
from mot_assoc.fusion.expectation import as_bodies, in_world
from mot_assoc.fusion.gating import gate
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.hindsight.paths import Paths
from mot_assoc.fusion.measuring import Expectation
from mot_assoc.fusion.records import RigArrays, Scan
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.shapes import shapes_of
from mot_assoc.fusion.table import VIEW, TrackTable
from mot_assoc.motion.paths import changes, two_sided_sum

SURE, UNSURE = 0.99, 0.5  # the existence of a path between its sightings, and beyond them
MOST_CHANCE, RECENT_HITS = 0.8, 3.0  # misses come in runs, so pd is judged locally, and kept low
ENDING = 4.0  # the log odds against an object coming or going at any one scan
LEAST_EVIDENCE = 5.0  # the log odds that a path must earn
LEAST_SHARE = 0.05  # the probability under which a pair is not taken
HINDSIGHT_BIAS = 2.0  # neighbours vouch for each other, so that each likelihood ratio is too high


def rematch(rig: Rig, history: History, paths: Paths, others: Floats, records: Records) -> Floats:
    """Choose every row's measurement anew, in place. Returns each row's log likelihood ratio.

    `others` are the states as all other rows show them.
    """
    is_inside, ratios = _between(paths, paths.cols >= 0), np.zeros(len(paths))
    shapes, in_view = shapes_of(records), paths.cols >= 0
    groups, expectations = list(paths.by_scan(np.arange(len(paths)))), []
    for index, rows in groups:
        scan = history.scans[index]
        bodies = as_bodies(others[rows, -1], shapes[rows], scan.pose, scan.velocity)
        expectations.append(in_world(rig.models[scan.sensor].expect(bodies), bodies))
        in_view[rows] |= expectations[-1].in_view
    sensors = np.array([scan.sensor for scan in history.scans])[paths.scans]
    chances = in_view * _hit_rates(paths, sensors, is_inside & in_view)
    records["detection_chance"], records["in_view"] = chances, in_view
    records["life"]["existence"] = np.where(is_inside, SURE, UNSURE)

    arrays = rig.arrays._replace(settings=rig.arrays.settings.copy())
    arrays.settings["is_joint"] = True
    for (index, rows), expected in zip(groups, expectations, strict=True):
        gaussians, views = others[rows], np.empty((len(rows), 0), VIEW)
        tracks = TrackTable(records[rows], views, np.ones((len(rows), 1)), gaussians[:, None], gaussians)
        found = _match(arrays, tracks, expected, history.scans[index], history.backgrounds[index])
        paths.cols[rows], paths.shares[rows], ratios[rows] = found
    paths.cols[paths.shares < LEAST_SHARE] = -1
    return np.log(1.0 - chances + chances * ratios / HINDSIGHT_BIAS * (paths.cols >= 0))


def _match(
    rig: RigArrays, tracks: TrackTable, expected: Expectation, scan: Scan, other: Background
) -> tuple[Ints, Floats, Floats]:
    """For each track: its measurement or -1, that pair's probability, and its likelihood ratio."""
    pairs = gate(rig, tracks, expected, scan)
    terms = cost_terms(rig, tracks, expected, scan, pairs, other)
    costs = total_costs(pairs, terms)
    contest = competition(tracks.records, pairs, costs, len(scan.scores))
    matching = best_matching(rig, contest)
    probabilities = associate(rig, pairs, contest, matching).probabilities
    rows, count = np.flatnonzero(matching >= 0), len(matching)
    taken, cols, shares, ratios = contest.pairs[matching[rows]], np.full(count, -1), *np.zeros((2, count))
    cols[rows], shares[rows] = pairs.cols[taken], probabilities[taken]
    ratios[rows] = np.exp(terms[DETECTION, taken] - costs[taken])
    return cols, shares, ratios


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
