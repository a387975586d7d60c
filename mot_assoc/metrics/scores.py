"""All metrics of a sequence, and their combination over sequences."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mot_assoc.errors import InputError
from mot_assoc.metrics.clear import clear_ratios, tally_clear
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.metrics.hota import hota_fields, tally_hota
from mot_assoc.metrics.identity import identity_ratios, tally_identity
from mot_assoc.metrics.links import find_links
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.protocols import Protocol
from mot_assoc.metrics.tally import Fields, Tally


@dataclass(frozen=True)
class SequenceScore:
    """One sequence's counts, and the rules under which they were taken."""

    tally: Tally
    protocol: Protocol
    measure: Measure


@dataclass(frozen=True, repr=False)
class Scores:
    """TrackEval's fields, with ratios as fractions. `rules` says in words what `protocol` names."""

    protocol: str
    rules: tuple[str, ...]
    combined: Fields
    sequences: dict[str, Fields]

    def as_dict(self) -> dict[str, Any]:
        return {"protocol": self.protocol, "combined": self.combined, "sequences": self.sequences}

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={self.combined[name]:.4f}" for name in ("HOTA", "MOTA", "IDF1"))
        return f"Scores({figures}, protocol={self.protocol!r}, {len(self.sequences)} sequences)"


def tally_all(comparison: Comparison, n_frames: int, threshold: float = 0.5) -> Tally:
    """`threshold` is the least similarity of a match for CLEAR and Identity."""
    truth, results = comparison.truth, comparison.results
    links = find_links(comparison)
    return {
        **tally_clear(comparison, threshold),
        **tally_identity(comparison, links, threshold),
        **tally_hota(comparison, links),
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
        combined=_fields({name: sum(tally[name] for tally in tallies) for name in tallies[0]}),
        sequences={name: _sequence_fields(score.tally) for name, score in sequences.items()},
    )


def _fields(tally: Tally) -> Fields:
    counts = {name: value for name, value in tally.items() if np.ndim(value) == 0}
    fields = {**clear_ratios(tally), **identity_ratios(tally), **counts, **hota_fields(tally)}
    return {name: np.asarray(value).tolist() for name, value in fields.items()}


def _sequence_fields(tally: Tally) -> Fields:
    if tally["GT_Dets"] > 0:
        return _fields(tally)
    # TrackEval's figures for a sequence without truth. Its false positives still count in the combination.
    return _fields(tally) | dict.fromkeys(clear_ratios(tally), 0.0) | {"MLR": 1.0}
