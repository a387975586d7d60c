import re
import shutil

import numpy as np
import pandas as pd
import pymap3d
import pytest

from mot_assoc import evaluate
from mot_assoc.pipeline.rig_simulation import simulate_rig

RIG = '[settings]\nmin_hits = 1\n[sensors.lidar]\ntype = "point"\nlog = "log.csv"\nnoise_std = [0.1, 0.1]\n'
LOG = "time,x,y\n0,1,2\n"


@pytest.fixture
def fuse(command, tmp_path):
    def run(log=LOG, rig=RIG, out="out.csv", poses=""):
        for name, text in (("log.csv", log), ("rig.toml", rig), ("poses.csv", poses)):
            (tmp_path / name).write_text(text)
        status, _, messages = command("fuse", "log", tmp_path / "rig.toml", "--out", tmp_path / out)
        return (None if status else pd.read_csv(tmp_path / out, keep_default_na=False)), messages

    return run


def test_the_simulated_example(command, sample, tmp_path):
    folder = shutil.copytree(sample.parent / "drive", tmp_path / "drive")
    assert command("fuse", "log", folder / "rig.toml", "--out", tmp_path / "out.csv")[0] == 0
    truth, tracks = simulate_rig(tmp_path / "again", 4, 3.0, 1), pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(truth, pd.read_csv(folder / "truth.csv"))
    fields = evaluate(truth, tracks, metric="euclidean", threshold=2).combined
    assert tracks["id"].nunique() == 4
    assert fields["CLR_Re"] > 0.85
    assert fields["RMSE"] < 0.4
    assert fields["RMSE_velocity"] < 1.5


def test_the_demo(command, tmp_path):
    status, table, _ = command("demo", "--fusion", "--out", tmp_path)
    assert (status, table.split()[-7:-5]) == (0, ["simulated-drive-0", "10"])
    assert (tmp_path / "simulated-drive-0/tracks.csv").is_file()


def test_columns_go_by_name_and_rows_by_time(fuse):
    tracks, messages = fuse(
        "Y;Note;Class;TIME;x;score\n2;a;car;1700000000,25;1;0,9\n2;b;car;1700000000;1;0,9\n"
    )
    assert tracks[["time", "id", "x", "y", "class", "sensors"]].to_numpy().tolist() == [
        [time, 1, 1, 2, "car", "lidar"] for time in (1700000000, 1700000000.25)
    ]
    assert "unused column 'Note'" in messages


def test_a_bare_time_is_an_empty_scan_and_nan_is_skipped(fuse):
    tracks, messages = fuse("time,x,y,class\n0,1,2,3\n0,nan,2,3\n0.5,,,\n5\n")
    assert tracks[["time", "class"]].to_numpy().tolist() == [[0, 3], [0.5, 3]]
    assert "skipped 1 row(s): not finite" in messages


def test_a_log_without_rows_gives_a_header(fuse):
    tracks, _ = fuse("time,x,y\n")
    assert (len(tracks), list(tracks)[:6]) == (0, ["time", "id", "x", "y", "vx", "vy"])


def test_text_never_becomes_a_formula(fuse):
    tracks, _ = fuse("time,x,y,class\n0,-1,2,=1+1\n", RIG.replace("lidar", '"@a"'))
    assert tracks[["x", "class", "sensors"]].to_numpy().tolist() == [[-1, "'=1+1", "'@a"]]


def test_boxes_and_class_groups(fuse):
    rig = 'settings = {min_hits = 1, class_groups = [["car", "van"]]}\n'
    rig += '[sensors.a]\ntype = "box"\nlog = "log.csv"'
    tracks, _ = fuse(
        "time,x,y,z,length,width,height,yaw,class\n0,1,2,3,4,2,1,0,van\n0.1,1,2,3,4,2,1,0,car\n", rig
    )
    assert tracks[["id", "z", "length"]].to_numpy().tolist() == [[1, 3, 4]] * 2


def test_poses_are_interpolated_the_short_way_round(fuse):
    rig, poses = 'poses = "poses.csv"\n' + RIG, "time,x,y,yaw\n1,20,0,-3.1\n-1,0,0,3.1\n"
    assert fuse(rig=rig, poses=poses)[0][["x", "y"]].to_numpy().tolist() == [[9, -2]]
    assert "covers the times -1.0 to 1.0" in fuse("time,x,y\n2,1,2\n", rig, poses=poses)[1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"log": ""}, "log.csv is empty"),
        ({"log": "time,x\n0,1\n"}, "log.csv, line 1: no column named y"),
        ({"log": "time,east,north\n0,1,2\n"}, "as in headings = {"),
        ({"log": "time,x,y,X\n0,1,2,3\n"}, "could both be x"),
        ({"log": LOG + "1,abc,2\n"}, "line 3: x must be a number"),
        ({"log": LOG + "1,2\n"}, "line 3: y must be a number"),
        ({"log": LOG + "1,2,3,4\n"}, "line 3: more values"),
        ({"log": LOG + "noon,2,3\n"}, "line 3: time must be"),
        ({"log": "time,x,y,score\n0,1,2,90\n"}, "line 2: score must be from 0 to 1"),
        ({"rig": ""}, "names no sensor"),
        ({"rig": "sensors = 3"}, "sensors must be a table"),
        ({"rig": RIG.replace("settings", "setings")}, "did you mean 'settings'"),
        ({"rig": RIG.replace("min_hits", "min_hit")}, "did you mean 'min_hits'"),
        ({"rig": RIG.replace("noise_std", "noise_sd")}, "did you mean 'noise_std'"),
        ({"rig": RIG + "[motion]\nvelocity_drif = 1"}, "did you mean 'velocity_drift'"),
        ({"rig": RIG.replace("log.csv", "gone.csv")}, "rig.toml: the log of sensor 'lidar'"),
        ({"out": "log.csv"}, "is an input"),
        ({"out": "rig.toml"}, "is an input"),
    ],
)
def test_bad_input_names_its_place_and_writes_nothing(fuse, change, cause, tmp_path):
    tracks, messages = fuse(**change)
    assert tracks is None and cause in messages
    assert not (tmp_path / "out.csv").exists()


