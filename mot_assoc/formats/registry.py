"""The one list of formats, and finding and opening their files without knowing which it is."""

from dataclasses import replace
from os import PathLike as OsPath
from pathlib import Path, PurePosixPath
from typing import Any

from mot_assoc.errors import InputError, choose
from mot_assoc.files import PathLike
from mot_assoc.formats.coco import CocoFormat
from mot_assoc.formats.cvat import CvatFormat
from mot_assoc.formats.format import Document, Format, Sequence
from mot_assoc.formats.kitti.format import KittiFormat
from mot_assoc.formats.masks.mots import MotsFormat
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.mot.layout import DETECTIONS, TRUTH
from mot_assoc.formats.shapes import PLURALS
from mot_assoc.formats.source import (
    TABLE_SUFFIXES,
    Source,
    check_unique_names,
    existing,
    is_hidden,
    is_single_file,
    is_zip,
    safe_name,
    zip_members,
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


def format_named(name: str | None, shape: str = "box") -> Format:
    """By default, the plainest that holds the shape."""
    writers = {each.name: each for each in reversed(FORMATS) if each.can_write}
    fitting = [each.name for each in writers.values() if shape in each.holds]
    writer = choose("format", fitting[0] if name is None else name, writers)
    if shape not in writer.holds:
        raise InputError(f"the format {name} cannot hold {PLURALS[shape]}; choose {' or '.join(fitting)}")
    return writer


def find_sequences(path: PathLike) -> list[Sequence]:
    """The sequences of a folder or zip, sorted by name, or the one sequence of a detection file."""
    root = existing(Path(path))
    sequences = _in_own_layout(root)
    if is_single_file(root):
        own = [each for each in sequences if _is_at(each.detections, root)]
        if len(own) > 1 or (own and own[0].truth == own[0].detections):  # the file lists its videos itself
            return [_as_detections(each) for each in own]
        return [replace(own[0] if own else Sequence(""), name=safe_name(root.stem), detections=Source(root))]
    if not sequences:
        raise InputError(
            f"{root} holds no sequence: no folder with {DETECTIONS} or {TRUTH}, and no label files"
        )
    return [_as_detections(each) for each in sequences]


def _as_detections(sequence: Sequence) -> Sequence:
    """A file that could be either detections or truth is not both."""
    return replace(sequence, truth=None) if sequence.truth == sequence.detections else sequence


def find_results(path: PathLike) -> tuple[dict[str, Source], bool]:
    """Results by their sequences' names, and whether they are all that one file or label folder holds."""
    root = existing(Path(path))
    own = {
        each.name: each.truth for each in _in_own_layout(root) if each.truth and each.truth == each.detections
    }
    return (own, True) if own else (find_files(root), is_single_file(root))


def find_truth(path: PathLike) -> list[Sequence]:
    """The sequences that have ground truth: in a format's own layout, or as one file for each."""
    root = existing(Path(path))
    sequences = [
        each for each in _in_own_layout(root) if not is_single_file(root) or _is_at(each.truth, root)
    ]
    sequences = sequences or [Sequence(name, truth=file) for name, file in find_files(root).items()]
    if not any(each.truth for each in sequences):
        raise InputError(f"{root} holds no ground truth: no <sequence>/{TRUTH} and no <sequence>.txt")
    return [each for each in sequences if each.truth]


def find_files(path: PathLike) -> dict[str, Source]:
    """Files by their names: one, all those in a zip, or those in a folder and its `data` folder."""
    root = existing(Path(path))
    if is_single_file(root):
        return {safe_name(root.stem): Source(root)}
    if is_zip(root):
        files = [(PurePosixPath(member), Source(root, member)) for member in zip_members(root)]
    else:
        paths = [*root.iterdir(), *root.glob("data/*")]
        files = [(PurePosixPath(file.name), Source(file)) for file in paths if not is_hidden(file.name)]
    # Scores and settings may lie beside tables, so other kinds of file count only where there is no table.
    for suffixes in (TABLE_SUFFIXES, [each.suffix for each in FORMATS]):
        if found := [
            (safe_name(file.stem), source) for file, source in files if file.suffix.lower() in suffixes
        ]:
            break
    check_unique_names(found)
    return dict(sorted(found))


def files_read_from(path: Path) -> list[Path]:
    """Every file on disk that scoring may read, given this path as truth or as results."""
    if not path.exists() or is_zip(path):
        return [path]
    inputs = [file for each in _in_own_layout(path) for file in each.inputs]
    return inputs or [source.path for source in find_files(path).values()]


def _in_own_layout(root: Path) -> list[Sequence]:
    return next(filter(None, (each.find_sequences(root) for each in FORMATS)), [])


def _is_at(source: Source | None, path: Path) -> bool:
    return source is not None and source.path.absolute() == path.absolute()
