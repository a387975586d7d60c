"""Indexing that also asks for a row needed soon. A crowd does not fit in the cache, and loops would wait."""

from mot_assoc.arrays import Ints, Record, Records
from mot_assoc.assignment.lanes import prefetch
from mot_assoc.kernel import in_place_kernel

ROWS_AHEAD, PAIRS_AHEAD = 16, 32


@in_place_kernel
def row_at(records: Records, index: int) -> Record:
    prefetch(records, index + ROWS_AHEAD)
    return records[index]


@in_place_kernel
def listed_at(records: Records, rows: Ints, place: int) -> Record:
    prefetch(records, rows[min(place + PAIRS_AHEAD, len(rows) - 1)])
    return records[rows[place]]


@in_place_kernel
def taken_by(tracks: Records, index: int, detections: Records) -> Record:
    """The detection that a track took."""
    prefetch(detections, tracks[min(index + ROWS_AHEAD // 2, len(tracks) - 1)].detection)
    return detections[tracks[index].detection]


@in_place_kernel
def taker_of(detections: Records, row: int, tracks: Records) -> Record:
    """The track that took a detection."""
    prefetch(tracks, detections[min(row + ROWS_AHEAD // 2, len(detections) - 1)].track)
    return tracks[detections[row].track]
