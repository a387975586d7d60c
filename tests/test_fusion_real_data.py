import bench_fusion as bench
import numpy as np


def test_radar_and_lidar_with_the_defaults_beat_either_alone(real_data):
    fused, *alone = (
        bench.radar_lidar_rmse(real_data, "constant_velocity", used) for used in ("LR", "L", "R")
    )
    assert (fused < (0.11, 0.11, 0.52, 0.52)).all()
    assert (fused < np.minimum(*alone)).all()


def test_radar_and_lidar_with_the_turn_model(real_data):
    assert (bench.radar_lidar_rmse(real_data, "constant_turn_rate") < (0.08, 0.09, 0.35, 0.30)).all()


def test_aircraft_keep_their_identities(real_data):
    rows = bench.read_aircraft(real_data)
    assert bench.aircraft_idf1(rows, bench.track_aircraft(rows)) > 0.96
