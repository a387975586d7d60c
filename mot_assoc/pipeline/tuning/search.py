"""Search for the tracker's settings and constants on labelled sequences."""

import hashlib
import json
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc.errors import InputError, require
from mot_assoc.files import atomic_path
from mot_assoc.metrics.tally import Fields
from mot_assoc.pipeline.evaluation import Scores, SequenceScore, Truth, combine, score
from mot_assoc.pipeline.run import track_recording
from mot_assoc.pipeline.workers import Progress, Workers, raise_failures
from mot_assoc.tracking.model import DEFAULTS, MOST_FACTOR, is_offline
from mot_assoc.tracking.replay import Recording
from mot_assoc.tracking.settings import Settings

Changes = Mapping[str, Any]  # to the fields of `Settings`
POPULATION, REACH = 20, 0.7  # of CMA-ES; and how far a constant may move, as the log of a factor
LEAST_GAIN = 0.1  # points of merit. Less is chance


@dataclass(frozen=True)
class Example:
    """A labelled sequence, with its own frame rate and image size in `settings`."""

    recording: Recording
    settings: Settings
    truth: Truth


@dataclass(frozen=True)
class Group:
    """Sequences that are scored together."""

    examples: dict[str, Example]
    workers: Workers = field(default_factory=Workers)

    def scores(self, changes: Changes, offline: bool = False) -> Scores:
        def score_one(name: str) -> SequenceScore:
            return self.workers.compute(track_and_score, self.examples[name], changes, offline, name)

        results, failures = self.workers.run_each(score_one, list(self.examples))
        raise_failures(failures)
        return combine(results)


def track_and_score(example: Example, changes: Changes, offline: bool, name: str) -> SequenceScore:
    rows = track_recording(example.recording, replace(example.settings, **changes), offline)
    return score(example.truth, rows, name)


def merit(scores: Scores) -> float:
    """What the search maximises. A quarter goes by sequence, so that no short one is given up."""
    each = np.mean([_blend(fields) for fields in scores.sequences.values()])
    return 0.75 * _blend(scores.combined) + 0.25 * float(each)


def _blend(fields: Fields) -> float:
    switches = fields["IDSW"] / max(fields["GT_Dets"], 1)
    return float(100 * (fields["HOTA"] + 0.5 * fields["MOTA"] + 0.25 * fields["IDF1"] - 3 * switches) / 1.75)


def fit(
    group: Group, start: Settings, journal: Path, *, trials: int, offline: bool, progress: Progress | None
) -> dict[str, Any]:
    """Changes that do better than `start`, or none. It goes on from `journal`, to `trials` in all.

    Settings are tried one at a time, and then the constants together: with `offline`, those of the
    offline pass.
    """
    record = _Trials(group, offline, journal)
    best: dict[str, Any] = {}
    alternatives = _alternatives(group, start)[: trials // 2]
    for done, change in enumerate(alternatives, 1):
        if record.merit_of(best | change) > record.merit_of(best) + LEAST_GAIN:
            best |= change
        if progress:
            progress(done, trials)

    constants = DEFAULTS | dict(start.model)
    names = [name for name in DEFAULTS if is_offline(name) == offline]

    def changes_at(steps: Mapping[str, float]) -> dict[str, Any]:
        model = {name: moved(name, constants[name], REACH * step) for name, step in steps.items()}
        return best | {"model": dict(start.model) | model}

    with _new_study() as study:  # it is seeded, so it asks for the same trials again
        for done in range(len(alternatives) + 1, trials + 1):
            trial = study.ask()
            study.tell(
                trial, record.merit_of(changes_at({name: trial.suggest_float(name, -1, 1) for name in names}))
            )
            if progress:
                progress(done, trials)
        finished = study.get_trials(deepcopy=False)
    # The best trial is partly luck. The mean of many good ones holds up better on other sequences.
    good = sorted(finished, key=lambda trial: -trial.value)[: max(1, min(len(finished) // 5, 2 * POPULATION))]
    mean = changes_at({name: float(np.mean([trial.params[name] for trial in good])) for name in names})
    return mean if record.merit_of(mean) > record.merit_of(best) + LEAST_GAIN else best


def _alternatives(group: Group, start: Settings) -> list[dict[str, Any]]:
    """Other values for the settings that the user has left alone."""
    scores = np.concatenate([each.recording.scores for each in group.examples.values()])
    has_classes = any(len(each.recording.classes) for each in group.examples.values())
    options: dict[str, list[Any]] = {
        "score_scale": ["rank"],
        "camera": ["fixed", "moving"],
        "report_predicted": [False],
        "max_lost_seconds": [0.3, 1.0, 3.0],
        "min_score": np.unique(np.quantile(scores, [0.05, 0.15, 0.4])).tolist() if len(scores) else [],
        "class_matching": ["strict", "ignore"] * has_classes,
    }
    untouched = [name for name in options if getattr(start, name) == getattr(Settings(), name)]
    return [{name: value} for name in untouched for value in options[name]]


def moved(name: str, value: float, step: float) -> float:
    """A constant, after a step of its logarithm."""
    return min(float(f"{value * math.exp(step):.3g}"), MOST_FACTOR * DEFAULTS[name])


@contextmanager
def _new_study() -> Iterator[Any]:
    optuna = require("optuna", "optuna cmaes")
    require("cmaes", "optuna cmaes")
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            sampler = optuna.samplers.CmaEsSampler(seed=0, popsize=POPULATION, use_separable_cma=True)
        yield optuna.create_study(sampler=sampler, direction="maximize")
    finally:
        optuna.logging.set_verbosity(verbosity)


class _Trials:
    """The merits found so far, kept in a file. One made with other data, rules or code is left alone."""

    def __init__(self, group: Group, offline: bool, journal: Path) -> None:
        self._group, self._offline = group, offline
        package = Path(__file__).parents[2]
        code = [path.read_bytes() for path in sorted([*package.rglob("*.py"), *package.rglob("*.toml")])]
        self._inputs = _digest([list(group.examples.values()), offline, code])
        self._path, merits = journal, self._read(journal)
        if merits is None:
            self._path = journal.with_name(f"{journal.name}.{self._inputs[:8]}")
            merits = self._read(self._path)
        self._merits = merits or {}

    def merit_of(self, changes: Changes) -> float:
        key = _digest(sorted(changes.items()))[:20]
        if key not in self._merits:
            self._merits[key] = merit(self._group.scores(changes, self._offline))
            with atomic_path(self._path) as scratch:
                scratch.write_text(json.dumps({"inputs": self._inputs, "merits": self._merits}))
        return self._merits[key]

    def _read(self, path: Path) -> dict[str, float] | None:
        try:
            record = json.loads(path.read_text())
            if record.get("inputs") != self._inputs:
                return None
            return {key: float(value) for key, value in record["merits"].items()}
        except FileNotFoundError:
            return {}
        except ValueError, TypeError, AttributeError, KeyError:
            raise InputError(f"{path} is not a record of trials; move it away") from None


def _digest(value: Any) -> str:
    if is_dataclass(value):
        parts = [getattr(value, each.name) for each in fields(value)]
        value = [part for part in parts if not callable(part)]  # a function's repr differs in each run
    if isinstance(value, list | tuple):
        value = [_digest(each) for each in value]
    elif isinstance(value, np.ndarray):
        value = value.tolist() if value.dtype == object else value.tobytes()
    return hashlib.sha256(value if isinstance(value, bytes) else repr(value).encode()).hexdigest()
