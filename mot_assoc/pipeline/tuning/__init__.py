"""Fit the tracker to a user's own labelled sequences, and check it on some that are held out."""

import json
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, atomic_path, refuse_to_overwrite
from mot_assoc.formats.format import Sequence
from mot_assoc.formats.sequences import find_sequences, find_truth
from mot_assoc.pipeline.evaluation import Scores, load_truth
from mot_assoc.pipeline.run import load_detections, settings_for
from mot_assoc.pipeline.tuning.search import Example, Group, fit, merit
from mot_assoc.pipeline.workers import Progress, Workers
from mot_assoc.tracking.settings import Settings


@dataclass(frozen=True)
class Tuning:
    """The new settings, and the scores before and after for "fitted" and, if there are any, "held out"."""

    settings: Settings
    before: dict[str, Scores]
    after: dict[str, Scores]

    def is_better(self, part: str) -> bool:
        return merit(self.after[part]) > merit(self.before[part])


def tune(
    path: PathLike,
    out: PathLike,
    settings: Settings | None = None,
    *,
    truth: PathLike | None = None,
    columns: str | None = None,
    truth_columns: str | None = None,
    frame_rate: float | None = None,
    image_size: tuple[int, int] | None = None,
    trials: int = 400,
    hold_out: str | None = None,
    offline: bool = False,
    scheduler: str | None = None,
    protected: tuple[Path, ...] = (),
    progress: Progress | None = None,
) -> Tuning:
    """Write a settings file to `out`. Trials are kept in `<out>.trials`, so that a second call resumes.

    It tries the settings that were left alone, and then searches near the constants by CMA-ES, for the best
    HOTA + MOTA / 2 + IDF1 / 4, less three times the switches per true box. `hold_out` is a glob of sequence
    names; by default, every third video is held out. `truth` is for detections that have none beside them,
    and goes by name. The columns, frame rate and image size are as in `track` and `evaluate`.
    """
    start, target = settings or Settings(), Path(out)
    if start.shape != "box":
        raise InputError(f"tuning is for upright boxes, not for the shape {start.shape}")
    sequences = find_sequences(path, columns)
    if truth is not None:
        sequences = _with_truth(sequences, find_truth(truth, truth_columns))
    sequences = [
        replace(
            each,
            frame_rate=each.frame_rate if frame_rate is None else frame_rate,
            image_size=image_size or each.image_size,
        )
        for each in sequences
        if each.detections and each.truth
    ]
    if not sequences:
        raise InputError(f"{path} has no sequence with both det/det.txt and gt/gt.txt; or give --truth")
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write")
    journal = target.with_name(target.name + ".trials")
    refuse_to_overwrite(
        [*protected, *(file for each in sequences for file in each.inputs)], [target, journal]
    )

    examples = load_examples(sequences, start, columns, truth_columns)
    held = _held_out(examples, hold_out)
    with Workers(scheduler) as workers:
        fitted = Group({name: each for name, each in examples.items() if name not in held}, workers=workers)
        parts = {
            "fitted": fitted,
            "held out": Group({name: examples[name] for name in held}, workers=workers),
        }
        changes = fit(fitted, start, journal, trials=trials, offline=offline, progress=progress)
        tuned = replace(start, **changes)
        write_settings(target, tuned.as_dict())
        before, after = (
            {part: group.scores(each, offline) for part, group in parts.items() if group.examples}
            for each in ({}, changes)
        )
    return Tuning(tuned, before, after)


def load_examples(
    sequences: list[Sequence],
    settings: Settings,
    columns: str | None = None,
    truth_columns: str | None = None,
) -> dict[str, Example]:
    examples = {}
    for each in sequences:
        sequence, recording, found = load_detections(each, Settings(), columns)
        if found.times is not None:
            raise InputError(f"{each.detections} has times; tuning needs frame numbers")
        truth = load_truth(sequence, columns=truth_columns)
        examples[each.name] = Example(recording, settings_for(sequence, settings), truth)
    return examples


def _with_truth(sequences: list[Sequence], truths: list[Sequence]) -> list[Sequence]:
    """A lone sequence goes with a lone truth, whatever their names."""
    by_name = {
        sequences[0].name if len(sequences) == len(truths) == 1 else each.name: each for each in truths
    }
    if missing := [each.name for each in sequences if each.name not in by_name]:
        raise InputError(f"no truth for {', '.join(missing)}; the truth has {', '.join(by_name)}")
    return [
        replace(
            each, truth=true.truth, labels=true.labels, regions=true.regions, title=true.title or true.name
        )
        for each in sequences
        for true in [by_name[each.name]]
    ]


def write_settings(path: Path, values: dict[str, object]) -> None:
    """These values are spelt alike in JSON and TOML."""

    def lines(table: dict[str, object]) -> str:
        plain = {
            key: value for key, value in table.items() if value is not None and not isinstance(value, dict)
        }
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in plain.items())

    tables = [f"[{name}]\n{lines(table)}" for name, table in values.items() if isinstance(table, dict)]
    with atomic_path(path) as scratch:
        scratch.write_text("\n".join([lines(values), *tables]).lstrip(), "utf-8")


def _held_out(examples: dict[str, Example], pattern: str | None) -> list[str]:
    if pattern is None:
        # Sequences with the same truth are one video under several detectors, and stay on one side.
        videos: dict[bytes, list[str]] = {}
        for name, example in examples.items():
            videos.setdefault(example.truth.tracks.boxes.tobytes(), []).append(name)
        return [name for names in list(videos.values())[1::3] for name in names]
    held = [name for name in examples if name == pattern or fnmatchcase(name, pattern)]
    if len(held) in (0, len(examples)):
        raise InputError(f"{pattern!r} must match some but not all of {', '.join(examples)}")
    return held
