"""The recent scans in time order, so that a late one can be put in its place.

A late scan rewinds to the state before it, and all later scans run again. The estimates are then those of
in-order arrival. Ids are not: a track may now start or be confirmed at another moment, so the ids already
reported are handed to the tracks that took the same measurements.
"""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.errors import InputError
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.own_parts import advance
from mot_assoc.fusion.records import Scan, State
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.table import joined_tracks, take_tracks
from mot_assoc.lifecycle.life import BORN, LOST, NO_EVENT, NO_ID, RECOVERED, REMOVED, TIME_TOLERANCE

MOST_SCANS = 2000  # in the history
MOST_AT_ONCE = 20_000
GLITCH, LONGEST_PAUSE, LONGEST_PAUSE_SECONDS = 100.0, 1e5, 1e4  # the first two in usual steps


@dataclass
class Timeline:
    """`states[k]` is the state before `scans[k]`, and the last state is the present."""

    states: list[State]
    scans: list[Scan] = field(default_factory=list)
    usual_step: float = 0.0  # the longest of the recent steps in time
    earlier_step: float = 0.0  # that, before the latest scan
    n_at_once: int = 0  # scans with the latest timestamp
    refused_time: float = math.nan
    history: History | None = None  # takes the scans that no late one can change any more

    def is_too_late(self, rig: Rig, time: float) -> bool:
        oldest = self.states[-1].time - rig.settings.max_delay_seconds - TIME_TOLERANCE
        return time < max(oldest, self.states[0].time)

    def check_time(self, rig: Rig, scan: Scan) -> bool:
        """Raise if the clock has stuck or leapt. Returns whether the latest scan was a glitch, now undone."""
        if not self.scans:
            return False
        latest, before, usual = self.states[-1].time, self.states[-2].time, self.usual_step
        if scan.time == latest and self.n_at_once >= MOST_AT_ONCE:
            raise InputError(
                f"the clock is stuck: {MOST_AT_ONCE:,} scans in a row have the timestamp {latest}"
            )
        is_repeated = (
            abs(scan.time - self.refused_time) < LONGEST_PAUSE_SECONDS and scan.time != self.refused_time
        )
        if (
            scan.time - latest > max(LONGEST_PAUSE * usual, LONGEST_PAUSE_SECONDS)
            and usual
            and not is_repeated
        ):
            self.refused_time = scan.time
            raise InputError(
                f"timestamp {scan.time} leaps far ahead of {latest}. It is taken for a glitch, unless "
                "the next scan follows it"
            )
        # A shorter leap shows as one only when the clock comes back.
        is_back = scan.time >= before - rig.settings.max_delay_seconds and self.is_too_late(rig, scan.time)
        leap = latest - scan.time
        if is_back and leap > (GLITCH * self.earlier_step if self.earlier_step else LONGEST_PAUSE_SECONDS):
            self.states[-2:] = [self.states[-2]._replace(last_id=self.states[-1].last_id)]
            del self.scans[-1]
            self.usual_step = self.earlier_step
            return True
        return False

    def add(self, rig: Rig, scan: Scan) -> State:
        """The present, with `taken` and `detection` referring to this scan. An error changes nothing."""
        place = bisect_right(self.scans, scan.time, key=lambda each: each.time)
        states = [self.states[place]]
        for each in (scan, *self.scans[place:]):
            states.append(advance(rig, states[-1], each))
        present = states[-1]
        if place < len(self.scans):
            last_id = _keep_reported_ids(self.states[place:], states, self.states[-1].last_id)
            states[-1] = present._replace(last_id=last_id)
            present = _as_seen_from(states[1], present, self.states[-1])

        if self.scans and (step_taken := scan.time - self.states[-1].time) >= 0:
            self.n_at_once = 0 if step_taken else self.n_at_once + 1
            self.earlier_step, self.usual_step = self.usual_step, max(step_taken, 0.9 * self.usual_step)
        self.refused_time = math.nan
        self.scans.insert(place, scan)
        self.states[place:] = states
        while len(self.scans) > MOST_SCANS or self.is_too_late(rig, self.scans[0].time):
            if self.history:
                self.history.add(rig, self.scans[0], *self.states[:2])
            del self.scans[0], self.states[0]
        return present


