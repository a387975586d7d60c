"""The one place where functions are compiled."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_CALLED_ACROSS_FOLDERS = ("kernel", "assignment", "association", "motion", "lifecycle")


def kernel(function: F, **options: Any) -> F:
    """Compile on first call, release the GIL while running, and keep the machine code on disk."""
    # numba checks only a function's own file, so a cached caller would keep an outdated callee.
    function.__qualname__ += "_" + _digest_of_sources(function.__module__.split(".")[1])
    for_python = _cached_jit(function, nogil=True, **options)
    # Other kernels call a twin. It compiles faster without the Python wrapper, and only once, where
    # numba would compile it again for every constant argument.
    function.__qualname__ += "_inner"
    for_kernels = _cached_jit(function, no_cpython_wrapper=True, **options)
    for_python.get_overload = for_kernels.get_overload
    for_python.get_call_template = lambda types, keywords: for_kernels.get_call_template(
        [numba.types.unliteral(each) for each in types], keywords
    )
    return cast(F, for_python)


def in_place_kernel(function: F) -> F:
    """Neither allocates nor returns arrays, and so skips reference counting. It is inlined."""
    return kernel(function, _nrt=False, forceinline=True)


def _cached_jit(function: F, **options: Any) -> Any:
    compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # no writable cache folder: compile in every process
        compiled.enable_caching()
    return compiled


@cache
def _digest_of_sources(part: str) -> str:
    digest = hashlib.sha256()
    for name in (*_CALLED_ACROSS_FOLDERS, part):
        for path in sorted([*_PACKAGE.glob(f"{name}.py"), *_PACKAGE.glob(f"{name}/*.py")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
