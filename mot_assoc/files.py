"""Outputs that are written whole or not at all."""

import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mot_assoc.errors import InputError

type PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A scratch path to write to, whose content goes to `path` if the block ends without an error.

    A link, a pipe or a device stays what it is, and a file keeps its mode. An `OSError` names `path`.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        old = target.stat()
    except FileNotFoundError:
        old = None
    # A rename would put a plain file in place of a pipe or a device, and part a file from its other names.
    renames = old is None or (stat.S_ISREG(old.st_mode) and old.st_nlink == 1)
    real = target.resolve()
    scratch = (
        real.parent if renames else Path(tempfile.gettempdir())
    ) / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        scratch.touch(0o666 if old is None else 0o600)  # what is private is so while it is written, too
        yield scratch
        if renames:
            if old is not None:
                scratch.chmod(stat.S_IMODE(old.st_mode))
            scratch.replace(real)
        else:
            with scratch.open("rb") as content, target.open("wb") as output:
                shutil.copyfileobj(content, output)
    except OSError as error:
        if error.filename is not None and str(error.filename) != str(scratch):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None
    finally:
        with suppress(OSError):  # on a read-only disk, this error would hide the first
            scratch.unlink()


def refuse_file_as_folder(out: PathLike) -> None:
    if Path(out).exists() and not Path(out).is_dir():
        raise InputError(f"{out} is a file; the output must be a folder")


def refuse_to_overwrite(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Raise if an output is one of the inputs, under any name or link."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    protected = {identity(path) for path in inputs if path.exists()}
    for output in outputs:
        if output.exists() and identity(output) in protected:
            raise InputError(f"{output} is an input and would be overwritten; choose another output")
