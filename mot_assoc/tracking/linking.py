"""Whether a new track is a lost one: by the motion on both sides of the gap, by size, and by appearance.

`link_cost` is the one rule. The step asks it when a track is about to get an id, and the offline pass asks it
of all pieces of tracks.
"""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.problem import Problem, filled
from mot_assoc.assignment.sparse import solve_sparse
from mot_assoc.association.overlap import store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.existence import REPORTED_ABOVE
from mot_assoc.lifecycle.life import NO_ID, REMOVED, take_over
from mot_assoc.tracking.appearance import appearance_odds, similarity, visibility
from mot_assoc.tracking.boxes.geometry import centre, length, square, track_area
from mot_assoc.tracking.boxes.image import occupancy
from mot_assoc.tracking.existence import birth_rate
from mot_assoc.tracking.records import is_at_border

FARTHEST_LINK = 12.0  # box sizes
MOST_GROWTH = 4.0  # of the area
# For a return by appearance: the share of the cost of its place that counts, and the most that it costs.
PLACE_SHARE, ANYWHERE = 0.3, 7.0
USUAL_ODDS = 2.0  # that appearance gives a true link, for which the cost by motion already allows


class End(NamedTuple):
    """A track where it was last, or first, seen."""

    time: float
    x: float
    y: float
    width: float
    height: float
    velocity_x: float
    velocity_y: float
    velocity_variance: float  # along either axis


@in_place_kernel
def link_cost(scene: Record, before: End, after: End) -> float:
    """Minus the log odds that one object made both tracks, against `after` being new, up to a constant.

    The object is taken to have changed from the one velocity to the other at some time within the gap.
    """
    model, gap = scene.model, max(after.time - before.time, scene.rules.frame_period)
    seconds = gap * scene.rules.time_scale
    box_area = math.sqrt(before.width * before.height) * math.sqrt(after.width * after.height)
    turn_x, turn_y = (
        gap * (after.velocity_x - before.velocity_x),
        gap * (after.velocity_y - before.velocity_y),
    )
    off_x, off_y = after.x - before.x - gap * before.velocity_x, after.y - before.y - gap * before.velocity_y
    turn = square(turn_x) + square(turn_y)
    # The share of the gap after the turn, chosen to explain most of how far the track is off its old course.
    share = min(max((off_x * turn_x + off_y * turn_y) / turn, 0.0), 1.0) if turn > 0.0 else 0.0
    unsure = square(gap) * (before.velocity_variance + after.velocity_variance)
    drift = square(model.link_drift * seconds) * box_area
    variance = (
        square(model.link_spread) * box_area + drift + square(0.5) * unsure + square(model.link_swerve) * turn
    )
    misfit = (square(off_x - share * turn_x) + square(off_y - share * turn_y)) / variance
    wider, taller = math.log(after.width / before.width), math.log(after.height / before.height)
    # Student's t for the place, against how densely new objects appear
    cost = model.link_distance * math.log(1.0 + misfit / 2.0) + math.log(variance / box_area)
    cost += model.link_births * math.log(
        birth_rate(scene.rates) * occupancy(scene.image, scene.n_tracked, box_area)
    )
    return float(cost + model.link_area * square(wider + taller) + model.link_aspect * square(wider - taller))


@kernel
def link_tracks(
    scene: Record, tracks: Records, detections: Records, embeddings: tuple[Floats, Floats], by_motion: bool
) -> None:
    """Give tracks that are about to get an id those of the lost tracks that they continue.

    One detection shows no velocity. So a track that is that young, and might continue a lost one, waits.
    """
    new, lost = _new_and_lost(scene, tracks)
    if len(new) == 0 or len(lost) == 0:
        return
    starts, near = _within_reach(scene, tracks, detections, new, lost, by_motion)
    costs = np.empty(len(near), np.float64)
    for place in range(len(new)):
        track, best, least = tracks[new[place]], -1, 0.0
        for pair in range(starts[place], starts[place + 1]):
            origin = lost[near[pair]]
            cost = _cost_of_pair(scene, tracks, detections, embeddings, origin, new[place], by_motion)
            if cost < least:
                best, least = origin, cost
            costs[pair] = min(cost, 1.0) if track.life.hits > 1 and tracks[origin].life.id != NO_ID else 1.0
        if best >= 0 and track.life.hits == 1:
            track.is_waiting = True
            if by_motion:
                _allow_leap(scene, tracks[best], track)
    prices = filled(max(len(new), len(lost)), 0.0)
    chosen = solve_sparse(Problem(starts, near, costs, prices[: len(new)], prices[: len(lost)]), np.inf)
    for place in range(len(new)):
        if chosen[place] >= 0:
            origin = lost[near[chosen[place]]]
            take_over(tracks[new[place]].life, tracks[origin].life)
            tracks[origin].reported = False
            if tracks[origin].has_embedding:  # its views go on too
                heir = tracks[new[place]]
                heir.previous, heir.time_in_sight = tracks[origin].previous, tracks[origin].time_in_sight
                heir.has_embedding = True


