"""One self-contained HTML page: the scores, and where each tracker went wrong."""

import base64
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.files import PathLike, atomic_path
from mot_assoc.metrics.events import Account
from mot_assoc.metrics.scores import Scores

_HERE = Path(__file__).parent
_GRID = 65535  # boxes are stored as 16-bit steps across the scene
_SHOWN = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "CLR_FP", "CLR_FN", "IDSW", "Frag", "HOTA_curve")


def write_report(path: PathLike, trackers: Mapping[str, Scores]) -> None:
    """`trackers` holds, by name, what `evaluate(..., events=True)` returned."""
    data = [
        {
            "name": name,
            "rules": scores.rules,
            "combined": {field: scores.combined[field] for field in _SHOWN},
            "sequences": [
                {"name": sequence, "fields": {field: fields[field] for field in _SHOWN}}
                | _packed(scores.account(sequence))
                for sequence, fields in scores.sequences.items()
            ],
        }
        for tracker, whole in trackers.items()
        for name, scores in [(f"{tracker}, class {each}", part) for each, part in whole.classes.items()]
        or [(tracker, whole)]
    ]
    # With no "<" left, no name can end the element. The script only ever sets names as text.
    inert = json.dumps(data).replace("<", "\\u003c")
    page = (_HERE / "report.html").read_text("utf-8")
    page = page.replace("/*SCRIPT*/", (_HERE / "report.js").read_text("utf-8")).replace("/*DATA*/", inert)
    with atomic_path(path) as scratch:
        scratch.write_text(page, "utf-8")


def _packed(account: Account) -> dict[str, Any]:
    """Columns of numbers, compressed, which the page unpacks only for the sequence on show."""
    truth, results, matches = account.truth, account.results, account.matches
    frames = np.union1d(truth.frames, results.frames)
    boxes = np.vstack([_rectangles(truth.boxes), _rectangles(results.boxes)])
    low, high = (boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)) if len(boxes) else np.eye(2)
    span = np.maximum(high - low, 1e-9)
    steps = np.rint((boxes - np.tile(low, 2)) / np.tile(span, 2) * _GRID).clip(0, _GRID)
    columns = (
        np.searchsorted(frames, np.concatenate([truth.frames, results.frames])).astype("<i4"),
        np.concatenate([truth.ids, results.ids]).astype("<i4"),
        np.where(matches.result >= 0, np.append(results.ids, -1)[matches.result], -1).astype("<i4"),
        steps.T.astype("<u2"),
        np.concatenate([matches.switched, account.result_matched]).astype("u1"),
    )
    return {
        "frames": [str(frame) for frame in frames.tolist()],
        "truthLabels": [str(label) for label in truth.labels.tolist()],
        "resultLabels": [str(label) for label in results.labels.tolist()],
        "truthCount": len(truth.ids),
        "count": len(boxes),
        "aspect": float(span[0] / span[1]),
        "data": base64.b64encode(zlib.compress(b"".join(each.tobytes() for each in columns), 1)).decode(),
    }


def _rectangles(shapes: Floats) -> Floats:
    """Image boxes as they are. Points and 3D boxes are seen from above, with y upwards."""
    if len(shapes) == 0 or shapes.shape[1] == 4:
        return shapes.reshape(-1, 4)
    centres, half = shapes[:, :2] * (1, -1), np.zeros((len(shapes), 2))
    if shapes.shape[1] == 7:
        cosine, sine = np.abs(np.cos(shapes[:, 6:])), np.abs(np.sin(shapes[:, 6:]))
        half = (shapes[:, 3:5] * cosine + shapes[:, 4:2:-1] * sine) / 2
    return np.hstack([centres - half, centres + half])
