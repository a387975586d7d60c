"""The one list of formats, and opening their files without knowing which it is."""

from os import PathLike as OsPath
from pathlib import Path
from typing import Any

from mot_assoc.errors import InputError, choose
from mot_assoc.formats.coco import CocoFormat
from mot_assoc.formats.cvat import CvatFormat
from mot_assoc.formats.format import Document, Format, Sequence
from mot_assoc.formats.kitti.format import KittiFormat
from mot_assoc.formats.masks.mots import MotsFormat
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.mot.rules import VISDRONE, VISDRONE_CLASSES
from mot_assoc.formats.shapes import PLURALS
from mot_assoc.formats.source import (
    Source,
)
from mot_assoc.formats.tables import CsvFormat, ParquetFormat
from mot_assoc.formats.timed.format import TimedFormat
from mot_assoc.formats.yolo import YoloFormat

# The first that recognises a document reads it, so those that go by a suffix come first.
FORMATS: list[Format] = [
    YoloFormat(),
    CocoFormat(),
    CvatFormat(),
    ParquetFormat(),
    MotsFormat(),
    KittiFormat(),
    TimedFormat(),
    CsvFormat(),
    MotFormat(),
]


def open_document(
    data: Any,
    name: str,
    protocol: str = "auto",
    sequence: Sequence | None = None,
    columns: str | None = None,
    shape: str | None = None,
) -> tuple[Format, Document]:
    """A path, a `Source` or an array, and its format among those that know the protocol."""
    check_protocol(protocol)
    source = Source(Path(data)) if isinstance(data, str | OsPath) else data
    document = Document(source, name, sequence or Sequence(name), columns, shape)
    candidates = [each for each in FORMATS if protocol == "auto" or protocol in each.protocols]
    return next((each for each in candidates if each.recognises(document)), candidates[-1]), document


def check_protocol(protocol: str) -> None:
    choose(
        "protocol",
        protocol,
        dict.fromkeys(["auto", *(name for each in FORMATS[::-1] for name in each.protocols)]),
    )


def classes_of_protocol(protocol: str) -> tuple[str, ...]:
    """Those that a benchmark scores one by one, if it does."""
    return VISDRONE_CLASSES if protocol == VISDRONE.name else ()


def format_named(name: str | None, shape: str = "box") -> Format:
    """By default, the plainest that holds the shape."""
    writers = {each.name: each for each in reversed(FORMATS) if each.can_write}
    fitting = [each.name for each in writers.values() if shape in each.holds]
    writer = choose("format", fitting[0] if name is None else name, writers)
    if shape not in writer.holds:
        raise InputError(f"the format {name} cannot hold {PLURALS[shape]}; choose {' or '.join(fitting)}")
    return writer
