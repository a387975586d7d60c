"""Tells the user that code is being compiled. It imports no numba, so that any command may listen."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

# Called with a module's name. The block that it returns lasts while a kernel of that module compiles.
type Display = Callable[[str], AbstractContextManager[object]]

_displays: list[Display] = []


def announced(module: str) -> AbstractContextManager[object]:
    if _displays:
        return _displays[-1](module)
    _log_once()
    return nullcontext()


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Use this display in place of the one line in the log."""
    _displays.append(display)
    try:
        yield
    finally:
        _displays.pop()


@cache
def _log_once() -> None:
    logging.getLogger("mot_assoc").warning("mot-assoc is compiling. This happens on first use, and is kept.")
