"""Stage 7, confirm and end: which candidates get an id, which tracks end, and which are reported."""

import math

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.problem import filled, filled_ints
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.records import RigArrays, Scan
from mot_assoc.fusion.scores import logit
from mot_assoc.fusion.shapes import update_shape
from mot_assoc.fusion.table import TrackTable
from mot_assoc.lifecycle.existence import MOST
from mot_assoc.lifecycle.life import (
    BORN,
    NO_ID,
    REMOVED,
    confirm,
    record_hit,
    record_miss,
    unseen_longer_than,
)
from mot_assoc.lifecycle.rates import tally
from mot_assoc.lifecycle.votes import cast_vote

# Probabilities that the object exists
CONFIRMED = 0.78  # from which a measurement's candidates together get an id
REPORTED, REPORTED_MISSED = 0.75, 0.87  # a missed track must be surer, since its place is less sure too
DROPPED = 0.01
DROPPED_CANDIDATE = 3e-4
BY_MIN_HITS = 0.99  # of a track that the setting `min_hits` confirms

FEED_COVERAGE = 0.25  # a sensor whose scans list a smaller share of its objects is a feed
REPEAT_MEMORY = 200.0  # hits
SCORE_RATE = 0.3  # the weight of the latest score in a track's running mean
WEAK_SCORE = -0.65  # log odds: a track whose running mean is lower is a false alarm that lasts


@kernel
def record_hits(
    rig: RigArrays, statistics: Records, tracks: TrackTable, scan: Scan, taken: Ints, score_odds: Floats
) -> None:
    """Note in each track that has a measurement its time, sensor, score, class and box; and note the misses.

    New candidates know their measurement, and `taken` has the row of each measurement's track with an id.
    """
    for col in range(len(taken)):
        if taken[col] >= 0:
            tracks.records[taken[col]].detection = col
    for row in range(len(tracks.records)):
        track = tracks.records[row]
        track.family = row if track.family < 0 else track.family
        if track.detection >= 0:
            _record_sighting(tracks.views[row, scan.sensor], track, statistics[scan.sensor], scan)
            _record_hit(rig.sensors[scan.sensor], track, scan)
            _record_score(tracks.views[row], track, scan, score_odds[track.detection])
        elif track.in_view and track.life.event != REMOVED:
            record_miss(track.life)
            track.streak = max(track.streak - track.detection_chance, 0.0)


@kernel
def confirm_candidates(rig: RigArrays, records: Records, taken: Ints, last_id: int) -> int:
    """Give an id to a measurement's best candidate, once all of them together are likely enough.

    Its rivals are removed: those with the same first or the same latest measurement. `taken` gets the best
    candidate of each measurement that had no track. Returns the last id given.
    """
    totals, best = filled(len(taken), 0.0), filled_ints(len(taken), -1)
    for row in range(len(records)):
        col, life = records[row].detection, records[row].life
        if life.id == NO_ID and col >= 0 and life.event != REMOVED:
            totals[col] += life.existence
            if best[col] < 0 or life.existence > records[best[col]].life.existence:
                best[col] = row

    has_id = filled_ints(len(records), 0)  # for each family
    for col in range(len(taken)):
        if taken[col] < 0 and best[col] >= 0 and not has_id[records[best[col]].family]:
            taken[col], track = best[col], records[best[col]]
            if _is_confirmed(rig.settings[0], track, totals[col]):
                least = 0.0 if math.isnan(rig.settings[0].min_hits) else BY_MIN_HITS
                track.life.existence, has_id[track.family] = min(max(totals[col], least), MOST), 1
                last_id = _give_id(track, last_id)

    for row in range(len(records)):
        track = records[row]
        holder = taken[track.detection] if track.detection >= 0 else -1
        if track.life.id == NO_ID:
            if has_id[track.family] or (holder >= 0 and records[holder].life.event == BORN):
                track.life.event = REMOVED
            track.detection = track.detection if holder == row else -1
    return last_id


