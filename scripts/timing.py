"""Measurements that the benchmarks share."""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any


def timed(job: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The least time of the runs, and the result."""
    least = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        least = min(least, time.perf_counter() - start)
    return least, result


def peak_bytes(job: Callable[[], Any]) -> int:
    """The most memory that the job held at once. It counts NumPy's and numba's arrays."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
