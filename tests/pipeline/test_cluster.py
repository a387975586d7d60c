"""A real Dask scheduler on loopback, and two worker processes that start in another folder."""

import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from distributed import Client, LocalCluster

from mot_assoc import evaluate
from mot_assoc.pipeline.run import track_files
from mot_assoc.pipeline.simulation import simulate
from mot_assoc.pipeline.tuning import tune


@contextmanager
def cluster(folder):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **options) as scheduler, Client(scheduler, set_as_default=False) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)
            yield scheduler.scheduler_address, workers, client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_results_even_if_a_worker_dies(command, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)  # all paths below are relative, and so mean nothing to the workers
    for seed in range(10):
        simulate(10, 80, seed).write(f"set/s{seed}")
    local, tuned = track_files("set", "local"), tune("set", "local.toml", trials=2)

    with cluster(tmp_path / "elsewhere") as (address, workers, client):
        remote = track_files("set", "remote", scheduler=address, progress=lambda *_: workers[0].kill())
        assert workers[0].wait() != 0
        assert client.run(lambda: "mot_assoc.tracking.step" in sys.modules).popitem()[1]
        assert (remote.failures, remote.scores) == ({}, local.scores)
        assert [file.read_bytes() for file in remote.files.values()] == [
            file.read_bytes() for file in local.files.values()
        ]
        assert evaluate("set", "remote", scheduler=address) == local.scores
        assert tune("set", "remote.toml", trials=2, scheduler=address) == tuned

        (tmp_path / "remote/s3.txt").write_text("1,1,0,0,5,5\n1,1,0,0,5,5\n")
        status, out, err = command("eval", "set", "remote", "--scheduler", address)
        assert (status, "s3.txt, line 2" in err, "s9" in out, "COMBINED" in out) == (1, True, True, False)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:1", "carrier://pigeon"])
def test_no_scheduler_is_a_clear_error(command, sample, tmp_path, monkeypatch, address):
    monkeypatch.setattr("mot_assoc.pipeline.workers.CONNECT_SECONDS", 0.2)
    status, _, err = command("track", sample, "--out", tmp_path, "--scheduler", address)
    assert (status, "no Dask scheduler" in err) == (1, True)


STRANDED = """
import os, signal, sys
from mot_assoc.pipeline.workers import Workers

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
try:
    with Workers(sys.argv[1]) as workers:
        workers.run_each(lambda _: workers.compute(os._exit, 1), ["a", "b"])
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_without_workers_it_says_so_and_one_ctrl_c_ends_it(tmp_path):
    with (
        cluster(tmp_path) as (address, _, _),
        subprocess.Popen([sys.executable, "-c", STRANDED, address], stderr=subprocess.PIPE, text=True) as run,
    ):
        watchdog = threading.Timer(60, run.kill)
        watchdog.start()
        said = any(f"{address} has no workers left" in line for line in run.stderr)
        run.send_signal(signal.SIGINT)
        run.communicate()
        watchdog.cancel()
    assert (said, run.returncode) == (True, 130)