def _keep_reported_ids(old: list[State], new: list[State], last_id: int) -> int:
    """Renumber the new states in place. Both lists start with the same state; `new[1]` is the late scan's."""
    start = old[0].tracks.records
    settled = set(start["serial"][_claimed_ids(start) != NO_ID].tolist())
    reported = _ids_by_serial(old[1:], settled)
    if not reported and not _ids_by_serial(new[1:], settled):
        return last_id

    shared = Counter({(serial, serial): 1 for serial in start["serial"].tolist() if serial in reported})
    for before, after in zip(old[1:], new[2:], strict=True):
        both = (before.taken >= 0) & (after.taken >= 0)
        serials = (state.tracks.records["serial"][state.taken[both]].tolist() for state in (before, after))
        shared.update(
            pair for pair in zip(*serials, strict=True) if pair[0] in reported and pair[1] not in settled
        )
    ids: dict[int, int] = {}
    for (was, now), _ in shared.most_common():
        if was in reported and now not in ids:
            ids[now] = reported.pop(was)
    for serial in _ids_by_serial(new[1:], settled):
        if serial not in ids:
            ids[serial] = last_id = last_id + 1

    for state in new[1:]:
        tracks = state.tracks.records
        rows = np.flatnonzero(np.isin(tracks["serial"], list(ids)))
        tracks["promised"][rows] = [ids[serial] for serial in tracks["serial"][rows].tolist()]
        confirmed = rows[tracks["life"]["id"][rows] != NO_ID]
        tracks["life"]["id"][confirmed] = tracks["promised"][confirmed]
    return last_id


def _claimed_ids(tracks: Records) -> Records:
    return np.asarray(np.maximum(tracks["life"]["id"], tracks["promised"]))


def _ids_by_serial(states: list[State], settled: set[int]) -> dict[int, int]:
    ids: dict[int, int] = {}
    for state in states:
        claimed = _claimed_ids(state.tracks.records)
        ids.update(
            zip(
                state.tracks.records["serial"][claimed != NO_ID].tolist(),
                claimed[claimed != NO_ID].tolist(),
                strict=True,
            )
        )
    return {serial: track_id for serial, track_id in ids.items() if serial not in settled}


def _as_seen_from(late: State, present: State, former: State) -> State:
    """The present for the caller: detections refer to the late scan, and events to the former present."""
    living = np.flatnonzero(present.tracks.records["life"]["event"] != REMOVED)
    table = take_tracks(present.tracks, living)
    tracks, before = table.records, former.tracks.records["life"]
    known = np.flatnonzero((before["id"] != NO_ID) & (before["event"] != REMOVED))
    was_missed = dict(zip(before["id"][known].tolist(), (before["misses"][known] > 0).tolist(), strict=True))
    changes = {(False, True): LOST, (True, False): RECOVERED}
    tracks["life"]["event"] = [
        changes.get((was_missed[track_id], misses > 0), NO_EVENT) if track_id in was_missed else BORN
        for track_id, misses in zip(
            tracks["life"]["id"].tolist(), tracks["life"]["misses"].tolist(), strict=True
        )
    ]

    row_of = {serial: row for row, serial in enumerate(tracks["serial"].tolist())}
    serials = late.tracks.records["serial"].tolist()
    taken = np.array(
        [row_of.get(serials[row], -1) if row >= 0 else -1 for row in late.taken.tolist()], np.int64
    )
    tracks["detection"] = -1
    tracks["detection"][taken[taken >= 0]] = np.flatnonzero(taken >= 0)

    gone = known[~np.isin(before["id"][known], tracks["life"]["id"])]
    removed = take_tracks(former.tracks, gone)
    removed.records["life"]["event"], removed.records["reported"] = REMOVED, False
    return present._replace(tracks=joined_tracks(table, removed), taken=taken)
