"""The private parts of numba that we use, each in a process with a cache of its own."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

KERNELS = """
import numpy as np
from mot_assoc.compiling.kernel import in_place_kernel, kernel

@in_place_kernel
def shifted(value, step):
    return value + step

@kernel
def total(values):
    return shifted(values[0], 1) + shifted(values[1], 2)

print(total(np.array([1.0, 2.0])), len(shifted.signatures))
"""
WHOLE_JOB = """
from mot_assoc import FusionTracker, Tracker, assign, associate, evaluate, track_offline
from mot_assoc.fusion import RadarSensor
from mot_assoc.pipeline.simulation import simulate
import numpy as np

scene, rng = simulate(4, 25), np.random.default_rng(0)
print(round(evaluate(scene.truth, track_offline(scene.detections)).combined["HOTA"], 6))
tracker, fusion = Tracker(), FusionTracker({"radar": RadarSensor((1, 0.01))})
for time in range(6):
    tracks = tracker.update([[time, 0, time + 9, 9]], [0.9], [1], embeddings=[[1, 2]])
    fused = fusion.update("radar", [[100 + time, 0], [102, 0.02]], timestamp=time)
print(tracks.ids, tracks.boxes.round(5), fused.ids, fused.positions.round(5))
costs = rng.random((70, 70))
print([assign(costs, gate=gate, method=way).cols for gate in (None, 0.05) for way in ("auto", "munkres")])
print(associate(*rng.random((2, 200, 2)), metric="euclidean", gate=0.05).cols)
"""


@pytest.fixture
def run(tmp_path):
    def in_new_process(source=KERNELS, **variables):
        if not (tmp_path / "job.py").exists():
            (tmp_path / "job.py").write_text(source)
        variables = (
            os.environ
            | ({"NUMBA_CACHE_DIR": str(tmp_path / "cache")} if source == KERNELS else {})
            | variables
        )
        done = subprocess.run(
            [sys.executable, tmp_path / "job.py"], env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, "compiling" in done.stderr

    return in_new_process


def test_a_callee_gets_no_machine_code_of_its_own_and_the_caller_is_kept(run):
    assert [run(), run()] == [("6.0 0\n", True), ("6.0 0\n", False)]


@pytest.mark.parametrize("share", [0.5, 0])
def test_a_damaged_cache_is_made_again(run, tmp_path, share):
    run()
    (file,) = tmp_path.glob("cache/*/*.nbc")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert [run(), run()] == [("6.0 0\n", True), ("6.0 0\n", False)]


def test_a_changed_callee_is_compiled_again(run, tmp_path):
    run()
    (tmp_path / "job.py").write_text(KERNELS.replace("value + step", "value - step"))
    assert run() == ("0.0 0\n", True)


def test_parallel_processes_keep_each_others_signatures(run, tmp_path):
    typed = KERNELS.replace("[1.0, 2.0]", "[1, 2], os.environ['KIND']")
    (tmp_path / "job.py").write_text("import os" + typed)
    for compiles in (True, False):
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(lambda kind: run(KIND=kind), ("f8", "i8")))
        assert results == [("6.0 0\n", compiles), ("6 0\n", compiles)]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of files")
def test_a_full_disk_only_loses_the_cache(run, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    (tmp_path / "job.py").write_text(limit + KERNELS)
    assert [run(), run()] == [("6.0 0\n", True)] * 2


def test_without_the_compiler_results_are_the_same(run):
    assert run(WHOLE_JOB, NUMBA_DISABLE_JIT="1")[0] == run(WHOLE_JOB)[0]
