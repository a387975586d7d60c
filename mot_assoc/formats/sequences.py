"""Where the sequences are: the MOTChallenge folder layout, on disk or in a zip."""

import configparser
import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from mot_assoc.errors import InputError
from mot_assoc.files import PathLike
from mot_assoc.formats.source import TABLE_SUFFIXES, Source, existing, is_hidden, is_zip, zip_members

DETECTIONS, TRUTH, INFO = "det/det.txt", "gt/gt.txt", "seqinfo.ini"
_DEEPEST_SEQUENCE = 3  # download/MOT17/train/MOT17-02-DPM


@dataclass(frozen=True)
class Sequence:
    """One video's files. `name` is safe as a file name; `title` is the name that `seqinfo.ini` gives."""

    name: str
    detections: Source | None = None
    truth: Source | None = None
    info: Source | None = None
    title: str = ""
    frame_rate: float | None = None
    image_size: tuple[int, int] | None = None  # width, height
    length: int | None = None

    @property
    def inputs(self) -> list[Path]:
        """The files on disk that it is read from."""
        sources = (self.detections, self.truth, self.info)
        return list(dict.fromkeys(source.path for source in sources if source))


def find_sequences(path: PathLike) -> list[Sequence]:
    """The sequences of a folder or zip, sorted by name, or the one sequence of a detection file."""
    root = existing(Path(path))
    if is_single_file(root):
        enclosing = _enclosing_sequence(root, DETECTIONS) or Sequence("")
        return [replace(enclosing, name=_safe_name(root.stem), detections=Source(root))]
    sequences = _in_layout(root)
    if not sequences:
        raise InputError(f"{root} holds no sequence: no folder with {DETECTIONS} or {TRUTH}")
    return sequences


def find_truth(path: PathLike) -> list[Sequence]:
    """The sequences that have ground truth: in the MOTChallenge layout, or as one table for each."""
    root = existing(Path(path))
    if is_single_file(root):
        return [_enclosing_sequence(root, TRUTH) or Sequence(_safe_name(root.stem), truth=Source(root))]
    sequences = _in_layout(root) or [Sequence(name, truth=table) for name, table in find_tables(root).items()]
    sequences = [sequence for sequence in sequences if sequence.truth]
    if not sequences:
        raise InputError(f"{root} holds no ground truth: no <sequence>/{TRUTH} and no <sequence>.txt")
    return sequences


def find_tables(path: PathLike) -> dict[str, Source]:
    """Tables by their names: one file, all those in a zip, or those in a folder and its `data` folder."""
    root = existing(Path(path))
    if is_single_file(root):
        return {_safe_name(root.stem): Source(root)}
    if is_zip(root):
        files = [(PurePosixPath(member), Source(root, member)) for member in zip_members(root)]
    else:
        paths = [*root.iterdir(), *root.glob("data/*")]
        files = [(PurePosixPath(file.name), Source(file)) for file in paths if not is_hidden(file.name)]
    tables = [
        (_safe_name(file.stem), source) for file, source in files if file.suffix.lower() in TABLE_SUFFIXES
    ]
    _check_unique_names(tables)
    return dict(sorted(tables))


def files_read_from(path: Path) -> list[Path]:
    """Every file on disk that scoring may read, given this path as truth or as results."""
    if not path.is_dir():
        beside = _enclosing_sequence(path, TRUTH) if path.is_file() else None
        return [path, *(beside.inputs if beside else ())]
    return list(_layout_files(path)) or [table.path for table in find_tables(path).values()]


def is_single_file(path: Path) -> bool:
    return not path.is_dir() and not is_zip(path)


def _enclosing_sequence(file: Path, place: str) -> Sequence | None:
    file = file.absolute()
    return _in_layout(file.parents[1])[0] if file.match(place) else None


def _in_layout(root: Path) -> list[Sequence]:
    if is_zip(root):
        files = {PurePosixPath(member): Source(root, member) for member in zip_members(root)}
        root_name = root.stem
    else:
        files = {PurePosixPath(*file.relative_to(root).parts): Source(file) for file in _layout_files(root)}
        root_name = Path(os.path.normpath(root.absolute())).name
    sequences = []
    for folder in sorted({file.parents[1] for file in files if file.match(DETECTIONS) or file.match(TRUTH)}):
        detections, truth, info = (files.get(folder / place) for place in (DETECTIONS, TRUTH, INFO))
        sequences.append(_with_info(Sequence(_safe_name(folder.name or root_name), detections, truth, info)))
    _check_unique_names((sequence.name, sequence.truth or sequence.detections) for sequence in sequences)
    return sorted(sequences, key=lambda sequence: sequence.name)


def _layout_files(folder: Path, depth: int = 0) -> Iterator[Path]:
    if (folder / DETECTIONS).is_file() or (folder / TRUTH).is_file():
        yield from (folder / place for place in (DETECTIONS, TRUTH, INFO) if (folder / place).is_file())
    elif depth < _DEEPEST_SEQUENCE:
        for child in folder.iterdir():
            if child.is_dir() and not is_hidden(child.name):
                yield from _layout_files(child, depth + 1)


def _with_info(sequence: Sequence) -> Sequence:
    if sequence.info is None:
        return sequence
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_file(sequence.info.read_bytes().decode("utf-8-sig").splitlines(), INFO)
    except (configparser.Error, UnicodeError) as error:
        raise InputError(f"{sequence.info} cannot be read: {' '.join(str(error).split())}") from None
    settings = {key: value for section in parser.values() for key, value in section.items()}

    def positive(key: str, whole: bool = True) -> float:
        """The setting, or 0 if it is not given."""
        text = settings.get(key.lower())
        if not text:
            return 0
        number = float(text) if re.fullmatch(r"\d+\.?\d*", text) else math.nan
        if not 0 < number < math.inf or (whole and not number.is_integer()):
            kind = "whole number" if whole else "number"
            raise InputError(f"{sequence.info}: {key} must be a positive {kind}; got {text!r}")
        return number

    width, height = int(positive("imWidth")), int(positive("imHeight"))
    return replace(
        sequence,
        title=settings.get("name", ""),
        frame_rate=positive("frameRate", whole=False) or None,
        image_size=(width, height) if width and height else None,
        length=int(positive("seqLength")) or None,
    )


def _safe_name(name: str) -> str:
    return re.sub(r'^\.|^$|[\\/:*?"<>|\x00-\x1f]', "_", name)


def _check_unique_names(named: Iterable[tuple[str, Source | None]]) -> None:
    seen: dict[str, Source | None] = {}
    for name, source in named:
        if name in seen:
            raise InputError(f"two sequences are named {name}: {seen[name]} and {source}")
        seen[name] = source
