"""A log of a sensor or of poses, whose columns go by their headings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mot_assoc.errors import InputError
from mot_assoc.formats.parsing import read_table
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import Table
from mot_assoc.formats.vocabulary import find_columns, spelled


@dataclass(frozen=True)
class NamedTable:
    path: Path
    table: Table  # with a column for each heading
    given: dict[str, int]  # the columns that the rig names itself

    def find(self, *names: str) -> dict[str, int]:
        """The column of each of these that the log has."""
        header = [
            "" if place in self.given.values() else each for place, each in enumerate(self.table.header or ())
        ]
        found = find_columns(replace(self.table, header=header), set(names) - set(self.given), if_empty=True)
        return {name: (found | self.given)[name] for name in names if name in found | self.given}

    def places(self, needed: Sequence[str], optional: Sequence[str] = (), remedy: str = "") -> dict[str, int]:
        places = self.find(*needed, *optional)
        if missing := [name for name in needed if name not in places]:
            raise _lacking(self.table, missing, remedy)
        return places


def read_named(path: Path, headings: Mapping[str, object] | None = None) -> NamedTable:
    """`headings` gives the file's own heading for some of our names."""
    table = read_table(Source(path), has_header=True)
    if table.header is None:
        raise InputError(f"{path} is empty; it needs a header with time and the names of its columns")
    words, wanted = (
        list(map(spelled, table.header)),
        {name: str(each) for name, each in (headings or {}).items()},
    )
    if missing := [heading for heading in wanted.values() if words.count(spelled(heading)) != 1]:
        raise _lacking(table, missing, "")
    for place in range(len(words), len(table.columns)):
        table.require(table.columns[place].astype(str) == "", place, "more values than the header has names")
    empty = [np.full(len(table), "", object)] * (len(words) - len(table.columns))
    given = {name: words.index(spelled(heading)) for name, heading in wanted.items()}
    return NamedTable(path, replace(table, columns=table.columns + empty), given)


def _lacking(table: Table, names: list[str], remedy: str) -> InputError:
    return table.error(
        -1, f"no column named {', '.join(names)}; the header has {', '.join(table.header or ())}{remedy}"
    )
