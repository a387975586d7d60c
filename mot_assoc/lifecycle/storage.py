"""A tracker's state on disk: a NumPy archive of plain arrays, which runs no code when it is loaded."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, atomic_path

FORMAT_VERSION = 3
MAX_STATE_BYTES = 8 * 2**30


def save_state(path: PathLike, kind: str, state: dict[str, Any]) -> None:
    """Write a dictionary whose values are arrays, or else anything that JSON can hold."""
    arrays: dict[str, Any] = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    plain = {name: value for name, value in state.items() if name not in arrays}
    header = json.dumps({"kind": kind, "version": FORMAT_VERSION, "state": plain})
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)


def load_state(path: PathLike, kind: str) -> dict[str, Any]:
    if not Path(path).is_file():
        raise InputError(f"{path} does not exist")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_STATE_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_STATE_BYTES:,} bytes")
            if member := archive.testzip():  # NumPy would parse an array's header before its checksum
                raise ValueError(f"{member} fails its checksum")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").tobytes())
        found, version, state = header["kind"], int(header["version"]), dict(header["state"])
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        EOFError,
        OSError,  # an offset before the start of the file
        RuntimeError,  # a flag that asks for a password or an unknown compression
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path} is not a saved tracker, or is damaged: {error}") from None
    if found != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade mot-assoc to read it")
    return state | arrays | {"version": version}


def with_fields(records: Records, older: Records, but: tuple[str, ...] = ()) -> Records:
    """`records`, after taking the values of every field that the older layout has under the same name."""
    for name in set(records.dtype.names or ()) & set(older.dtype.names or ()) - set(but):
        if records.dtype[name].base.names:
            with_fields(records[name], older[name])
        else:
            records[name] = older[name]
    return records
