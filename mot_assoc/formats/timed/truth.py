"""Ground truth by time, and the comparison of results with it at their own times."""

from dataclasses import dataclass, replace

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.format import Tracks
from mot_assoc.formats.table import Table
from mot_assoc.formats.timed.rows import AXES, SIZES, TimedRows, timed_rows
from mot_assoc.formats.times import as_dates
from mot_assoc.fusion.geodetic import GEODETIC
from mot_assoc.metrics.accuracy import whitening_of
from mot_assoc.metrics.alignment import SLACK_SECONDS, align
from mot_assoc.metrics.comparison import Comparison, Side
from mot_assoc.metrics.events import Clip
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.protocols import BY_TIME, Protocol, apply_rules
from mot_assoc.motion.angles import wrapped


@dataclass(frozen=True)
class TimedTruth:
    rows: TimedRows
    measure: Measure
    class_name: str | None = None
    protocol: Protocol = BY_TIME

    @property
    def tracks(self) -> Tracks:
        """With a frame for each of the truth's own times."""
        rows = self.rows
        (ids, labels), frames = rows.identities, np.searchsorted(rows.scans, rows.times)
        return Tracks(frames, _positions(rows, rows)[0], ids, labels, rows.order)

    @property
    def clip(self) -> Clip:
        return Clip()

    def compare(self, table: Table) -> tuple[Comparison, int]:
        """What counts of both sides, and the number of scans."""
        true, found = self.rows, timed_rows(table)
        _check_clocks(true, found)
        (true_ids, true_labels), (ids, labels) = true.identities, found.identities
        true_shapes, shapes, whitening = _positions(true, found)
        aligned = align(true.times, true_ids, found.scans, found.times, ids)
        true_shapes = aligned.interpolated(true_shapes)
        if self.measure.metric == "iou_3d":
            true_boxes, boxes = _sizes_and_yaws(true, found)
            # A box turned half way round is the same box, so it takes the shorter turn.
            turns = wrapped(aligned.change(true_boxes[:, 3]), np.pi)
            yaws = true_boxes[aligned.before, 3] + aligned.share * turns
            true_shapes = np.column_stack([true_shapes, true_boxes[aligned.nearest, :3], yaws])
            shapes = np.hstack([shapes, boxes])

        frames = np.searchsorted(aligned.times, found.times)
        truth = Side(
            aligned.frames, true_ids[aligned.before], true_labels, true_shapes, np.arange(len(true_shapes))
        )
        results = Side(frames, ids, labels, shapes, np.arange(len(found)), whitening=whitening)
        if names := _shared(("vx", "vy", "vz"), true, found):
            truth = replace(truth, velocities=aligned.interpolated(true.numbers(*names, optional=True)))
            results = replace(results, velocities=found.numbers(*names, optional=True))

        dates = true.has_dates or found.has_dates
        times = np.array(as_dates(aligned.times)) if dates else aligned.times.round(6)
        comparison, is_known = replace(self.measure.compare(truth, results), times=times), aligned.is_known
        if self.class_name is not None:
            is_of_class = true.classes()[aligned.nearest] == self.class_name
            comparison = comparison.only(is_of_class, found.classes() == self.class_name)
            is_known = is_known[is_of_class]
        return apply_rules(comparison, is_known, ~is_known), len(times)


def _shared(names: tuple[str, ...], true: TimedRows, found: TimedRows) -> tuple[str, ...]:
    """All three, the first two, or none."""
    return next((each for each in (names, names[:2]) if true.has(*each) and found.has(*each)), ())


def _positions(true: TimedRows, found: TimedRows) -> tuple[Floats, Floats, Floats | None]:
    """Of both sides on the axes that they share, and the whitening of the results' errors."""
    if names := _shared(AXES, true, found):
        true_places, places, axes = true.numbers(*names), found.numbers(*names), np.eye(len(names))
    elif names := _shared(GEODETIC, true, found):
        from mot_assoc.formats.timed import earth  # it loads all of fusion

        true_places, places = (earth.geodetic_places(side, len(names) == 3) for side in (true, found))
        origin = (true_places if len(true) else places)[0]
        axes = earth.local_axes(places, origin)[:, : len(names)]
        true_places, places = earth.in_metres(true_places, origin), earth.in_metres(places, origin)
    else:
        kind = "x and y" if true.has(*AXES[:2]) else "latitude and longitude"
        raise InputError(f"the truth has {kind}, but {found.table.name} has not")
    if not found.has(*(f"{axis}_std" for axis in AXES[: len(names)])):
        return true_places, places, None
    return true_places, places, whitening_of(found.covariances(AXES[: len(names)])) @ axes


def _sizes_and_yaws(true: TimedRows, found: TimedRows) -> tuple[Floats, Floats]:
    """A track that no sensor has given a size has none, and so matches nothing."""
    for side in (true, found):
        if not side.has(*SIZES, "yaw", "z" if _shared(AXES, true, found) else "altitude"):
            raise InputError(
                f"for iou_3d, {side.table.name} needs z (or altitude), length, width, height and yaw"
            )
    true_boxes = true.numbers(*SIZES, "yaw")
    for name, sizes in zip(SIZES, true_boxes.T, strict=False):
        true.require(sizes > 0, name, "must be positive")
    return true_boxes, np.nan_to_num(found.numbers(*SIZES, "yaw", optional=True))


def _check_clocks(true: TimedRows, found: TimedRows) -> None:
    if len(true) == 0 or len(found) == 0:
        return
    if max(true.scans[0], found.scans[0]) > min(true.scans[-1], found.scans[-1]) + SLACK_SECONDS:
        ours, theirs = (
            " to ".join(map(str, as_dates(ends) if side.has_dates else ends))
            for side in (true, found)
            for ends in [side.scans[[0, -1]]]
        )
        raise InputError(
            f"{found.table.name} has the times {theirs}, but the truth {ours}. Put both on one clock"
        )
