"""Fit the tracker to a user's own labelled sequences, and check it on some that are held out."""

import json
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, atomic_path, refuse_to_overwrite
from mot_assoc.formats.format import Sequence
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.pipeline.evaluation import Scores, load_truth
from mot_assoc.pipeline.run import load_recording, settings_for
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
    names; by default, every third video is held out.
    """
    start, target = settings or Settings(), Path(out)
    if start.shape != "box":
        raise InputError(f"tuning is for upright boxes, not for the shape {start.shape}")
    sequences = [each for each in find_sequences(path) if each.detections and each.truth]
    if not sequences:
        raise InputError(f"{path} has no sequence with both det/det.txt and gt/gt.txt")
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write")
    journal = target.with_name(target.name + ".trials")
    refuse_to_overwrite(
        [*protected, *(file for each in sequences for file in each.inputs)], [target, journal]
    )

    examples = load_examples(sequences, start)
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


def load_examples(sequences: list[Sequence], settings: Settings) -> dict[str, Example]:
    return {
        each.name: Example(load_recording(each), settings_for(each, settings), load_truth(each))
        for each in sequences
    }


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
