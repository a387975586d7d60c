"""numba's compiler, less the work that plain kernels do not need."""

from functools import cache
from types import CodeType
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import PassManager

_UNUSED = (
    untyped_passes.WithLifting,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.DumpParforDiagnostics,
)
_FOR_INNER_FUNCTIONS = (untyped_passes.InlineClosureLikes, untyped_passes.MakeFunctionToJitFunction)


class LeanCompiler(CompilerBase):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.typingctx = _typing_for(self.state.typingctx, self.state.flags.get_mangle_string())

    def define_pipelines(self) -> list[Any]:
        has_inner = any(isinstance(each, CodeType) for each in self.state.func_id.code.co_consts)
        skipped = _UNUSED if has_inner else _UNUSED + _FOR_INNER_FUNCTIONS
        passes = _Untimed("kernel")
        for kind, description in DefaultPassBuilder.define_nopython_pipeline(self.state).passes:
            if kind not in skipped:
                passes.add_pass(kind, description)
        passes.finalize()
        return [passes]


class _Untimed(PassManager):  # type: ignore[misc]
    def _runPass(self, _: int, step: Any, state: Any) -> None:
        """numba would spell out every record type for a log, and check its own work, around each pass."""
        step.analysis = self._analysis
        step.run_pass(state)


class _RememberingTyping:
    """numba tries each of its rules for `a + b` again at every `+`, in every round of type inference."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._signatures: dict[Any, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = (function, *arguments, *dict(keywords).items())
        if self._signatures.get(key) is None:
            self._signatures[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self._signatures[key]


@cache
def _typing_for(context: Any, options: str) -> _RememberingTyping:
    """One for each set of options, because numba compiles its own helpers under the caller's."""
    return _RememberingTyping(context)
