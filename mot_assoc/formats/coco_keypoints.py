"""The keypoints of COCO's annotations: x, y and a flag or score for each, all 0 for one that is missing."""

from dataclasses import replace
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.formats.rows import LEFT, SCORE, Rows
from mot_assoc.formats.shapes import box_around, flat_keypoints


def rows_of_shape(rows: Rows, shape: str | None) -> Rows:
    """Until they are asked for, keypoints are one of the other columns."""
    if rows.others is None or "keypoints" not in rows.others:
        return rows
    cells = [each if isinstance(each, list) else [] for each in rows.others["keypoints"]]
    lengths = np.array([len(each) for each in cells], np.int64)
    is_wanted = shape == "keypoints" or (shape is None and lengths.all()) or not rows.has_own_boxes
    if not is_wanted or not lengths.any():
        return rows
    longest = int(lengths.max())
    for row in np.flatnonzero((lengths % 3 > 0) | ((lengths > 0) & (lengths < longest)))[:1]:
        raise rows.error(row, "keypoints must be x, y and a flag for each, and as many in every annotation")
    values = np.array([each or [0] * longest for each in cells], float).reshape(len(cells), -1, 3)
    if "keypoint_scores" in rows.others:
        values[..., 2] = [
            each if isinstance(each, list) else [0] * (longest // 3)
            for each in rows.others["keypoint_scores"]
        ]
    flat = flat_keypoints(values if values[..., 2].any() else values[..., :2])
    if rows.has_scores:  # COCO does not read the flags of results: one that has a place counts
        is_unsure = np.repeat((values[..., 2] == 0) & values[..., :2].any(axis=2), 3, axis=1)
        flat = np.where(
            is_unsure & np.isnan(flat[:, 0::3]).repeat(3, axis=1), values.reshape(flat.shape), flat
        )
    columns = rows.columns.copy()
    if not rows.has_own_boxes:
        columns[LEFT:SCORE] = box_around("keypoints", flat)
    others = rows.others.drop(columns=["keypoints", "num_keypoints", "keypoint_scores"], errors="ignore")
    return replace(rows, columns=columns, others=others).with_keypoints(flat)


def names_in(categories: list[Any]) -> tuple[str, ...]:
    return next((tuple(map(str, each["keypoints"])) for each in categories if each.get("keypoints")), ())


def entries(flat: Floats) -> list[dict[str, Any]]:
    """The flag is 2 for a keypoint that was seen, as COCO's readers require. Scores get their own list."""
    values = np.nan_to_num(flat).reshape(len(flat), flat.shape[1] // 3, 3).astype(object)
    scores, is_seen = values[..., 2].tolist(), np.isfinite(flat[:, 0::3])
    values[..., 2] = 2 * is_seen
    return [
        {"keypoints": own.ravel().tolist(), "num_keypoints": count, "keypoint_scores": own_scores}
        for own, count, own_scores in zip(values, is_seen.sum(axis=1).tolist(), scores, strict=True)
    ]
