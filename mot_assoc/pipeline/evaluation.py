"""Score results against ground truth. `load_truth`, `score` and `combine` are the steps of `evaluate`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from mot_assoc.checks import check_number, check_sizes
from mot_assoc.errors import InputError
from mot_assoc.formats.columns import has_frames, videos_in
from mot_assoc.formats.format import Document, Format, Rules, Sequence, Truth
from mot_assoc.formats.registry import check_protocol, classes_of_protocol, open_document
from mot_assoc.formats.rows import Rows, joined
from mot_assoc.formats.sequences import find_results, find_truth
from mot_assoc.formats.table import Table, as_table, class_name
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
    frame_rate: float | None = None,
    columns: str | None = None,
    truth_columns: str | None = None,
    events: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Scores:
    """HOTA, CLEAR and Identity, for each sequence and combined. In the world, also GOSPA, RMSE and NEES.

    If some sequences have bad files, it raises `PartlyScoredError`, whose `scores` has the others.

    Args:
        truth, results: Each a path (file, folder or zip), an array or DataFrame with the columns of the
            files, or a dict of those by sequence name.
        protocol: The ground-truth rules: "auto", "MOT15", "MOT16", "MOT17", "MOT20", "KITTI", "VisDrone"
            or "UAVDT".
        sequences: A glob that picks sequences by name.
        classes: "all", or the classes to score one by one.
        metric: "iou", "iou_oriented", "oks", "mask", "iou_3d" or "euclidean".
        threshold: The least similarity of a match for CLEAR and Identity (0.5). For "euclidean" it is the
            largest distance, and is required.
        sigmas: For "oks": one, or one for each keypoint. By default COCO's for 17, and otherwise 0.067.
        image_size: Width and height, for label folders, whose coordinates are from 0 to 1.
        frame_rate: Frames a second, where one side goes by frames and the other by times.
        columns, truth_columns: The headings of the results and of the truth, with commas between.
        events: Keep what `Scores.events()` and the report need.
        scheduler: The address of a Dask scheduler to run on.
        progress: Called with `(done, total)`.
    """
    check_protocol(protocol)
    measure = Measure.checked(metric, threshold, sigmas)
    opener = _Opener(protocol, measure.shape, truth_columns, columns)
    truths = _selected(_truths_by_name(truth, opener), sequences or "*")
    truths = {name: _with_given(each, image_size, frame_rate) for name, each in truths.items()}
    outputs = _results_by_name(results, list(truths), opener)
    class_names = _class_names(classes, opener, truths, outputs)

    def score_one(name: str) -> list[SequenceScore]:
        (reader, document), table = opener.truth(truths[name]), opener.result_rows(outputs[name], name)
        rules = Rules(protocol, None, measure, has_frames(table))
        return [
            workers.compute(score, true, rows, name, events)
            for true, rows in reader.read_by_class(document, rules, class_names, table)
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
    columns: str | None = None,
) -> Truth:
    """Read the truth of a `Sequence`, one file or one array, and settle its rules."""
    measure = measure or Measure()
    sequence = data if isinstance(data, Sequence) else Sequence(name, truth=data)
    reader, document = _Opener(protocol, measure.shape, columns).truth(sequence)
    return reader.read_truth(document, Rules(protocol, class_name, measure))


def score(truth: Truth, results: Any, name: str = UNNAMED, events: bool = False) -> SequenceScore:
    """Score one file, or one array, whose rows are of the same kind as the truth's."""
    measure = truth.measure
    comparison, n_frames = truth.compare(_Opener(shape=measure.shape).result_rows(results, name))
    account = Account(comparison, measure, truth.clip) if events else None
    return SequenceScore(tally_all(comparison, n_frames, measure), truth.protocol, measure, account)