@in_place_kernel
def end_tracks(rig: RigArrays, records: Records, statistics: Records, scan: Scan) -> None:
    """Decide which tracks are removed, and which are reported."""
    settings, time = rig.settings[0], scan.time
    for row in range(len(records)):
        track, life = records[row], records[row].life
        is_kept = is_kept_by_setting(settings, track, time)
        limit = settings.max_lost_seconds if track.in_view else settings.max_unobserved_seconds
        if life.id == NO_ID:
            is_gone = life.existence < least_candidate(statistics[scan.sensor]) and track.detection < 0
        else:
            is_gone = not is_kept and (life.existence < DROPPED or not math.isnan(limit))
        life.event = REMOVED if is_gone else life.event
        is_likely = is_kept or life.existence > (REPORTED if track.detection >= 0 else REPORTED_MISSED)
        is_wanted = settings.report_predicted or life.misses == 0
        track.reported = (
            life.id != NO_ID and life.event != REMOVED and is_likely and is_wanted and not is_weak(track)
        )


@in_place_kernel
def is_kept_by_setting(settings: Record, track: Record, time: float) -> bool:
    """Whether the user has given a lifetime that this track is still within."""
    limit = settings.max_lost_seconds
    if not track.in_view and not math.isnan(settings.max_unobserved_seconds):
        limit = settings.max_unobserved_seconds
    return (
        track.life.id != NO_ID and not math.isnan(limit) and not unseen_longer_than(track.life, time, limit)
    )


@in_place_kernel
def least_candidate(statistics: Record) -> float:
    """The existence below which a candidate is dropped.

    It is lower for a sensor that reports one object at a time, as a hit there is further off. It rises
    steeply once there are too many candidates, which bounds their number.
    """
    return float(DROPPED_CANDIDATE * statistics.coverage * max(statistics.crowding, 1.0) ** 8)


@in_place_kernel
def is_weak(track: Record) -> bool:
    return bool(track.score_odds < WEAK_SCORE)


@in_place_kernel
def _record_sighting(view: Record, track: Record, statistics: Record, scan: Scan) -> None:
    gap, is_known = scan.time - view.last_seen, track.sensors >> scan.sensor & 1
    if is_known and track.life.id != NO_ID:
        tally(statistics.repeats, gap <= statistics.elapsed, 1.0, REPEAT_MEMORY)
    if is_known and statistics.coverage < FEED_COVERAGE:
        view.gap = 0.5 * (view.gap + gap) if view.gap else gap
    else:
        view.gap = 0.0
    view.last_seen, view.visible = scan.time, view.visible if track.life.id != NO_ID else 1.0


@in_place_kernel
def _record_hit(sensor: Record, track: Record, scan: Scan) -> None:
    col = track.detection
    record_hit(track.life, scan.time)
    track.sensors |= 1 << scan.sensor
    track.streak = max(track.streak + 1.0 + 0.5 * logit(scan.scores[col]), -1.0)
    track.score = track.score if math.isnan(scan.scores[col]) else scan.scores[col]
    if len(scan.classes):
        cast_vote(track.vote, scan.classes[col])
        if scan.classes[col] == track.vote.label:
            track.group = scan.classes[len(scan.scores) + col]
    if sensor.has_shape:
        update_shape(track, scan.measurements[col], scan.noises[col], scan.pose)


@in_place_kernel
def _record_score(views: Records, track: Record, scan: Scan, learned_odds: float) -> None:
    # What is learned may only raise the bar. Else tracks of false alarms would vouch for their own scores.
    odds, view = min(learned_odds, logit(scan.scores[track.detection])), views[scan.sensor]
    view.score_odds = (
        odds if math.isnan(view.score_odds) else view.score_odds + SCORE_RATE * (odds - view.score_odds)
    )
    track.score_odds = view.score_odds
    for sensor in range(len(views)):
        if views[sensor].visible > 0.5 and views[sensor].score_odds > track.score_odds:
            track.score_odds = views[sensor].score_odds


@in_place_kernel
def _is_confirmed(settings: Record, track: Record, existence: float) -> bool:
    if math.isnan(settings.min_hits):
        return existence > CONFIRMED and not is_weak(track)
    return bool(track.streak > settings.min_hits - 0.5)


@in_place_kernel
def _give_id(track: Record, last_id: int) -> int:
    if track.promised == NO_ID:
        return confirm(track.life, last_id)
    track.life.id, track.life.event = track.promised, BORN
    return last_id
