"""The real TrackEval, on folders or arrays, with its results in the shape of `Scores.as_dict()`."""

import contextlib
import io
import shutil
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


def score_kitti(labels: Path, results: Path, object_class: str) -> Figures:
    """Score `results/<sequence>.txt` by KITTI's rules. A drive ends at the last frame of either side."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(labels, Path(scratch, "label_02"), copy_function=shutil.copyfile)
        drives = []
        for file in sorted(labels.glob("*.txt")):
            lines = (file.read_text() + (results / file.name).read_text()).splitlines()
            drives.append(f"{file.stem} empty 0 {1 + max(int(line.split()[0]) for line in lines)}\n")
        Path(scratch, "evaluate_tracking.seqmap.training").write_text("".join(drives))
        options = _options(Path(scratch), results) | {"CLASSES_TO_EVAL": [object_class]}
        return _evaluate(trackeval.datasets.Kitti2DBox(options), "KITTI", object_class)


def score_mots(truth: Path, results: Path) -> Figures:
    """Score masks in `results/<sequence>.txt` against a split folder whose sequences have a `seqinfo.ini`."""
    names = sorted(file.parents[1].name for file in truth.glob("*/gt/gt.txt"))
    options = _options(truth, results) | {"SKIP_SPLIT_FOL": True, "SEQ_INFO": dict.fromkeys(names)}
    return _evaluate(trackeval.datasets.MOTSChallenge(options), "MOTS", "pedestrian")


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
    options = {"SKIP_SPLIT_FOL": True, "BENCHMARK": protocol, "SEQ_INFO": dict(lengths)}
    dataset = trackeval.datasets.MotChallenge2DBox(_options(truth, results) | options)
    return _evaluate(dataset, protocol, "pedestrian")


def _options(truth: Path, results: Path) -> dict[str, Any]:
    return {
        "PRINT_CONFIG": False,
        "GT_FOLDER": str(truth),
        "TRACKERS_FOLDER": str(results.parent),
        "TRACKERS_TO_EVAL": [results.name],
        "TRACKER_SUB_FOLDER": "",
    }


def _evaluate(dataset: Any, protocol: str, object_class: str) -> Figures:
    quiet = {"PRINT_CONFIG": False}
    outputs = ("PRINT_RESULTS", "TIME_PROGRESS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES")
    evaluator = trackeval.Evaluator({**quiet, **dict.fromkeys(outputs, False), "LOG_ON_ERROR": None})
    metrics = [getattr(trackeval.metrics, name)(dict(quiet)) for name in ("HOTA", "CLEAR", "Identity")]
    with contextlib.redirect_stdout(io.StringIO()):
        found = evaluator.evaluate([dataset], metrics)[0][dataset.get_name()][dataset.tracker_list[0]]
    sequences = {name: _flatten(classes[object_class]) for name, classes in found.items()}
    return {"protocol": protocol, "combined": sequences.pop("COMBINED_SEQ"), "sequences": sequences}


def _flatten(metrics: Mapping[str, Figures]) -> Figures:
    flat: Figures = {}
    for fields in metrics.values():
        for name, value in fields.items():
            flat[name] = float(np.mean(value))
            if np.ndim(value):
                flat[f"{name}_curve"] = value.tolist()
    return flat
