import numpy as np
import pytest

from scripts.benchmarks import bench_clutter
from scripts.benchmarks import bench_fusion as bench
from scripts.scoreboard import fusion as board
from scripts.scoreboard import kitti


def test_radar_and_lidar_with_the_defaults_beat_either_alone(real_data):
    fused, *alone = (bench.radar_lidar_rmse(real_data, "interacting", used) for used in ("LR", "L", "R"))
    assert (fused < (0.11, 0.11, 0.52, 0.52)).all()
    assert (fused < np.minimum(*alone)).all()


def test_radar_and_lidar_with_the_turn_model(real_data):
    assert (bench.radar_lidar_rmse(real_data, "constant_turn_rate") < (0.08, 0.09, 0.35, 0.30)).all()


def test_aircraft_keep_their_identities(real_data):
    rows = bench.read_aircraft(real_data)
    assert bench.aircraft_idf1(rows, bench.track_aircraft(rows)) > 0.96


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
    assert (scores["missed"] <= 0.40, scores["false"] <= 1.9, scores["switches"] <= 0.6) == (True,) * 3


def test_four_real_cameras(shared):
    found = board.cameras(shared, 0)
    assert found["CMC1"]["MOTA"] > 97 and found["CMC2"]["MOTA"] > 94 and found["CMC2"]["HOTA"] > 78


def test_scenes_in_the_world(shared):
    *families, mean = board.world_scenes(shared, 1000).values()
    assert mean["IDF1"] > 0.978 and mean["phantoms"] < 0.025
    assert min(each["IDF1"] for each in families) > 0.95


def test_a_plain_box_sensor_on_real_lidar(real_data):
    found = kitti.kitti_lidar(real_data.parent, 0)
    assert found["with scores"]["MOTA"] > found["without scores"]["MOTA"] + 5
    assert found["every fifth frame"]["HOTA"] > found["every fifth frame, textbook"]["HOTA"] + 1
