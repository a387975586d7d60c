"""What a format does, and what passes between formats and the rest. `registry.py` lists them all."""

import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.columns import with_headings
from mot_assoc.formats.parsing import open_table
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import Column, Table
from mot_assoc.metrics.comparison import Comparison, Side
from mot_assoc.metrics.events import Clip
from mot_assoc.metrics.masks import Masks
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.protocols import Protocol

RESULT_DECIMALS = 4


@dataclass(frozen=True)
class Sequence:
    """One video's files. `name` is safe as a file name; `title` is the name that its own files give."""

    name: str
    detections: Source | None = None
    truth: Source | None = None
    info: Source | None = None
    title: str = ""
    frame_rate: float | None = None
    image_size: tuple[int, int] | None = None  # width, height
    length: int | None = None
    labels: Source | None = None  # the names of the truth's classes, one a line
    regions: Source | None = None  # rows of the regions that the truth ignores

    @property
    def inputs(self) -> list[Path]:
        """The files on disk that it is read from."""
        sources = (self.detections, self.truth, self.info, self.labels, self.regions)
        return list(dict.fromkeys(source.path for source in sources if source))


@dataclass(frozen=True, kw_only=True)
class Part(Source):
    """One video of a file, which is parsed once for all of them."""

    table: Table = field(compare=False, repr=False)


@dataclass(frozen=True)
class Document:
    """One file or array of a sequence. It is read as a table at most once, and only if a format asks."""

    data: Any  # a `Source`, or a user's array
    name: str  # what errors call an array
    sequence: Sequence = field(default_factory=lambda: Sequence(""))
    columns: str | None = None  # the user's headings, in place of its own
    shape: str | None = None  # as the user stated it. None is whatever the document says of itself

    @cached_property
    def content(self) -> bytes:
        return bytes(self.data.read_bytes())

    @cached_property
    def table(self) -> Table:
        return self.with_headings(
            self.data.table if isinstance(self.data, Part) else open_table(self.data, self.name)
        )

    def with_headings(self, table: Table) -> Table:
        return (
            table if self.columns is None or type(table) is not Table else with_headings(table, self.columns)
        )

    @property
    def suffix(self) -> str:
        return Path(str(self.data)).suffix.lower() if isinstance(self.data, Source) else ""


@dataclass(frozen=True)
class Detections:
    """Rows in frame order. `order[i]` is the row of the file that row `i` came from."""

    frames: Ints
    boxes: Floats
    scores: Floats
    order: Ints
    classes: Ints  # empty if the file has none
    class_names: Column  # where the classes are names: the one that each stands for
    others: pd.DataFrame | None = None  # the user's other columns, in the file's order
    times: Floats | None = None  # of each row, where the file has them in place of frames
    shape: str = "box"
    shapes: Floats | None = None  # as in `Rows`
    masks: Column | None = None  # likewise, in the file's order
    keypoint_names: tuple[str, ...] = ()
    carried: Callable[[], pd.DataFrame] | None = None  # these three as in `Rows`
    origin: Mapping[str, Any] = field(default_factory=dict)
    unit: str | None = None

    @cached_property
    def other_columns(self) -> pd.DataFrame | None:
        return (
            self.carried().loc[self.others.index] if self.carried and self.others is not None else self.others
        )

    @property
    def first_frame(self) -> int:
        """The number of the video's first picture."""
        return int(self.frames.min(initial=self.origin.get("first_frame", 1)))

    @property
    def frame_rate(self) -> float | None:
        if self.times is None or len(self.times) == 0 or self.frames[-1] == self.frames[0]:
            return None
        return float((self.frames[-1] - self.frames[0]) / (self.times[-1] - self.times[0]))

    def times_of(self, frames: Ints) -> Floats:
        return (
            np.interp(frames, self.frames, self.times).round(3)
            if self.times is not None and len(frames)
            else np.empty(0)
        )

    def input_rows(self, places: Floats | Ints) -> Ints:
        """The row of the input that each of these came from; -1 stays."""
        rows = self.order if self.others is None else self.others.index.to_numpy()[self.order]
        return np.asarray(np.append(rows, -1)[places.astype(np.int64)])

    def others_of(self, places: Floats) -> list[dict[str, Any]]:
        """The filled cells that each of these has in the other columns; none for -1."""
        if (others := self.other_columns) is None:
            return [{}] * len(places)
        is_filled = others.notna() & ~others.astype(object).isin([np.inf, -np.inf, ""])
        names, cells = list(others), others.astype(object).where(is_filled, None).to_numpy()
        filled = [
            {name: cell for name, cell in zip(names, row, strict=True) if cell is not None}
            for row in cells[self.order].tolist()
        ]
        return [filled[place] if place >= 0 else {} for place in places.astype(np.int64).tolist()]

    def named(self, classes: Floats | Ints) -> Column:
        """As the file gave them, or -1."""
        codes = classes.astype(np.int64)
        return np.append(self.class_names, -1)[codes] if len(self.class_names) else codes


