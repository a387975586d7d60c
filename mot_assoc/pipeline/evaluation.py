"""Score results against ground truth. `load_truth`, `score` and `combine` are the steps of `evaluate`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from numpy.typing import ArrayLike

from mot_assoc.checks import check_sizes
from mot_assoc.errors import InputError
from mot_assoc.formats.columns import has_frames
from mot_assoc.formats.format import Document, Format, Rules, Sequence, Truth
from mot_assoc.formats.registry import check_protocol, open_document
from mot_assoc.formats.rows import Rows, joined
from mot_assoc.formats.sequences import find_results, find_truth
from mot_assoc.formats.table import Table, class_name
from mot_assoc.metrics.events import Account
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.scores import Scores, SequenceScore, combine, combine_classes, tally_all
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
UNNAMED = "sequence"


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
    sigmas: ArrayLike | None = None,
    image_size: tuple[int, int] | None = None,
    events: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Scores:
    """HOTA, CLEAR and Identity, for each sequence and combined. In the world, also GOSPA, RMSE and NEES.

    If some sequences have bad files, it raises `PartlyScoredError`, whose `scores` has the others.

    Args:
        truth, results: Each a path (file, folder or zip), an array or DataFrame with the columns of the
            files, or a dict of those by sequence name.
        protocol: The ground-truth rules: "auto", "MOT15", "MOT16", "MOT17", "MOT20" or "KITTI".
        sequences: A glob that picks sequences by name.
        classes: "all", or the classes to score one by one.
        metric: "iou", "iou_oriented", "oks", "mask", "iou_3d" or "euclidean".
        threshold: The least similarity of a match for CLEAR and Identity (0.5). For "euclidean" it is the
            largest distance, and is required.
        sigmas: For "oks": one, or one for each keypoint. By default COCO's for 17, and otherwise 0.067.
        image_size: Width and height, for label folders, whose coordinates are from 0 to 1.
        events: Keep what `Scores.events()` and the report need.
        scheduler: The address of a Dask scheduler to run on.
        progress: Called with `(done, total)`.
    """
    check_protocol(protocol)
    measure = Measure.checked(metric, threshold, sigmas)
    truths = _selected(_truths_by_name(truth), sequences or "*")
    if image_size is not None:
        truths = {name: _of_size(data, name, image_size) for name, data in truths.items()}
    shape = measure.shape
    outputs = _results_by_name(results, list(truths), shape)
    class_names = _class_names(classes, protocol, truths, outputs, shape)

    def score_one(name: str) -> list[SequenceScore]:
        (reader, document), table = (
            _open_truth(truths[name], name, protocol, shape),
            _result_rows(outputs[name], name, shape),
        )
        return [
            workers.compute(
                score,
                reader.read_truth(document, Rules(protocol, each, measure, has_frames(table))),
                table,
                name,
                events,
            )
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
        and not any(row[0].protocol.fixes_classes for row in scored.values())
    ):
        raise InputError(f"the truth has no object of class {', '.join(map(str, class_names))}")
    if failures:
        error = PartlyScoredError(describe_failures(failures))
        error.scores = scores
        raise error
    return scores


def load_truth(
    data: Any,
    protocol: str = "auto",
    name: str = UNNAMED,
    class_name: str | None = None,
    measure: Measure | None = None,
) -> Truth:
    """Read the truth of a `Sequence`, one file or one array, and settle its rules."""
    measure = measure or Measure()
    reader, document = _open_truth(data, name, protocol, measure.shape)
    return reader.read_truth(document, Rules(protocol, class_name, measure))


def score(truth: Truth, results: Any, name: str = UNNAMED, events: bool = False) -> SequenceScore:
    """Score one file, or one array, whose rows are of the same kind as the truth's."""
    measure = truth.measure
    comparison, n_frames = truth.compare(_result_rows(results, name, measure.shape))
    account = Account(comparison, measure, truth.clip) if events else None
    return SequenceScore(tally_all(comparison, n_frames, measure), truth.protocol, measure, account)


def _of_size(data: Any, name: str, image_size: tuple[int, int]) -> Sequence:
    size: Any = check_sizes("image_size", image_size, ("width", "height"))
    return replace(data if isinstance(data, Sequence) else Sequence(name, truth=data), image_size=size)


def _open_truth(data: Any, name: str, protocol: str, shape: str) -> tuple[Format, Document]:
    if not isinstance(data, Sequence):
        return open_document(data, _label("truth", name), protocol, Sequence(name), shape=shape)
    if data.truth is None:
        raise InputError(f"{data.name} has no ground truth")
    return open_document(data.truth, name, protocol, data, shape=shape)


def _open_results(data: Any, name: str, shape: str) -> tuple[Format, Document]:
    return open_document(data, _label("results", name), shape=shape)


def _result_rows(data: Any, name: str, shape: str) -> Table:
    reader, document = _open_results(data, name, shape)
    return reader.read_rows(document)


def _label(side: str, name: str) -> str:
    """What errors call an array. A file goes by its path."""
    return side if name == UNNAMED else f"{side} of {name}"


def _class_names(
    classes: Any, protocol: str, truths: dict[str, Any], outputs: Mapping[str, Any], shape: str
) -> list[str | None]:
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
    names = list(dict.fromkeys(class_name(each) for each in chosen))
    if names == ["all"]:
        opened = [_open_truth(data, name, protocol, shape) for name, data in truths.items()]
        aliases = {
            key: name for reader, document in opened for key, name in reader.read_aliases(document).items()
        }
        true, given = (
            {aliases.get(each, each) for each in _classes_of(side)}
            for side in (opened, (_open_results(outputs[name], name, shape) for name in truths))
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


def _classes_of(opened: Iterable[tuple[Format, Document]]) -> set[str]:
    return {name for reader, document in opened for name in reader.read_classes(document)}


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


def _results_by_name(results: Any, names: list[str], shape: str) -> Mapping[str, Any]:
    """A lone file or array goes with a lone sequence, whatever their names. All else goes by name."""
    found: Mapping[str, Any]
    if isinstance(results, str | os.PathLike):
        found, alone = find_results(results)
    elif isinstance(results, Mapping):
        found, alone = {str(name): data for name, data in results.items()}, False
    else:
        found, alone = {UNNAMED: results}, True
    if alone and len(names) == len(found) == 1:
        return dict(zip(names, found.values(), strict=True))
    if alone and not set(names) & set(found):
        parts = [_result_rows(data, name, shape) for name, data in found.items()]
        by_image = [each for each in parts if isinstance(each, Rows) and each.counts_by == "image"]
        if len(by_image) == len(parts):  # ids say which video
            return dict.fromkeys(names, joined(by_image))
    missing = [name for name in names if name not in found]
    if len(missing) == len(names):
        remedy = "; to pair other names, give the result's file" if len(names) == 1 and found else ""
        raise InputError(
            f"no results for {', '.join(missing)}; the results have {', '.join(found) or 'none'}{remedy}"
        )
    if missing:
        raise InputError(
            f"no results for {', '.join(missing)}; to score the rest, pick them with --sequences"
        )
    return found