@kernel
def _new_and_lost(scene: Record, tracks: Records) -> tuple[Ints, Ints]:
    """Their rows. Single detections count too: an object too fast for the gate leaves a trail of them."""
    new, lost, n_new, n_lost = np.empty(len(tracks), np.int64), np.empty(len(tracks), np.int64), 0, 0
    for index in range(len(tracks)):
        track, life = tracks[index], tracks[index].life
        is_single = (life.hits == 1) & (track.peak_quality > 0.0)
        new[n_new] = lost[n_lost] = index
        if track.detection >= 0:
            came_later = life.first_seen > scene.clock.start
            n_new += (life.id == NO_ID) & came_later & (is_single | (life.existence > REPORTED_ABOVE))
        elif (life.event != REMOVED) & (life.misses > 0) & (track.is_overruled == 0):
            n_lost += (life.id != NO_ID) | (is_single & (life.misses == 1))
    return new[:n_new], lost[:n_lost]


@kernel
def _within_reach(
    scene: Record, tracks: Records, detections: Records, new: Ints, lost: Ints, by_motion: bool
) -> tuple[Ints, Ints]:
    windows, places = np.empty((len(new), 4), np.float64), np.empty((len(lost), 2), np.float64)
    for place in range(len(lost)):
        track = tracks[lost[place]]
        places[place, 0], places[place, 1] = (centre(track.x), centre(track.y)) if by_motion else (0.0, 0.0)
    for place in range(len(new)):
        track = tracks[new[place]]
        if detections[track.detection].has_embedding:
            store_box(windows, place, (-np.inf, -np.inf, np.inf, np.inf))
        else:
            first = _end_at(scene, track, track.life.first_seen)
            x, y = first.x, first.y
            reach = FARTHEST_LINK * math.sqrt(track_area(track)) if by_motion else -np.inf
            store_box(windows, place, (x - reach, y - reach, x + reach, y + reach))
    return overlapping_boxes(windows, places)


@in_place_kernel
def _cost_of_pair(
    scene: Record,
    tracks: Records,
    detections: Records,
    embeddings: tuple[Floats, Floats],
    origin: int,
    index: int,
    by_motion: bool,
) -> float:
    lost, track, model = tracks[origin], tracks[index], scene.model
    if lost.life.last_seen >= track.life.first_seen or not groups_agree(lost.group, track.group):
        return np.inf
    detection, cost, of_place = detections[track.detection], np.inf, np.inf
    has_appearance = (lost.has_embedding != 0) & (detection.has_embedding != 0)
    if by_motion:
        before, after = (
            _end_at(scene, lost, lost.life.last_seen),
            _end_at(scene, track, track.life.first_seen),
        )
        distance = square(after.x - before.x) + square(after.y - before.y)
        reach = square(scene.rules.max_distance * lost.life.misses) * max(track_area(lost), track_area(track))
        if 0.0 < reach < distance:
            return np.inf
        is_near = (lost.chance > 0.0) & (
            1.0 / MOST_GROWTH < track_area(lost) / track_area(track) < MOST_GROWTH
        )
        if is_near | has_appearance:
            of_place = link_cost(scene, before, after if track.life.hits > 1 else _at_best(before, after))
        # Among other objects, one of those is the likelier explanation.
        crowding = model.link_crowding * (lost.hidden + detection.crowding)
        if is_near:
            existence = lost.life.existence if lost.life.id != NO_ID else 1.0
            cost = of_place + crowding + model.link_against - math.log(existence)
        of_place += crowding
    if not has_appearance:
        return cost
    # One who was out of sight for long may have gone anywhere, though more likely not far.
    of_return = min(model.link_return + PLACE_SHARE * of_place, ANYWHERE)
    return float(
        min(cost + USUAL_ODDS, of_return) - _odds_of_return(scene, lost, track, detection, embeddings)
    )


@in_place_kernel
def _odds_of_return(
    scene: Record, lost: Record, track: Record, detection: Record, embeddings: tuple[Floats, Floats]
) -> float:
    """From appearance alone. A box that is covered or cut says less."""
    views, vectors = embeddings
    likeness = similarity(views, lost.previous, vectors, track.detection)
    if track.has_embedding:
        likeness = 0.5 * (likeness + similarity(views, lost.previous, views, track.previous))
    weight = visibility(track) * (0.5 if is_at_border(detection) else 1.0)
    return weight * appearance_odds(scene.similarities, likeness)


@in_place_kernel
def _end_at(scene: Record, track: Record, time: float) -> End:
    """The track, taken back along its velocity. So it has moved with the camera since."""
    x, y, since = track.x, track.y, scene.clock.time - time
    variance = 0.5 * (x.velocity_variance + y.velocity_variance)
    return End(
        time,
        centre(x) - since * x.velocity,
        centre(y) - since * y.velocity,
        length(x),
        length(y),
        x.velocity,
        y.velocity,
        variance,
    )


@in_place_kernel
def _at_best(before: End, after: End) -> End:
    """`after`, with the velocity that leads there straight from `before`."""
    gap = after.time - before.time
    x, y = (after.x - before.x) / gap, (after.y - before.y) / gap
    return End(after.time, after.x, after.y, after.width, after.height, x, y, before.velocity_variance)


@in_place_kernel
def _allow_leap(scene: Record, lost: Record, track: Record) -> None:
    """Let the new track's next step be as fast as it must have been to come from the lost one."""
    after = _at_best(_end_at(scene, lost, lost.life.last_seen), _end_at(scene, track, track.life.first_seen))
    squared = square(after.velocity_x) + square(after.velocity_y)
    for span, velocity in ((track.x, after.velocity_x), (track.y, after.velocity_y)):
        span.velocity += (
            (velocity - span.velocity) * squared / (squared + span.velocity_variance)
            if squared > 0.0
            else 0.0
        )
        span.velocity_variance += squared
