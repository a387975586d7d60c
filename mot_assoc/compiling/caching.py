"""Machine code on disk. numba has no public way to survive a damaged or full cache."""

from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache


def keep_on_disk(dispatcher: Any) -> None:
    with suppress(RuntimeError):  # no writable folder: compile in every process
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)
