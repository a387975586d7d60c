"""All metrics of a sequence, and their combination over sequences."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.errors import InputError, choose
from mot_assoc.metrics.accuracy import accuracy_fields, tally_accuracy
from mot_assoc.metrics.clear import clear_ratios, tally_clear
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.metrics.events import Account
from mot_assoc.metrics.gospa import gospa_fields, tally_gospa
from mot_assoc.metrics.hota import hota_fields, tally_hota
from mot_assoc.metrics.identity import identity_ratios, tally_identity
from mot_assoc.metrics.links import find_links
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.protocols import Protocol
from mot_assoc.metrics.tally import Fields, Tally

_MOTS_NAMES = {"sMOTSA": "sMOTA", "MOTSA": "MOTA", "MOTSP": "MOTP"}


@dataclass(frozen=True)
class SequenceScore:
    """One sequence's counts, and the rules under which they were taken."""

    tally: Tally
    protocol: Protocol
    measure: Measure
    account: Account | None = None


@dataclass(frozen=True, repr=False)
class Scores:
    """What `evaluate` returns. Fields have TrackEval's names, and ratios are fractions.

    Attributes:
        protocol, rules: The ground-truth rules that were applied, by name and in words.
        combined, sequences: The fields of all sequences together, and of each by its name. HOTA's are means
            over 19 thresholds, whose values are in `HOTA_curve` and the like.
        classes: The `Scores` of each class, where several were scored.
    """

    protocol: str
    rules: tuple[str, ...]
    combined: Fields
    sequences: dict[str, Fields]
    classes: dict[str, Scores] = field(default_factory=dict)  # where several were scored
    accounts: dict[str, Account] = field(default_factory=dict, compare=False)

    def as_dict(self) -> dict[str, Any]:
        plain = {"protocol": self.protocol, "combined": self.combined, "sequences": self.sequences}
        by_class = {name: scores.as_dict() for name, scores in self.classes.items()}
        return plain | {"classes": by_class} if by_class else plain

    def account(self, sequence: str) -> Account:
        if self.classes:
            raise InputError("these scores are of several classes; take one from `classes`")
        if not self.accounts:
            raise InputError("this needs the scores of evaluate(..., events=True)")
        return choose("the sequence", sequence, self.accounts)

    def events(self) -> pd.DataFrame:
        """Every switch, miss, false positive and fragmentation, with its sequence, frame and ids."""
        if self.classes:
            key, parts = "class", {name: scores.events() for name, scores in self.classes.items()}
        else:
            key, parts = "sequence", {name: self.account(name).events() for name in self.sequences}
        return pd.concat(parts, names=[key]).reset_index(key).reset_index(drop=True)

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={self.combined[name]:.4f}" for name in ("HOTA", "MOTA", "IDF1"))
        return f"Scores({figures}, protocol={self.protocol!r}, {len(self.sequences)} sequences)"


def tally_all(comparison: Comparison, n_frames: int, measure: Measure) -> Tally:
    truth, results, threshold = comparison.truth, comparison.results, measure.least_similarity
    links = find_links(comparison)
    return {
        **tally_clear(comparison, threshold),
        **tally_identity(comparison, links, threshold),
        **tally_hota(comparison, links),
        **(tally_gospa(comparison, measure.threshold) if measure.metric == "euclidean" else {}),
        **(tally_accuracy(comparison, threshold) if measure.metric in ("euclidean", "iou_3d") else {}),
        **({"Masks": len(results)} if measure.metric == "mask" else {}),
        "CLR_Frames": n_frames if len(truth) and len(results) else 0,  # as TrackEval counts them
        "Frames": n_frames,
        "Dets": len(results),
        "GT_Dets": len(truth),
        "IDs": np.count_nonzero(results.id_lengths),
        "GT_IDs": np.count_nonzero(truth.id_lengths),
    }


def combine(sequences: Mapping[str, SequenceScore]) -> Scores:
    """Add up the counts, and only then take the ratios."""
    if not sequences:
        raise InputError("there is no sequence to score")
    tallies = [score.tally for score in sequences.values()]
    protocols = dict.fromkeys(score.protocol for score in sequences.values())
    measures = dict.fromkeys(score.measure for score in sequences.values() if score.measure != Measure())
    return Scores(
        protocol="+".join(protocol.name for protocol in protocols),
        rules=(*(rule.describe() for rule in protocols), *(rule.describe() for rule in measures)),
        combined=_fields(_summed(tallies)),
        sequences={name: _sequence_fields(score.tally) for name, score in sequences.items()},
        accounts={name: score.account for name, score in sequences.items() if score.account},
    )


def combine_classes(by_class: Mapping[str | None, Mapping[str, SequenceScore]]) -> Scores:
    """Classes add up by their counts, as in TrackEval's average over detections."""
    first = next(iter(by_class.values()))
    if len(by_class) == 1:
        return combine(first)
    summed = {}
    for name, score in first.items():
        tally = _summed([each[name].tally for each in by_class.values()]) | {"Frames": score.tally["Frames"]}
        summed[name] = replace(score, tally=tally, account=None)
    classes = {str(name): combine(each) for name, each in by_class.items()}
    rules = tuple(dict.fromkeys(rule for scores in classes.values() for rule in scores.rules))
    return replace(combine(summed), rules=rules, classes=classes)


def _summed(tallies: list[Tally]) -> Tally:
    return {name: sum(tally[name] for tally in tallies) for name in tallies[0]}


def _fields(tally: Tally) -> Fields:
    counts = {name: value for name, value in tally.items() if np.ndim(value) == 0}
    fields = {**clear_ratios(tally), **identity_ratios(tally), **counts, **hota_fields(tally)}
    fields |= gospa_fields(tally) if "GOSPA_sum" in tally else {}
    fields |= accuracy_fields(tally) if "RMSE_sum" in tally else {}
    fields |= {name: fields[same] for name, same in _MOTS_NAMES.items() if "Masks" in tally}
    return {name: np.asarray(value).tolist() for name, value in fields.items()}


def _sequence_fields(tally: Tally) -> Fields:
    if tally["GT_Dets"] > 0:
        return _fields(tally)
    # TrackEval's figures for a sequence without truth. Its false positives still count in the combination.
    ratios = [*clear_ratios(tally), *(_MOTS_NAMES if "Masks" in tally else ())]
    return _fields(tally) | dict.fromkeys(ratios, 0.0) | {"MLR": 1.0}
