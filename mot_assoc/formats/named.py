"""A log whose columns go by their headings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mot_assoc.errors import InputError
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import Table, read_table

_SHORT = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "alt": "altitude", "timestamp": "time"}


@dataclass(frozen=True)
class NamedTable:
    path: Path
    table: Table  # with a column for each heading
    names: list[str]  # the headings, in our spelling

    def places(self, needed: Sequence[str], optional: Sequence[str] = (), remedy: str = "") -> dict[str, int]:
        for name in (*needed, *optional):
            if self.names.count(name) > 1:
                raise self.table.error(-1, f"two columns are named {name}")
        if missing := [name for name in needed if name not in self.names]:
            found = ", ".join(self.names)
            raise self.table.error(
                -1, f"no column named {', '.join(missing)}; the header has {found}{remedy}"
            )
        return {name: self.names.index(name) for name in (*needed, *optional) if name in self.names}


def read_named(path: Path, headings: Mapping[str, object] | None = None) -> NamedTable:
    """`headings` gives the file's own heading for some of our names."""
    table = read_table(Source(path), has_header=True)
    if table.header is None:
        raise InputError(f"{path} is empty; it needs a header with time and the names of its columns")
    names = [_spelled(heading) for heading in table.header]
    ours = {_spelled(heading): name for name, heading in (headings or {}).items()}
    if missing := [heading for heading in ours if heading not in names]:
        raise table.error(-1, f"no column named {', '.join(missing)}; the header has {', '.join(names)}")
    names = [ours.get(name, "" if name in ours.values() else name) for name in names]
    names = [name if _SHORT.get(name) in (None, *names) else _SHORT[name] for name in names]
    for place in range(len(names), len(table.columns)):
        table.require(table.columns[place].astype(str) == "", place, "more values than the header has names")
    empty = [np.full(len(table), "", object)] * (len(names) - len(table.columns))
    return NamedTable(path, replace(table, columns=table.columns + empty), names)


def _spelled(heading: object) -> str:
    return re.sub(r"[\s-]+", "_", str(heading).strip().lower())
