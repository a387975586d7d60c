"""Kernels that call kernels. This uses numba's private classes, so pyproject.toml bounds its version."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


def link_into_callers(dispatcher: Any, function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Have other kernels call a twin that stops at LLVM's intermediate code.

    numba would optimise a callee and make machine code of it, and then do both again inside each caller, at
    every level. With its public API alone, the first `demo` takes 1.7 times as long.
    """

    @cache
    def twin() -> Any:
        return numba.njit(function, no_cpython_wrapper=True, pipeline_class=_LinkOnly, **options)

    dispatcher.get_overload = lambda signature: twin().get_overload(signature)
    # Without literal types, for each of which it would compile again.
    dispatcher.get_call_template = lambda types, keywords: twin().get_call_template(
        [numba.types.unliteral(each) for each in types], keywords
    )


class Announcing(Compiler):  # type: ignore[misc]
    """numba makes one only for code that is not in its cache."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        _announce_once()


@cache
def _announce_once() -> None:
    logging.getLogger("mot_assoc").warning("mot-assoc is compiling. This happens on first use, and is kept.")


class _LinkOnly(Compiler):  # type: ignore[misc]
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
