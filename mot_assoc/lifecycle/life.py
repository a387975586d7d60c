"""Birth, confirmation, loss and removal of tracks, and their ids."""

import numpy as np

from mot_assoc.arrays import Record
from mot_assoc.compiling.kernel import in_place_kernel

NO_ID = -1
NO_EVENT, BORN, LOST, RECOVERED, REMOVED = range(5)
TIME_TOLERANCE = 1e-5  # seconds; epoch-sized timestamps round to a few tenths of a microsecond

LIFE = np.dtype(
    [
        ("id", "i8"),
        ("existence", "f8"),
        ("first_seen", "f8"),
        ("last_seen", "f8"),
        ("hits", "i8"),
        ("misses", "i8"),  # in a row
        ("event", "i8"),  # what the latest step did to it
    ]
)


@in_place_kernel
def begin_life(life: Record, time: float, existence: float) -> None:
    life.id, life.existence, life.event = NO_ID, existence, NO_EVENT
    life.first_seen, life.last_seen, life.hits, life.misses = time, time, 1, 0


@in_place_kernel
def record_hit(life: Record, time: float) -> None:
    if life.id != NO_ID and life.misses > 0:
        life.event = RECOVERED
    life.last_seen, life.hits, life.misses = time, life.hits + 1, 0


@in_place_kernel
def record_miss(life: Record) -> None:
    if life.id != NO_ID and life.misses == 0:
        life.event = LOST
    life.misses += 1


@in_place_kernel
def confirm(life: Record, last_id: int) -> int:
    """Give the track the next id, and return it."""
    life.id, life.event = last_id + 1, BORN
    return last_id + 1


@in_place_kernel
def take_over(life: Record, lost: Record) -> None:
    """Continue a lost track under its id. The old record goes without an event, because its id lives on."""
    life.id, life.first_seen, life.event = lost.id, lost.first_seen, RECOVERED
    lost.id, lost.event = NO_ID, REMOVED


@in_place_kernel
def unseen_longer_than(life: Record, time: float, seconds: float) -> bool:
    return bool(time - life.last_seen > seconds + TIME_TOLERANCE)
