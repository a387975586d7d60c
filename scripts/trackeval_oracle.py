"""The real TrackEval, on folders or arrays, with its results in the shape of `Scores.as_dict()`."""

import contextlib
import io
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import trackeval

Figures = dict[str, Any]


def score_folders(truth: Path, results: Path, protocol: str = "MOT17", sequences: str = "*") -> Figures:
    """Score `results/<sequence>.txt` against a split folder whose sequences have a `seqinfo.ini`."""
    names = sorted(file.parents[1].name for file in Path(truth).glob(f"{sequences}/gt/gt.txt"))
    return _run(Path(truth), Path(results), protocol, dict.fromkeys(names))


def score_arrays(truth: Mapping[str, Any], results: Mapping[str, Any], protocol: str = "MOT17") -> Figures:
    """Score arrays by sequence name. A sequence ends at the last frame of either side."""
    lengths = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name in truth:
            sides = {f"truth/{name}/gt/gt.txt": truth[name], f"results/{name}.txt": results[name]}
            for place, rows in sides.items():
                (root / place).parent.mkdir(parents=True, exist_ok=True)
                np.savetxt(root / place, rows, fmt="%.17g", delimiter=",")
            lengths[name] = max((int(row[0]) for rows in sides.values() for row in rows), default=0)
        return _run(root / "truth", root / "results", protocol, lengths)


def differences(ours: Figures, theirs: Figures, tolerance: float = 1e-9) -> list[str]:
    """TrackEval's fields that ours lack, or miss by more than `tolerance`."""
    tables = {"combined": (ours["combined"], theirs["combined"])}
    tables |= {name: (ours["sequences"][name], fields) for name, fields in theirs["sequences"].items()}
    return [
        f"{name} {field}: {mine.get(field)} against {value}"
        for name, (mine, reference) in tables.items()
        for field, value in reference.items()
        if field not in mine
        # MOTP_sum is no ratio: its rounding error grows with its size.
        or not np.allclose(mine[field], value, rtol=1e-12 * (field == "MOTP_sum"), atol=tolerance)
    ]


def _run(truth: Path, results: Path, protocol: str, lengths: Mapping[str, int | None]) -> Figures:
    quiet = {"PRINT_CONFIG": False}
    outputs = ("PRINT_RESULTS", "TIME_PROGRESS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES")
    evaluator = trackeval.Evaluator({**quiet, **dict.fromkeys(outputs, False), "LOG_ON_ERROR": None})
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            **quiet,
            "GT_FOLDER": str(truth),
            "TRACKERS_FOLDER": str(results.parent),
            "TRACKERS_TO_EVAL": [results.name],
            "TRACKER_SUB_FOLDER": "",
            "SKIP_SPLIT_FOL": True,
            "BENCHMARK": protocol,
            "SEQ_INFO": dict(lengths),
        }
    )
    metrics = [getattr(trackeval.metrics, name)(dict(quiet)) for name in ("HOTA", "CLEAR", "Identity")]
    with contextlib.redirect_stdout(io.StringIO()):
        found = evaluator.evaluate([dataset], metrics)[0][dataset.get_name()][results.name]
    sequences = {name: _flatten(classes["pedestrian"]) for name, classes in found.items()}
    return {"protocol": protocol, "combined": sequences.pop("COMBINED_SEQ"), "sequences": sequences}


def _flatten(metrics: Mapping[str, Figures]) -> Figures:
    flat: Figures = {}
    for fields in metrics.values():
        for name, value in fields.items():
            flat[name] = float(np.mean(value))
            if np.ndim(value):
                flat[f"{name}_curve"] = value.tolist()
    return flat