@dataclass(frozen=True)
class _Opener:
    """Opens truth and results as the user has described them."""

    protocol: str = "auto"
    shape: str = "box"
    truth_columns: str | None = None
    columns: str | None = None

    def truth(self, sequence: Sequence) -> tuple[Format, Document]:
        if sequence.truth is None:
            raise InputError(f"{sequence.name} has no ground truth")
        label = _label("truth", sequence.name)
        return open_document(sequence.truth, label, self.protocol, sequence, self.truth_columns, self.shape)

    def results(self, data: Any, name: str) -> tuple[Format, Document]:
        return open_document(data, _label("results", name), columns=self.columns, shape=self.shape)

    def result_rows(self, data: Any, name: str) -> Table:
        reader, document = self.results(data, name)
        return reader.read_rows(document)


def _with_given(sequence: Sequence, image_size: Any, frame_rate: float | None) -> Sequence:
    if image_size is not None:
        size: Any = check_sizes("image_size", image_size, ("width", "height"))
        sequence = replace(sequence, image_size=size)
    if frame_rate is not None:
        sequence = replace(sequence, frame_rate=check_number("frame_rate", frame_rate, 1e-6, 1e6))
    return sequence


def _label(side: str, name: str) -> str:
    """What errors call an array. A file goes by its path."""
    return side if name == UNNAMED else f"{side} of {name}"


def _class_names(
    classes: Any, opener: _Opener, truths: dict[str, Sequence], outputs: Mapping[str, Any]
) -> list[str | None]:
    """[None] where the protocol alone says what counts."""
    if (usual := classes_of_protocol(opener.protocol)) and classes in (None, "all"):
        return list(usual)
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
        opened = [opener.truth(each) for each in truths.values()]
        aliases = {
            key: name for reader, document in opened for key, name in reader.read_aliases(document).items()
        }
        true, given = (
            {aliases.get(each, each) for each in _classes_of(side)}
            for side in (opened, (opener.results(outputs[name], name) for name in truths))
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


def _truths_by_name(truth: Any, opener: _Opener) -> dict[str, Sequence]:
    if isinstance(truth, str | os.PathLike):
        return {sequence.name: sequence for sequence in find_truth(truth, opener.truth_columns)}
    return {
        name: replace(data, name=name) if isinstance(data, Sequence) else Sequence(name, truth=data)
        for name, data in _by_name(truth, "truth").items()
    }


def _by_name(data: Any, side: str) -> dict[str, Any]:
    """The sequences of a dict, the videos that a DataFrame names in a column, or else just one."""
    if isinstance(data, Mapping):
        return {str(name): each for name, each in data.items()}
    if isinstance(data, pd.DataFrame):
        return videos_in(table := as_table(data, side)) or {UNNAMED: table}
    return {UNNAMED: data}


def _selected(truths: dict[str, Any], pattern: str) -> dict[str, Any]:
    chosen = {name: data for name, data in truths.items() if name == pattern or fnmatchcase(name, pattern)}
    if not chosen:
        raise InputError(f"no sequence matches {pattern!r}; the truth has {', '.join(truths) or 'none'}")
    return chosen


def _results_by_name(results: Any, names: list[str], opener: _Opener) -> Mapping[str, Any]:
    """A lone file or array goes with a lone sequence, whatever their names. All else goes by name."""
    found: Mapping[str, Any]
    if isinstance(results, str | os.PathLike):
        found, alone = find_results(results, opener.columns)
    else:
        found, alone = _by_name(results, "results"), not isinstance(results, Mapping)
    if alone and len(names) == len(found) == 1:
        return dict(zip(names, found.values(), strict=True))
    if found and not set(names) & set(found) and (rows := _joined_by_image(found.values(), opener)):
        return dict.fromkeys(names, rows[0])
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


def _joined_by_image(results: Iterable[Any], opener: _Opener) -> list[Rows]:
    """All of COCO's lists of results as one, since image ids say which video; or nothing, if they are not."""
    parts = [
        opener.result_rows(each, UNNAMED) if Path(str(each)).suffix.lower() == ".json" else None
        for each in results
    ]
    by_image = [each for each in parts if isinstance(each, Rows) and each.counts_by == "image"]
    return [joined(by_image)] if len(by_image) == len(parts) else []
