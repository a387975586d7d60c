"""The one place where functions are compiled."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_CALLED_ACROSS_FOLDERS = ("assignment", "association", "motion", "lifecycle")
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


def kernel(function: F, **options: Any) -> F:
    """Compile on first call, release the GIL while running, and keep the machine code on disk."""
    # numba checks only a function's own file, so a cached caller would keep an outdated callee.
    function.__qualname__ += "_" + _digest_of_sources(function.__module__.split(".")[1])
    for_python = numba.njit(function, nogil=True, pipeline_class=_Announced, **_OPTIONS, **options)
    with suppress(RuntimeError):  # no writable cache folder: compile in every process
        for_python.enable_caching()

    @cache
    def for_kernels() -> Any:
        return numba.njit(function, no_cpython_wrapper=True, pipeline_class=_LinkOnly, **_OPTIONS, **options)

    # Other kernels call that twin, and without literal types, for each of which it would compile again.
    for_python.get_overload = lambda signature: for_kernels().get_overload(signature)
    for_python.get_call_template = lambda types, keywords: for_kernels().get_call_template(
        [numba.types.unliteral(each) for each in types], keywords
    )
    return cast(F, for_python)


def in_place_kernel(function: F) -> F:
    """Neither allocates nor returns arrays, and so skips reference counting. It is inlined."""
    return kernel(function, _nrt=False, forceinline=True)


class _Announced(Compiler):  # type: ignore[misc]
    """numba makes one only for code that is not in its cache."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        _announce_once()


@cache
def _announce_once() -> None:
    logging.getLogger("mot_assoc").warning("mot-assoc is compiling. This happens on first use, and is kept.")


class _LinkOnly(Compiler):  # type: ignore[misc]
    """Stops at LLVM's intermediate code.

    numba would optimise a callee and make machine code of it, and then do both again inside each caller, at
    every level. Doing it once, in the kernel that Python calls, shortens the first run by a third.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.flags.no_compile = True
        self.state.library = _UnoptimisedLibrary(self.state.targetctx.codegen(), "callee")

    def compile_extra(self, function: Any) -> Any:
        result = super().compile_extra(function)
        key = object().__sizeof__  # there is no entry point, but numba looks callees up by a built-in method
        result.target_context.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class _UnoptimisedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _digest_of_sources(folder: str) -> str:
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for name in (*_CALLED_ACROSS_FOLDERS, folder):
        for path in sorted(_PACKAGE.glob(f"{name}/*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
