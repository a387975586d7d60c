"""Objects that suddenly move further than their track expects.

One frame cannot tell a leap from one object leaving and another arriving. So a new track near one that has
just been lost only claims its id. It gets the id if its own next step shows the speed that the leap needed.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.association.overlap import NOWHERE, store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID, REMOVED, take_over
from mot_assoc.tracking.boxes import square, track_area, track_box

SHORTEST_LEAP, LONGEST_LEAP = 0.4, 12.0  # box sizes
MOST_SIZE_CHANGE = 0.8  # of width and height together, as a share
MOST_MISFIT = 0.35  # of the leap's length
MOST_OVERLAP = 0.1  # with other objects, at either end. In a crowd, a leap is never the only explanation
NAMELESS = 0  # the claim to a track that had no id yet


@kernel
def claim_ids(scene: Record, tracks: Records, detections: Records, n_old: int) -> None:
    """Let each confident track after the first `n_old` claim the nearest one that has just been lost."""
    lost, n_lost = np.empty(n_old, np.int64), 0
    for index in range(n_old):
        track = tracks[index]
        lost[n_lost] = index
        is_credible = (
            (track.life.id != NO_ID)
            | (track.claim != NO_ID)
            | ((track.life.hits == 1) & (track.peak_quality > 0.0))
        )
        n_lost += (track.life.misses == 1) & is_credible & (track.hidden < MOST_OVERLAP)
    if n_lost == 0:
        return
    windows: Floats = np.empty((len(tracks) - n_old, 4), np.float64)
    boxes = np.empty((n_lost, 4), np.float64)
    for place in range(n_lost):
        store_box(boxes, place, track_box(tracks[lost[place]]))
    for place in range(len(windows)):
        track = tracks[n_old + place]
        x, y, reach = track.x.centre, track.y.centre, _reach(scene, track)
        detection = detections[track.detection]
        is_confident = (detection.evidence > 0.0) & (detection.crowding < MOST_OVERLAP)
        store_box(windows, place, (x - reach, y - reach, x + reach, y + reach) if is_confident else NOWHERE)
    starts, near = overlapping_boxes(windows, boxes)
    for place in range(len(windows)):
        track = tracks[n_old + place]
        best, least = -1, square(_reach(scene, track))
        for pair in range(starts[place], starts[place + 1]):
            origin = tracks[lost[near[pair]]]
            distance = square(origin.x.centre - track.x.centre) + square(origin.y.centre - track.y.centre)
            change = abs(origin.x.size / track.x.size - 1.0) + abs(origin.y.size / track.y.size - 1.0)
            if (distance < least) & (change < MOST_SIZE_CHANGE) & groups_agree(origin.group, track.group):
                best, least = lost[near[pair]], distance
        if best >= 0 and least > square(SHORTEST_LEAP) * track_area(track):
            _claim(track, tracks[best], max(scene.clock.dt, scene.rules.frame_period), least)


@in_place_kernel
def _reach(scene: Record, track: Record) -> float:
    return float((scene.rules.max_distance or LONGEST_LEAP) * math.sqrt(track_area(track)))


@in_place_kernel
def _claim(track: Record, origin: Record, dt: float, squared_length: float) -> None:
    track.claim = max(origin.life.id, origin.claim, NAMELESS)
    for extent, before in ((track.x, origin.x), (track.y, origin.y)):
        extent.leap, extent.velocity = extent.centre - before.centre, before.velocity
        extent.vv += squared_length / square(dt)


@in_place_kernel
def judge_leap(track: Record, detection: Record) -> None:
    """At its second detection: a change of velocity within the frame before must explain the leap."""
    x, y = detection.x - track.x.centre, detection.y - track.y.centre
    share = min(max((x * track.x.leap + y * track.y.leap) / (x * x + y * y + 1e-300), 0.0), 1.0)
    misfit = square(track.x.leap - share * x) + square(track.y.leap - share * y)
    if misfit > square(MOST_MISFIT) * (square(track.x.leap) + square(track.y.leap)):
        track.claim = NO_ID


@in_place_kernel
def redeem_claim(tracks: Records, track: Record) -> bool:
    """Give the track the id that it claims, if that is still lost."""
    claim, track.claim = track.claim, NO_ID
    for index in range(len(tracks) if claim > NAMELESS else 0):
        lost = tracks[index]
        if (lost.life.id == claim) & (lost.life.event != REMOVED) & (lost.life.misses > 1):
            take_over(track.life, lost.life)
            lost.reported = False
            return True
    return False
