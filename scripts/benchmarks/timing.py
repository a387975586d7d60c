"""Measurements that the benchmarks share."""

import time
import timeit
import tracemalloc
from collections.abc import Callable
from typing import Any


def timed(
    job: Callable[[], Any], repeats: int, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    """The least time of the runs, and the result."""
    least = float("inf")
    for _ in range(repeats):
        start = clock()
        result = job()
        least = min(least, clock() - start)
    return least, result


def peak_bytes(job: Callable[[], Any]) -> int:
    """The most memory that the job held at once. It counts NumPy's and numba's arrays."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def seconds_per_call(job: Callable[[], Any], budget: float = 0.3) -> tuple[float, Any]:
    """The least time per call, over as many rounds of about a millisecond as fit in the budget."""
    first, result = timed(job, 1)
    if first > budget:
        return first, result
    calls = max(1, round(1e-3 / timed(job, 1)[0]))
    rounds = timeit.repeat(job, number=calls, repeat=max(2, min(300, round(budget / first))))
    return min(rounds) / calls, result