@dataclass(frozen=True)
class Tracks:
    """Ground truth or results, in frame order. `ids` count from 0 and index `labels`, the ids as written."""

    frames: Ints
    boxes: Floats
    ids: Ints
    labels: Column
    order: Ints
    shape: str = "box"
    shapes: Floats | None = None  # as in `Rows`; `boxes` are then their upright bounds
    areas: Floats | None = None  # of objects with keypoints

    def side(self) -> Side:
        boxes = self.shapes if self.shapes is not None and self.shape == "point" else self.boxes
        side = Side(self.frames, self.ids, self.labels, boxes, np.arange(len(self.ids)))
        return replace(side, shape=self.shape, shapes=self.shapes, areas=self.areas)


class Footage(NamedTuple):
    """Tracks to be drawn."""

    tracks: Tracks
    first_frame: int
    frame_rate: float
    solids: Floats | None = None  # upright 3D boxes, where the format has them
    masks: Masks | None = None  # likewise; an empty one for a row without


class Rules(NamedTuple):
    """How the user wants a sequence scored."""

    protocol: str = "auto"
    class_name: str | None = None
    measure: Measure = Measure()
    by_frame: bool = False  # the results have frames, so points with both frames and times go by frames


class Truth(typing.Protocol):
    """One sequence's ground truth with its rules, ready to score any number of results."""

    @property
    def tracks(self) -> Tracks: ...
    @property
    def protocol(self) -> Protocol: ...
    @property
    def measure(self) -> Measure: ...
    @property
    def clip(self) -> Clip: ...
    def compare(self, table: Table) -> tuple[Comparison, int]:
        """What counts of both sides, and the number of frames."""


class Format(ABC):
    """A format whose rows are boxes needs only a few of these methods if it extends `MotFormat`."""

    name: ClassVar[str]
    suffix: ClassVar[str] = ".txt"  # of the files that it writes, and finds in a folder
    can_write: ClassVar[bool] = False  # image tracks
    holds: ClassVar[tuple[str, ...]] = ("box",)  # the shapes that it writes
    protocols: ClassVar[tuple[str, ...]] = ()  # the names of the truth rules that it brings

    @abstractmethod
    def recognises(self, document: Document) -> bool: ...

    def find_sequences(self, root: Path) -> list[Sequence]:
        """Those of a folder, zip or file that has this format's own layout."""
        return []

    def read_rows(self, document: Document) -> Table:
        """The rows that `Truth.compare` takes as results."""
        return document.table

    def read_detections(self, document: Document) -> Detections:
        raise InputError(f"{document.table.name} holds {self.name} labels, not detections")

    @abstractmethod
    def read_truth(self, document: Document, rules: Rules) -> Truth: ...

    def read_by_class(
        self, document: Document, rules: Rules, names: list[str | None], results: Table
    ) -> Iterator[tuple[Truth, Table]]:
        """For each class: its truth, and results that hold all of that class."""
        return ((self.read_truth(document, rules._replace(class_name=name)), results) for name in names)

    @abstractmethod
    def read_classes(self, document: Document) -> set[str]:
        """Those that can be scored."""

    @abstractmethod
    def read_footage(self, document: Document) -> Footage: ...

    def read_aliases(self, document: Document) -> Mapping[str, str]:
        """The name of each class number, where the truth gives both."""
        return {}

    def write_tracks(self, path: Path, rows: Floats, detections: Detections, sequence: Sequence) -> None:
        """From rows of frame, id, left, top, width, height, score, class, place in `detections` or -1, and
        then the flat shape.
        """
        raise InputError(f"image tracks cannot be written as {self.name}")
