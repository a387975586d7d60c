"""Score results against ground truth. `load_truth`, `score` and `combine` are the steps of `evaluate`."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mot_assoc.errors import InputError, choose
from mot_assoc.formats import kitti, mot
from mot_assoc.formats.sequences import find_tables, find_truth, is_single_file
from mot_assoc.formats.table import Table, open_table
from mot_assoc.metrics.events import Account
from mot_assoc.metrics.kitti import KITTI_CLASSES
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.scores import Scores, SequenceScore, combine, combine_classes, tally_all
from mot_assoc.pipeline.truth import RULES, UNNAMED, Truth, label, load_truth, open_truth
from mot_assoc.pipeline.workers import Progress, Workers, describe_failures

__all__ = [
    "PartlyScoredError",
    "Scores",
    "SequenceScore",
    "Truth",
    "combine",
    "evaluate",
    "load_truth",
    "score",
]

MAX_CLASSES = 2000


class PartlyScoredError(InputError):
    """Some sequences could not be scored. `scores` has the others."""

    scores: Scores


def evaluate(
    truth: Any,
    results: Any,
    *,
    protocol: str = "auto",
    sequences: str | None = "*",
    classes: str | int | Iterable[str | int] | None = None,
    metric: str = "iou",
    threshold: float | None = None,
    events: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Scores:
    """HOTA, CLEAR and Identity, for each sequence and combined.

    Args:
        truth, results: Each a path (file, folder or zip), an array or DataFrame with the columns of the
            MOTChallenge files, or a dict of files or arrays by sequence name.
        protocol: The ground-truth rules.
        sequences: A glob that picks sequences by name.
        classes: "all", or the classes to score one by one, from column 8 of both sides or KITTI's types.
        metric: "iou"; "euclidean" for rows of `frame, id, x, y[, z]`; or "iou_3d" for rows of
            `frame, id, x, y, z, length, width, height, yaw`.
        threshold: The least IoU of a match for CLEAR and Identity (0.5), or its largest distance.
        events: Keep what `Scores.events()` and the report need.
        scheduler: The address of a Dask scheduler to run on.
        progress: Called with `(done, total)`.
    """
    choose("protocol", protocol, RULES)
    measure = Measure.checked(metric, threshold)
    truths = _selected(_truths_by_name(truth), sequences or "*")
    outputs = _results_by_name(results, list(truths))
    class_names = _class_names(classes, truths, outputs)

    def score_one(name: str) -> list[SequenceScore]:
        opened, table = open_truth(truths[name], name), open_table(outputs[name], label("results", name))
        return [
            workers.compute(score, load_truth(opened, protocol, name, each, measure), table, name, events)
            for each in class_names
        ]

    with Workers(scheduler) as workers:
        scored, failures = workers.run_each(score_one, list(truths), progress)
    if not scored:
        raise InputError(describe_failures(failures))
    by_class = {
        each: {name: row[place] for name, row in scored.items()} for place, each in enumerate(class_names)
    }
    scores = combine_classes(by_class)
    if (
        classes is not None
        and not any(fields["GT_Dets"] for fields in scores.sequences.values())
        and scores.protocol != "KITTI"
    ):
        raise InputError(f"the truth has no object of class {', '.join(map(str, class_names))}")
    if failures:
        error = PartlyScoredError(describe_failures(failures))
        error.scores = scores
        raise error
    return scores


def score(truth: Truth, results: Any, name: str = UNNAMED, events: bool = False) -> SequenceScore:
    """Score one file, or one array, whose rows are of the same kind as the truth's."""
    comparison, n_frames = truth.compare(open_table(results, label("results", name)))
    least = truth.measure.least_similarity
    account = Account(comparison, least) if events else None
    return SequenceScore(tally_all(comparison, n_frames, least), truth.protocol, truth.measure, account)


def _class_names(classes: Any, truths: dict[str, Any], outputs: Mapping[str, Any]) -> list[str | None]:
    """[None] where the protocol alone says what counts."""
    if classes is None:
        return [None]
    chosen = (
        classes.split(",")
        if isinstance(classes, str)
        else classes
        if isinstance(classes, Iterable)
        else [classes]
    )
    names = list(dict.fromkeys(mot.class_name(each) for each in chosen))
    if names == ["all"]:
        tables = [open_truth(data, name).table for name, data in truths.items()]
        if any(map(kitti.has_labels, tables)):
            return list(KITTI_CLASSES)
        true, given = (
            _classes_of(tables),
            _classes_of([open_table(outputs[name], label("results", name)) for name in truths]),
        )
        if true and given and not true & given:
            raise InputError(
                f"the truth and the results share no class: one has {min(true)}, the other {min(given)}"
            )
        found = true | given
        names = sorted(found, key=lambda each: each.zfill(20) if each.isdigit() else each)
    if not 0 < len(names) <= MAX_CLASSES:
        raise InputError(f"there must be 1 to {MAX_CLASSES:,} classes; found {len(names):,}")
    return list(names)


def _classes_of(tables: list[Table]) -> set[str]:
    return {each for table in tables for each in mot.classes_in(mot.checked_table(table)).tolist()}


def _truths_by_name(truth: Any) -> dict[str, Any]:
    if isinstance(truth, str | os.PathLike):
        return {sequence.name: sequence for sequence in find_truth(truth)}
    if isinstance(truth, Mapping):
        return {str(name): data for name, data in truth.items()}
    return {UNNAMED: truth}


def _selected(truths: dict[str, Any], pattern: str) -> dict[str, Any]:
    chosen = {name: data for name, data in truths.items() if name == pattern or fnmatchcase(name, pattern)}
    if not chosen:
        raise InputError(f"no sequence matches {pattern!r}; the truth has {', '.join(truths) or 'none'}")
    return chosen


def _results_by_name(results: Any, names: list[str]) -> Mapping[str, Any]:
    """A lone file or array goes with a lone sequence, whatever their names. All else goes by name."""
    found: Mapping[str, Any]
    if isinstance(results, str | os.PathLike):
        found, alone = find_tables(results), is_single_file(Path(results))
    elif isinstance(results, Mapping):
        found, alone = {str(name): data for name, data in results.items()}, False
    else:
        found, alone = {UNNAMED: results}, True
    if alone and len(names) == 1:
        return dict(zip(names, found.values(), strict=True))
    missing = [name for name in names if name not in found]
    if len(missing) == len(names):
        raise InputError(
            f"no results for {', '.join(missing)}; the results have {', '.join(found) or 'none'}"
        )
    if missing:
        raise InputError(
            f"no results for {', '.join(missing)}; to score the rest, pick them with --sequences"
        )
    return found
