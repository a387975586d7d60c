"""The decorators through which every function is compiled."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numba

from mot_assoc.compiling.caching import DiskCache
from mot_assoc.compiling.interpreting import interpreted
from mot_assoc.compiling.linking import Announcing, link_into_callers

_PACKAGE = Path(__file__).parents[1]
_CALLED_ACROSS_FOLDERS = ("compiling", "assignment", "association", "motion", "lifecycle")
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}
_IN_PLACE = {"_nrt": False, "forceinline": True}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first call, release the GIL while running, and keep the machine code on disk."""
    return _compiled(function, _OPTIONS)


def in_place_kernel[F: Callable[..., Any]](function: F) -> F:
    """Neither allocates nor returns arrays, and so skips reference counting. It is inlined."""
    return _compiled(function, _OPTIONS | _IN_PLACE)


def called_kernel[F: Callable[..., Any]](function: F) -> F:
    """An in-place kernel that is not inlined: for a large one with several callers, to compile it once."""
    return _compiled(function, _OPTIONS | {"_nrt": False})


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """An in-place kernel whose sums may be taken in any order, so that they are vectorised."""
    return _compiled(function, _OPTIONS | {"_nrt": False, "fastmath": {"reassoc"}})


def with_fixed_types[F: Callable[..., Any]](function: F) -> F:
    """Call a kernel without looking at the types of its arguments, except in the first call.

    For tuples of many arrays, that look takes a fifth of a small step. The caller must see to it that every
    argument keeps its type, and every array its dtype, number of axes and C order.
    """
    if numba.config.DISABLE_JIT:
        return function
    compiled: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not compiled:
            compiled.append(cast(Any, function).compile(tuple(map(numba.typeof, arguments))))
        return compiled[0](*arguments)

    return cast(F, call)


def as_argument(records: Any) -> Any:
    """The one record of an array, for Python to pass to kernels, which may change it.

    `records[0]` would do, but NumPy spells out its layout at every call, which takes ten times as long.
    """
    if numba.config.DISABLE_JIT:
        return records[0]
    return SimpleNamespace(data=records.view("u1").data, _numba_type_=_type_of_record(records.dtype))


_type_of_record = cache(numba.from_dtype)


def _compiled[F: Callable[..., Any]](function: F, options: dict[str, Any]) -> F:
    if numba.config.DISABLE_JIT:
        return cast(F, interpreted(function))
    # numba checks only a function's own file, so a cached caller would keep an outdated callee.
    function.__qualname__ += (
        "_" + _digest_of_sources(function.__code__.co_filename) + _digest_of_parts(function)
    )
    dispatcher = numba.njit(function, nogil=True, pipeline_class=Announcing, **options)
    dispatcher._cache = DiskCache(function)
    link_into_callers(dispatcher, function, options)
    return cast(F, dispatcher)


def _digest_of_parts(function: Callable[..., Any]) -> str:
    """Tells apart the kernels that one factory makes, by the kernels that each closes over."""
    parts = [cell.cell_contents for cell in function.__closure__ or ()]
    names = [(part.__module__, part.__qualname__) for part in parts if callable(part)]
    return hashlib.sha256(repr(names).encode()).hexdigest()[:6] if names else ""


@cache
def _digest_of_sources(file: str) -> str:
    """Of all that a kernel in this file may call."""
    path = Path(file)
    own = _PACKAGE / path.relative_to(_PACKAGE).parts[0] if path.is_relative_to(_PACKAGE) else path
    digests = [_digest_of(_PACKAGE / place) for place in (*_CALLED_ACROSS_FOLDERS, own)]
    return hashlib.sha256(repr((numba.config.BOUNDSCHECK, digests)).encode()).hexdigest()[:12]


@cache
def _digest_of(place: Path) -> bytes:
    files = [place] if place.is_file() else sorted(place.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
