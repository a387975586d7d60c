"""An edge of a detection may be cut: by the image's border, by a nearer object, or by something unseen.

The true edge then lies further out, and the detection gives only a bound for it. The gate, the cost and the
update all ask `compare_span` which edge that is.
"""

from typing import NamedTuple

from mot_assoc.arrays import Record
from mot_assoc.association.overlap import Box
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.rates import estimate, tally
from mot_assoc.motion.span import ROUNDING
from mot_assoc.tracking.model import MOST_COUNT
from mot_assoc.tracking.records import BORDER, NOTHING_SEEN, OTHER_BOX

NEITHER, LOW, HIGH = range(3)  # which edge of a span is cut
CUT_TOLERANCE = 0.08  # of a box: an edge this near the border, or where another box begins, may be cut there
SPANNED = 0.8  # of a side: a box that covers less of it cannot cut there
CUT_SEEN = 1.0  # against a cut whose cause can be seen, in squared standard deviations
CUTTING = 0.75  # the share of abutting edges from which a detector is taken to cut boxes


class Precision(NamedTuple):
    """Inverse variances: of each edge, and of what the low one, times `slope`, leaves of the high one."""

    low: float
    high: float
    slope: float
    rest: float


@in_place_kernel
def mark_border(image: Record, detection: Record) -> None:
    """Where the image's size is unknown, its border shows as an edge exactly at the furthest place so far."""
    for seen, limits in ((detection.x, image.x), (detection.y, image.y)):
        tolerance = (CUT_TOLERANCE if image.is_given else ROUNDING) * (seen.high - seen.low)
        is_low, is_high = abs(seen.low - limits.low) < tolerance, abs(seen.high - limits.high) < tolerance
        if is_low and not is_high:
            seen.at_low = BORDER
        if is_high and not is_low:
            seen.at_high = BORDER


@in_place_kernel
def mark_other_box(abutting: Record, detection: Record, other: Record) -> None:
    """Mark an edge of `detection` that lies along one of `other`, if this detector cuts boxes there.

    Some detectors box only what is visible, and others the whole object. With the first kind, boxes end
    along each other far more often than they overlap a little. `abutting` is the share that do the former.
    """
    for seen, cover, across, cover_across in (
        (detection.x, other.x, detection.y, other.y),
        (detection.y, other.y, detection.x, other.x),
    ):
        covered = min(across.high, cover_across.high) - max(across.low, cover_across.low)
        overlap, size = min(cover.high - seen.low, seen.high - cover.low), seen.high - seen.low
        is_near = abs(overlap - CUT_TOLERANCE * size) < 2.0 * CUT_TOLERANCE * size
        if is_near & (covered > SPANNED * (across.high - across.low)) & (other.quality > 0.0):
            is_along = overlap < CUT_TOLERANCE * size
            tally(abutting, is_along, 1.0, MOST_COUNT)
            if is_along & (estimate(abutting, SPANNED, 2.0) > CUTTING):
                if cover.high - seen.low < seen.high - cover.low:
                    seen.at_low = OTHER_BOX
                else:
                    seen.at_high = OTHER_BOX


@in_place_kernel
def precision_of(span: Record, noise: tuple[float, float]) -> Precision:
    """For the innovations of a span's edges, where `noise` holds the variances of a detection's."""
    of_low, of_high, between = span.low.variance + noise[0], span.high.variance + noise[1], span.between_edges
    low = 1.0 / of_low
    return Precision(
        low, 1.0 / of_high, between * low, 1.0 / max(of_high - between * between * low, ROUNDING * of_high)
    )


@in_place_kernel
def compare_span(
    model: Record, span: Record, seen: Record, edges: tuple[float, float], precision: Precision
) -> tuple[float, int]:
    """The squared Mahalanobis distance of a detection's two edges, and which of them is taken to be cut.

    A cut edge has the cost of the cut in place of its innovation. It stays cut while the cause is there.
    """
    low, high = edges[0] - span.low.place, edges[1] - span.high.place
    by_low, by_high = low * low * precision.low, high * high * precision.high
    # d^2 = v' inverse(S) v, as that of the low edge plus that of the high edge, given the low one
    rest = high - precision.slope * low
    whole = by_low + rest * rest * precision.rest
    if span.low.is_cut & (seen.at_low != NOTHING_SEEN):
        return by_high, LOW
    if span.high.is_cut & (seen.at_high != NOTHING_SEEN):
        return by_low, HIGH
    low_cut = by_high + _cost_of_cut(model, seen.at_low, high < low)
    high_cut = by_low + _cost_of_cut(model, seen.at_high, high < low)
    least = min(whole, low_cut, high_cut)
    return least, NEITHER if whole == least else LOW if low_cut == least else HIGH


@in_place_kernel
def _cost_of_cut(model: Record, cause: int, is_shorter: bool) -> float:
    """Only at the border can a cut box be longer than its track, which has then not yet seen all of it."""
    if cause == BORDER:
        return CUT_SEEN
    return float(CUT_SEEN if cause == OTHER_BOX else model.cut_unseen) if is_shorter else 1e300


@in_place_kernel
def visible_box(track: Record, detection: Record, cut_x: int, cut_y: int) -> Box:
    """The track's box, ending where the detection does at each cut whose cause can be seen."""
    left, right = _visible_edges(track.x, detection.x, cut_x)
    top, bottom = _visible_edges(track.y, detection.y, cut_y)
    return left, top, right, bottom


@in_place_kernel
def _visible_edges(span: Record, seen: Record, cut: int) -> tuple[float, float]:
    return (
        seen.low if (cut == LOW) & (seen.at_low != NOTHING_SEEN) else span.low.place,
        seen.high if (cut == HIGH) & (seen.at_high != NOTHING_SEEN) else span.high.place,
    )
