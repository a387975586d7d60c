"""Where the sequences are: the MOTChallenge folder layout, on disk or in a zip."""

import configparser
import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mot_assoc.errors import InputError
from mot_assoc.formats.format import Sequence
from mot_assoc.formats.source import (
    Source,
    check_unique_names,
    is_hidden,
    is_single_file,
    is_zip,
    safe_name,
    zip_members,
)

DETECTIONS, TRUTH, INFO = "det/det.txt", "gt/gt.txt", "seqinfo.ini"
LABELS = "gt/labels.txt"  # as CVAT exports it
_DEEPEST_SEQUENCE = 3  # download/MOT17/train/MOT17-02-DPM


def sequences_in(root: Path) -> list[Sequence]:
    """Those of a folder or zip, sorted by name; or the one that a det.txt or gt.txt belongs to."""
    if not is_single_file(root):
        return _in_layout(root)
    file = root.absolute()
    return _in_layout(file.parents[1]) if file.match(DETECTIONS) or file.match(TRUTH) else []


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
        sequences.append(
            _with_info(
                Sequence(
                    safe_name(folder.name or root_name),
                    detections,
                    truth,
                    info,
                    labels=files.get(folder / LABELS),
                )
            )
        )
    check_unique_names((sequence.name, sequence.truth or sequence.detections) for sequence in sequences)
    return sorted(sequences, key=lambda sequence: sequence.name)


def _layout_files(folder: Path, depth: int = 0) -> Iterator[Path]:
    if (folder / DETECTIONS).is_file() or (folder / TRUTH).is_file():
        yield from (
            folder / place for place in (DETECTIONS, TRUTH, INFO, LABELS) if (folder / place).is_file()
        )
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
