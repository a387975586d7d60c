"""One job for each sequence, on all local cores or on a Dask cluster.

Files are always read and written here, on threads. Only `compute` goes to the cluster, with its data, so the
machines need no file system in common and run the very same code.
"""

import os
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

from mot_assoc.errors import InputError, require

type Progress = Callable[[int, int], None]  # called with (done, total)
CONNECT_SECONDS = 10
POLL_SECONDS = 0.5


class Workers:
    """Use it in a `with` block if it has a scheduler."""

    def __init__(self, scheduler: str | None = None) -> None:
        self._scheduler = scheduler
        self._client: Any = None
        self._n_threads = os.cpu_count() or 1
        self._abandoned = threading.Event()

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            distributed = require("distributed", '"dask[distributed]"')
            try:
                self._client = distributed.Client(
                    self._scheduler, timeout=CONNECT_SECONDS, set_as_default=False
                )
                self._client.wait_for_workers(1, CONNECT_SECONDS)
            except (OSError, ValueError) as error:
                self.__exit__()
                raise InputError(f"no Dask scheduler with workers at {self._scheduler}: {error}") from None
            self._n_threads += sum(self._client.nthreads().values())
        return self

    def __exit__(self, *_: object) -> None:
        if self._client is not None:
            self._client.close()

    def compute[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function that touches no file. If a worker dies, Dask gives its calls to another."""
        if self._client is None:
            return function(*arguments)
        distributed = require("distributed", '"dask[distributed]"')
        try:
            future = self._client.submit(_call, _Call(function, arguments), pure=False)
            self._wait_for(future)
            result: T = future.result()
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise InputError(f"the cluster could not finish it: {error}") from None
        return result

    def _wait_for(self, future: Any) -> None:
        """In short spells: Ctrl-C does not reach this thread, and Dask waits for a new worker forever."""
        while not self._abandoned.is_set():
            with suppress(TimeoutError):
                future.exception(POLL_SECONDS)
                return
            if not self._client.scheduler_info()["workers"]:
                warnings.warn(
                    f"the Dask scheduler at {self._scheduler} has no workers left; "
                    "waiting for one to join (Ctrl-C stops)",
                    stacklevel=1,
                )
        future.cancel()

    def run_each[T](
        self, job: Callable[[str], T], names: list[str], progress: Progress | None = None
    ) -> tuple[dict[str, T], dict[str, str]]:
        """The results by name, and the cause for each name that failed. Kernels release the GIL."""
        results, failures = {}, {}
        pool = ThreadPoolExecutor(self._n_threads)
        try:
            futures = [pool.submit(job, name) for name in names]
            for done, (name, future) in enumerate(zip(names, futures, strict=True), start=1):
                try:
                    results[name] = future.result()
                except (InputError, OSError) as error:
                    failures[name] = str(error)
                if progress:
                    progress(done, len(names))
        finally:
            self._abandoned.set()
            pool.shutdown(cancel_futures=True)  # after Ctrl-C, finish only what has begun on this machine
            self._abandoned.clear()
        return results, failures


class _Call:
    """Dask would take a tuple or a string among plain arguments for a task or a key."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments


def _call(call: _Call) -> Any:
    return call.function(*call.arguments)


def describe_failures(failures: dict[str, str]) -> str:
    return "; ".join(cause if name in cause else f"{name}: {cause}" for name, cause in failures.items())


def raise_failures(failures: dict[str, str]) -> None:
    if failures:
        raise InputError(describe_failures(failures))
