"""One job for each sequence, on all cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mot_assoc.errors import InputError

T = TypeVar("T")


def run_each(
    job: Callable[[str], T], names: list[str], progress: Callable[[int, int], None] | None = None
) -> tuple[dict[str, T], dict[str, str]]:
    """The results by name, and the cause for each name whose input was bad. Kernels release the GIL."""
    results, failures = {}, {}
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        futures = [pool.submit(job, name) for name in names]
        for done, (name, future) in enumerate(zip(names, futures, strict=True), start=1):
            try:
                results[name] = future.result()
            except InputError as error:
                failures[name] = str(error)
            if progress:
                progress(done, len(names))
    finally:
        pool.shutdown(cancel_futures=True)  # after Ctrl-C, finish only what has begun
    return results, failures


def raise_failures(failures: dict[str, str]) -> None:
    if failures:
        raise InputError(
            "; ".join(cause if name in cause else f"{name}: {cause}" for name, cause in failures.items())
        )
