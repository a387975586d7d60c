"""Kernels that call kernels. This uses numba's private classes, so pyproject.toml bounds its version."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary

from mot_assoc.compiling.announcing import announced
from mot_assoc.compiling.passes import LeanCompiler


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


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """numba would also set up its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _UnoptimisedLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Announcing(LeanCompiler):
    """For a kernel that Python calls. numba makes one only for code that is not in the cache."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with announced(function.__module__):
            return super().compile_extra(function)


class _LinkOnly(LeanCompiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        self.state.library = _UnoptimisedLibrary(self.state.targetctx.codegen(), "callee")
        result = super().compile_extra(function)
        key = object().__sizeof__  # there is no entry point, but numba looks callees up by a built-in method
        result.target_context.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)
