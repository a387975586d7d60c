"""Kernels as plain Python, under NUMBA_DISABLE_JIT=1: slow, but open to a debugger.

They get what compiled code has: fields of records as attributes, and arithmetic that never raises.
"""

import math
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

_MATH = SimpleNamespace(
    **vars(math)
    | {name: getattr(np, name) for name in ("sqrt", "exp", "expm1", "log", "log1p", "log2", "cos", "sin")}
)


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    @cache
    def prepared() -> Callable[..., Any]:  # not before the first call, when its module is complete
        names = {name: _with_attributes(value) for name, value in function.__globals__.items()}
        return FunctionType(
            function.__code__,
            names | {"math": _MATH},
            argdefs=function.__defaults__,
            closure=function.__closure__,
        )

    @wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return prepared()(*map(_with_attributes, arguments))

    return call


class _Record(np.void):  # type: ignore[misc]
    """Unlike in `np.record`, a field hides NumPy's own attribute of that name, such as `size`."""

    def __getattribute__(self, name: str) -> Any:
        if name in (super().__getattribute__("dtype").names or ()):
            return self[name]
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


@cache
def _record_type(layout: np.dtype[Any]) -> np.dtype[Any]:
    """The same layout, with `_Record` as the type of its rows at every depth."""
    if layout.subdtype:
        return np.dtype((_record_type(layout.base), layout.shape))
    if layout.fields is None:
        return layout
    fields = {name: (_record_type(kind), offset) for name, (kind, offset, *_) in layout.fields.items()}
    formats, offsets = zip(*fields.values(), strict=True)
    plain = {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": layout.itemsize}
    return np.dtype((_Record, np.dtype(plain)))  # type: ignore[call-overload]


def _with_attributes(value: Any) -> Any:
    if isinstance(value, np.dtype):
        return _record_type(value)
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return value.view(_record_type(value.dtype))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_with_attributes, value))
    return np.float64(value) if type(value) is float else value
