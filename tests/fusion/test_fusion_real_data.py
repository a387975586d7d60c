import numpy as np
import pytest

from scripts.benchmarks import bench_clutter
from scripts.benchmarks import bench_fusion as bench


def test_radar_and_lidar_with_the_defaults_beat_either_alone(real_data):
    fused, *alone = (bench.radar_lidar_rmse(real_data, "interacting", used) for used in ("LR", "L", "R"))
    assert (fused < (0.11, 0.11, 0.52, 0.52)).all()
    assert (fused < np.minimum(*alone)).all()


def test_radar_and_lidar_with_the_turn_model(real_data):
    assert (bench.radar_lidar_rmse(real_data, "constant_turn_rate") < (0.08, 0.09, 0.35, 0.30)).all()


def test_aircraft_keep_their_identities(real_data):
    rows = bench.read_aircraft(real_data)
    assert bench.aircraft_idf1(rows, bench.track_aircraft(rows)) > 0.95


@pytest.mark.parametrize("more", ["", 'headings = {time = "lastposupdate"}'])
def test_aircraft_from_a_rig_file(real_data, more):
    assert bench.aircraft_from_rig(real_data, more)["IDF1"] > 0.9


@pytest.fixture
def shared(real_data):
    if not (real_data.parent / "scenes").is_dir():
        pytest.skip("the scenes are not beside the data")
    return real_data.parent


@pytest.mark.parametrize(
    ("case", "stone_soup"), list(zip(bench_clutter.CASES, (23.2, 25.4, 31.9, 35.6, 37.8, 57.2), strict=True))
)
def test_radar_in_clutter(shared, case, stone_soup):
    assert bench_clutter.radar_scores(shared, *case, seeds=range(5))["gospa"] < stone_soup


def test_real_boats(shared):
    scores = bench_clutter.boat_scores(shared)
    assert (scores["missed"] <= 0.47, scores["false"] <= 1.7, scores["switches"] <= 0.6) == (True,) * 3
