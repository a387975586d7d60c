"""Finding the sequences, truth and results under a path, in whichever format they are."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mot_assoc.errors import InputError
from mot_assoc.files import PathLike
from mot_assoc.formats.columns import videos_in
from mot_assoc.formats.format import Part, Sequence
from mot_assoc.formats.mot.layout import DETECTIONS, TRUTH
from mot_assoc.formats.registry import FORMATS, open_document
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
from mot_assoc.formats.table import Table

_UAVDT_TRUTH = re.compile(r"(.+)_gt(_ignore|_whole)?", re.IGNORECASE)


def find_sequences(path: PathLike, columns: str | None = None) -> list[Sequence]:
    """The sequences of a folder or zip, sorted by name, or those of a detection file."""
    root = existing(Path(path))
    sequences = _in_own_layout(root)
    if is_single_file(root):
        own = [each for each in sequences if _is_at(each.detections, root)]
        if len(own) > 1 or (own and own[0].truth == own[0].detections):  # the file lists its videos itself
            return [_as_detections(each) for each in own]
        first = own[0] if own else Sequence("")
        return [replace(first, name=name, detections=each) for name, each in _videos(root, columns).items()]
    if not sequences:
        raise InputError(
            f"{root} holds no sequence: no folder with {DETECTIONS} or {TRUTH}, and no label files"
        )
    return [_as_detections(each) for each in sequences]


def _as_detections(sequence: Sequence) -> Sequence:
    """A file that could be either detections or truth is not both."""
    return replace(sequence, truth=None) if sequence.truth == sequence.detections else sequence


def find_results(path: PathLike, columns: str | None = None) -> tuple[dict[str, Source], bool]:
    """Results by their sequences' names, and whether they are all that one file or label folder holds."""
    root = existing(Path(path))
    own = {
        each.name: each.truth for each in _in_own_layout(root) if each.truth and each.truth == each.detections
    }
    if own or is_single_file(root):
        return own or _videos(root, columns), True
    return find_files(root), False


def find_truth(path: PathLike, columns: str | None = None) -> list[Sequence]:
    """The sequences that have ground truth: in a format's own layout, or as one file for each."""
    root = existing(Path(path))
    sequences = [
        each for each in _in_own_layout(root) if not is_single_file(root) or _is_at(each.truth, root)
    ]
    if not sequences:
        files = _videos(root, columns) if is_single_file(root) else find_files(root)
        sequences = _as_uavdt(root, files) or [Sequence(name, truth=file) for name, file in files.items()]
    if not any(each.truth for each in sequences):
        raise InputError(f"{root} holds no ground truth: no <sequence>/{TRUTH} and no <sequence>.txt")
    return [each for each in sequences if each.truth]


def _videos(file: Path, columns: str | None) -> dict[str, Source]:
    """Those that a table names in a column, or else the file as one."""
    if file.suffix.lower() not in (*TABLE_SUFFIXES, ".parquet"):
        return {safe_name(file.stem): Source(file)}
    reader, document = open_document(file, file.name, columns=columns)
    table = reader.read_rows(document)
    if type(table) is not Table:
        return {safe_name(file.stem): Source(file)}
    parts = [(safe_name(name), Part(file, table=each)) for name, each in videos_in(table).items()]
    check_unique_names(parts)
    return dict(parts) or {safe_name(file.stem): Part(file, table=table)}


def _as_uavdt(root: Path, files: dict[str, Source]) -> list[Sequence]:
    """X_gt.txt, with the regions of X_gt_ignore.txt. X_gt_whole.txt is for scoring detectors."""
    if is_single_file(root) and (regions := root.with_stem(f"{root.stem}_ignore")).is_file():
        files = files | {regions.stem: Source(regions)}
    names = [_UAVDT_TRUTH.fullmatch(name) for name in files]
    if not all(names) or not any(name.lower().endswith("_ignore") for name in files):
        return []
    return [
        Sequence(name[1], truth=files[name[0]], regions=files.get(f"{name[0]}_ignore"))
        for name in names
        if name and not name[2]
    ]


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
    files = {} if inputs else find_files(path)
    regions = [file for each in _as_uavdt(path, files) for file in each.inputs]
    return [*inputs, *regions, *(source.path for source in files.values())]


def _in_own_layout(root: Path) -> list[Sequence]:
    return next(filter(None, (each.find_sequences(root) for each in FORMATS)), [])


def _is_at(source: Source | None, path: Path) -> bool:
    return source is not None and source.path.absolute() == path.absolute()
