"""Machine code on disk: one file for each kernel and signature.

numba's own cache has an index that parallel processes overwrite, ignores a folder that is read-only, fails
on a damaged file, and imports its whole compiler to load a function.
"""

import hashlib
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import parse_assembly
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from mot_assoc.errors import InputError
from mot_assoc.files import atomic_path


class NotKeptWarning(UserWarning):
    """No folder takes the machine code, so the next process has to compile it again."""


def cache_folders() -> list[Path]:
    """Code is read from any of them, and written to the first that takes it."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "mot_assoc")]
    return [Path(__file__).parents[1] / "__pycache__", Path(user_cache_dir("numba", False), "mot_assoc")]


class DiskCache(NullCache):  # type: ignore[misc]
    """The function's `__qualname__` has to change with its source, and with that of its callees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        for path in self._paths(signature, context):
            with suppress(Exception):  # a damaged pickle can raise anything
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            _warn(f"{self._function.__name__} holds an address, such as that of a large global array")
            return
        content, causes = dumps(_quick_to_load(result)), []
        for path in self._paths(signature, result.target_context):
            try:
                with atomic_path(path) as scratch:
                    scratch.write_bytes(content)
                return
            except (OSError, InputError) as error:
                causes.append(f"{path.parent}: {getattr(error, 'strerror', error)}")
        _warn(f"{'; '.join(causes)}. Set NUMBA_CACHE_DIR to a folder that can be written")

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        machine = (sys.implementation.cache_tag, numba.__version__, context.codegen().magic_tuple())
        key = hashlib.sha256(repr((signature, machine)).encode()).hexdigest()[:16]
        name = f"{self._function.__module__}.{self._function.__qualname__}.{key}.nbc"
        return [folder / name for folder in cache_folders()]


def _quick_to_load(result: Any) -> tuple[Any, ...]:
    """Without the bitcode, which only callers need, and without what would import numba's helpers."""
    (name, kind, (machine_code, _)), *rest, environments = result._reduce()
    entry = parse_assembly(f'define void @"{result.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}')
    own = [each for each in environments if not each.globals["__name__"].startswith("numba.")]
    return (name, kind, (machine_code, entry.as_bitcode())), *rest, own


def _warn(cause: str) -> None:
    warnings.warn(f"compiled code cannot be kept: {cause}", NotKeptWarning, stacklevel=1)
