"""Search for the tracker's constants on labelled sequences, with Optuna's CMA-ES."""

import hashlib
import json
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc.errors import InputError, require
from mot_assoc.files import atomic_path
from mot_assoc.metrics.tally import Fields
from mot_assoc.pipeline.evaluation import Scores, SequenceScore, Truth, combine, score
from mot_assoc.pipeline.run import track_recording
from mot_assoc.pipeline.workers import Progress, Workers, raise_failures
from mot_assoc.tracking.model import DEFAULTS, RANGES, is_offline
from mot_assoc.tracking.replay import Recording
from mot_assoc.tracking.settings import Settings

Model = Mapping[str, float]
POPULATION = 20


@dataclass(frozen=True)
class Example:
    """A labelled sequence, with its own frame rate and image size in `settings`."""

    recording: Recording
    settings: Settings
    truth: Truth


@dataclass(frozen=True)
class Group:
    """Sequences that are scored together, and how much they count."""

    examples: dict[str, Example]
    weight: float = 1.0
    workers: Workers = field(default_factory=Workers)

    def scores(self, model: Model, offline: bool = False) -> Scores:
        def score_one(name: str) -> SequenceScore:
            return self.workers.compute(_track_and_score, self.examples[name], model, offline, name)

        results, failures = self.workers.run_each(score_one, list(self.examples))
        raise_failures(failures)
        return combine(results)


def _track_and_score(example: Example, model: Model, offline: bool, name: str) -> SequenceScore:
    rows = track_recording(example.recording, replace(example.settings, model=model), offline)
    return score(example.truth, rows, name)


def merit(groups: list[Group], model: Model, offline: bool = False) -> float:
    """What the search maximises. A quarter goes by sequence, so that no short one is given up."""
    total = 0.0
    for group in groups:
        scores = group.scores(model, offline)
        each = np.mean([_blend(fields) for fields in scores.sequences.values()])
        total += group.weight * (0.75 * _blend(scores.combined) + 0.25 * float(each))
    return total / sum(group.weight for group in groups)


def _blend(fields: Fields) -> float:
    switches = fields["IDSW"] / max(fields["GT_Dets"], 1)
    return float(100 * (fields["HOTA"] + 0.5 * fields["MOTA"] + 0.25 * fields["IDF1"] - 3 * switches) / 1.75)


def fit(
    groups: list[Group],
    start: Model,
    journal: Path,
    *,
    trials: int,
    offline: bool = False,
    reach: float = 0.2,
    progress: Progress | None = None,
) -> dict[str, float]:
    """Constants that do at least as well as `start`, each within `reach` of its range from there.

    The search goes on from the trials in `journal` until there are `trials` in all. With `offline`, it fits
    the constants of the offline pass, and otherwise those of the online tracker.
    """
    start = DEFAULTS | dict(start)
    names = [name for name in RANGES if is_offline(name) == offline]

    def model_at(steps: Mapping[str, float]) -> dict[str, float]:
        return dict(start) | {name: _moved(name, start[name], reach * step) for name, step in steps.items()}

    # The sampler is seeded, so it asks for the same trials again, and those on record cost nothing.
    study, known, inputs = _new_study(), _read_journal(journal), _fingerprint(groups, offline)
    for number in range(1, trials + 1):
        trial = study.ask()
        model = model_at({name: trial.suggest_float(name, -1.0, 1.0) for name in names})
        key = hashlib.sha256(repr((inputs, model)).encode()).hexdigest()[:20]
        if key not in known:
            known[key] = merit(groups, model, offline)
            with atomic_path(journal) as scratch:
                scratch.write_text(json.dumps(known))
        study.tell(trial, known[key])
        if progress:
            progress(number, trials)

    done = study.get_trials(deepcopy=False)
    # The best trial is partly luck. The mean of many good ones holds up better on other sequences.
    best = sorted(done, key=lambda trial: -trial.value)[: max(1, min(len(done) // 5, 2 * POPULATION))]
    mean = {name: float(np.mean([trial.params[name] for trial in best])) for name in names if best}
    return max((model_at({}), model_at(mean)), key=lambda model: merit(groups, model, offline))


def _moved(name: str, value: float, share: float) -> float:
    low, high = RANGES[name]
    moved = value * math.pow(high / low, share) if low > 0 else value + share * (high - low)
    return min(max(float(f"{moved:.3g}"), low), high)


def _new_study() -> Any:
    optuna = require("optuna", "optuna cmaes")
    require("cmaes", "optuna cmaes")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        sampler = optuna.samplers.CmaEsSampler(seed=0, popsize=POPULATION, use_separable_cma=True)
    return optuna.create_study(sampler=sampler, direction="maximize")


def _read_journal(journal: Path) -> dict[str, float]:
    """The merit of each trial so far, by a hash of its constants and its data."""
    try:
        return {key: float(value) for key, value in json.loads(journal.read_text()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{journal} is not a record of trials; move it away") from None


def _fingerprint(groups: list[Group], *search: object) -> str:
    digest = hashlib.sha256(repr(search).encode())
    for group in groups:
        for example in group.examples.values():
            digest.update(repr((group.weight, example.settings)).encode())
            for array in (*example.recording[:3], example.truth.tracks.boxes, example.truth.tracks.ids):
                digest.update(array.tobytes())
    return digest.hexdigest()