def test_classes_are_one_whatever_their_case_and_some_are_unknown(fuse):
    names = ["Car", "car", "-1", "nan", "CAR", ""]
    tracks, _ = fuse(
        "time,x,y,class\n" + "".join(f"{scan / 10},1,2,{name}\n" for scan, name in enumerate(names))
    )
    assert tracks[["id", "class"]].to_numpy().tolist() == [[1, "car"]] * 6


@pytest.mark.parametrize("motion", [True, False])
@pytest.mark.parametrize(
    ("files", "column", "factor", "cause"),
    [
        (("lidar", "radar", "poses"), "time", 1000, "milliseconds"),
        (("poses",), "yaw", 180 / np.pi, "degrees"),
    ],
)
def test_wrong_units_name_the_likely_cause(command, tmp_path, files, column, factor, cause, motion):
    simulate_rig(tmp_path, 4, 3.0 if motion else 15.0)
    rig = tmp_path / "rig.toml"
    rig.write_text(
        rig.read_text() if motion else re.sub(r"\[motion\].*?(?=\[sensors)", "", rig.read_text(), flags=re.S)
    )
    for name in files:
        table = pd.read_csv(tmp_path / f"{name}.csv")
        table.assign(**{column: table[column] * factor}).to_csv(tmp_path / f"{name}.csv", index=False)
    status, _, messages = command("fuse", "log", rig, "--out", tmp_path / "out.csv")
    assert (status, cause in messages, (tmp_path / "out.csv").exists()) == (1, True, False)


def test_it_says_when_most_measurements_join_no_track(fuse):
    rng = np.random.default_rng(0)
    rows = [f"{scan / 10},{x},{y}\n" for scan in range(50) for x, y in [(0, 0), *rng.uniform(0, 500, (5, 2))]]
    tracks, messages = fuse("time,x,y\n" + "".join(rows), RIG.replace("min_hits = 1", ""))
    assert tracks["id"].nunique() == 1
    assert "of 300 measurements joined a track. Likely causes" in messages


def sensor(kind, noise, more=""):
    return RIG.replace('"point"', f'"{kind}"').replace("[0.1, 0.1]", str(noise)) + more


def test_a_radars_log_goes_by_its_headings(fuse):
    rig = sensor("radar", [0.1, 0.01, 0.01])
    tracks, _ = fuse("time,range,bearing,Elevation\n0,13,0,0.3947911\n", rig)
    assert tracks[["x", "y", "z"]].to_numpy() == pytest.approx(np.array([[12, 0, 5]]), abs=1e-4)
    assert "needs `columns`" in fuse("time,elevation,bearing,range\n0,0.4,0,13\n", rig)[1]
    assert "line 2: elevation must be in radians" in fuse("time,range,bearing,elevation\n0,13,0,23\n", rig)[1]


def test_dates_and_degrees_in_and_out(fuse):
    log = "Seen,Lat,Lon\n2024-05-31T14:00:00+02:00,10,179.9999\n2024-05-31 12:00:01.5Z,10,-179.9999\n"
    tracks, _ = fuse(log, sensor("geodetic", [1, 1], 'headings = {time = "seen"}'))
    assert tracks["time"].tolist() == ["2024-05-31T12:00:00.000000Z", "2024-05-31T12:00:01.500000Z"]
    assert tracks["id"].tolist() == [1, 1]
    assert tracks["longitude"].to_numpy() == pytest.approx([179.9999, -179.9999], abs=1e-6)


def test_poses_in_degrees_place_the_world(fuse):
    poses = "time,lat,lon,yaw\n0,60,10,0\n1,60,14,0\n"
    tracks, _ = fuse("time,x,y\n1,0,1000\n", 'poses = "poses.csv"\n' + RIG, poses=poses)
    expected = pymap3d.enu2geodetic(0, 1000, 0, 60, 14, 0)[:2]
    assert tracks[["latitude", "longitude"]].to_numpy()[0] == pytest.approx(expected, abs=1e-5)


def test_the_output_is_a_log_of_tracks(fuse, tmp_path):
    first, _ = fuse("time,x,y\n0,1,2\n0.1,1.1,2\n0.2,1.2,2\n")
    rig = RIG.replace("point", "tracks").replace("noise_std = [0.1, 0.1]", "clock_offset = 5")
    again, _ = fuse((tmp_path / "out.csv").read_text(), rig)
    assert again["time"].tolist() == [5, 5.1, 5.2]
    assert again[["x", "x_std"]].to_numpy() == pytest.approx(first[["x", "x_std"]].to_numpy(), abs=0.01)


def test_a_motion_model_for_each_class(fuse):
    rig = RIG + "[motion.Cone]\nvelocity_drift = 0\ninitial_speed_std = 0\n"
    tracks, _ = fuse("time,x,y,class\n0,1,2,cone\n0,50,2,car\n0.1,1.2,2,cone\n0.1,50.2,2,car\n", rig)
    assert tracks["vx"][:3].tolist() == [0, 0, 0] and tracks["vx"][3] > 0.5
    assert tracks["x"][2] == pytest.approx(1.1)
