"""A file to read, on disk or inside a zip."""

import lzma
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
# zipfile lets its unpackers' errors through. bzip2's is OSError; a password or an unknown method gives
# RuntimeError, a name that is not UTF-8 ValueError, and a wild offset OverflowError.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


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
            entry = _entries(archive).get(self.member)
            if entry is None:
                raise InputError(f"{self} does not exist")
            self._check_size(entry.file_size)
            with archive.open(entry) as member:
                return member.read(entry.file_size)  # never more, whatever the packed data holds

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
        sizes = {
            name: entry.file_size
            for name, entry in _entries(archive).items()
            if name.lower().endswith(_LISTED_SUFFIXES) and not any(map(is_hidden, Path(name).parts))
        }
    size = sum(sizes.values())
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to {size:,} bytes of text; the limit is {MAX_UNPACKED_BYTES:,}")
    return list(sizes)


def _entries(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """By name, with slashes where some Windows tools write backslashes."""
    return {entry.filename.replace("\\", "/"): entry for entry in archive.infolist()}


@contextmanager
def _open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except InputError:
        raise
    except _ZIP_ERRORS as error:
        raise InputError(f"{path} cannot be read as a zip: {error}") from None
