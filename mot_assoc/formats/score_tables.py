"""Scores and events as CSV files, for several trackers at once."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, refuse_to_overwrite
from mot_assoc.formats.sequences import files_read_from
from mot_assoc.formats.writing import write_csv
from mot_assoc.metrics.scores import Scores


def check_outputs(inputs: list[Path], outputs: list[Path]) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("two outputs are the same file")
    if outputs:
        refuse_to_overwrite([file for path in inputs for file in files_read_from(path)], outputs)


def write_fields(path: PathLike, trackers: Mapping[str, Scores]) -> None:
    """A row for each tracker, class and sequence. Ratios are fractions, and HOTA's curves are left out."""
    rows = [
        {"tracker": tracker, "class": class_name, "sequence": sequence}
        | {name: value for name, value in fields.items() if not isinstance(value, list)}
        for tracker, scores in trackers.items()
        for class_name, part in [*scores.classes.items(), ("all", scores)]
        for sequence, fields in [*part.sequences.items(), ("COMBINED", part.combined)]
    ]
    write_csv(path, pd.DataFrame(rows))


def write_events(path: PathLike, trackers: Mapping[str, Scores]) -> None:
    events = pd.concat({name: scores.events() for name, scores in trackers.items()}, names=["tracker"])
    write_csv(path, events.reset_index("tracker"))
