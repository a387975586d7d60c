"""A file to read, on disk or inside a zip."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mot_assoc.errors import InputError

MAX_FILE_BYTES = 2**30
MAX_UNPACKED_BYTES = 4 * 2**30
TABLE_SUFFIXES = (".txt", ".csv", ".tsv")
_LISTED_SUFFIXES = (*TABLE_SUFFIXES, ".ini", ".json", ".xml", ".parquet")


@dataclass(frozen=True)
class Source:
    """The file at `path`, or its `member` if it is a zip."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return str(self.path) if self.member is None else f"{self.path}/{self.member}"

    def read_bytes(self) -> bytes:
        if self.member is None:
            self._check_size(existing(self.path).stat().st_size)
            return self.path.read_bytes()
        with _open_zip(self.path) as archive:
            size = archive.getinfo(self.member).file_size
            self._check_size(size)
            with archive.open(self.member) as member:
                return member.read(size)  # never more, whatever the packed data holds

    def _check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise InputError(f"{self} has {size:,} bytes; the limit for one file is {MAX_FILE_BYTES:,}")


def existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    return path


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def is_single_file(path: Path) -> bool:
    return not path.is_dir() and not is_zip(path)


def safe_name(name: str) -> str:
    return re.sub(r'^\.|^$|[\\/:*?"<>|\x00-\x1f]', "_", name)


def check_unique_names(named: Iterable[tuple[str, Source | None]]) -> None:
    seen: dict[str, Source | None] = {}
    for name, source in named:
        if name in seen:
            raise InputError(f"two sequences are named {name}: {seen[name]} and {source}")
        seen[name] = source


def is_hidden(name: str) -> bool:
    """Whether a file or folder is one that tools leave behind."""
    return name.startswith(".") or name == "__MACOSX"


def zip_members(path: Path) -> list[str]:
    """The names of the tables and settings in a zip. Images are never unpacked, and so do not count."""
    with _open_zip(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(_LISTED_SUFFIXES)
            and not any(is_hidden(part) for part in Path(member.filename).parts)
        ]
    size = sum(member.file_size for member in members)
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to {size:,} bytes of text; the limit is {MAX_UNPACKED_BYTES:,}")
    return [member.filename for member in members]


@contextmanager
def _open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # the last: a password
        raise InputError(f"{path} cannot be read as a zip: {error}") from None
