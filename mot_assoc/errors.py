"""Errors that users can act on."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """An argument or a file cannot be used. The message names the cause."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the install command."""


def choose[T](what: str, name: object, options: Mapping[str, T]) -> T:
    """The option of that name, or an error that lists the names."""
    if not isinstance(name, str) or name not in options:
        raise InputError(f"{what} must be one of {', '.join(options)}; got {name!r}")
    return options[name]


def require(module: str, package: str) -> Any:
    """Import an optional dependency, which pip knows as `package`."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(f"this needs {module} ({error}). Run: pip install {package}") from error
