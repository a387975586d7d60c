import numpy as np
import pytest

from mot_assoc import InputError, evaluate
from mot_assoc.formats.kitti.rig import EARTH_RADIUS, read_calibration, read_poses
from mot_assoc.formats.source import Source
from mot_assoc.pipeline.kitti import fuse_kitti
from scripts.benchmarks import bench_kitti
from scripts.benchmarks.trackeval_oracle import differences, score_kitti

CALIBRATION = """P2: 700 0 620 0 0 700 180 0 0 0 1 0
R_rect 1 0 0 0 1 0 0 0 1
Tr_velo_cam 0 -1 0 0 0 0 -1 0 1 0 0 0
Tr_imu_velo 1 0 0 -1 0 1 0 0 0 0 1 0
"""


@pytest.fixture
def drive(tmp_path):
    """We drive at 5 m/s towards two parked cars. Each sensor is blind for a moment."""
    lines = {"calib": [CALIBRATION], "labels": [], "lidar": [], "camera": [], "poses": []}
    for frame in range(20):
        lines["poses"].append(f"1 0 0 0 0 1 0 0 0 0 1 {frame / 2}")
        for car, (x, z) in enumerate([(-4, 25 - frame / 2), (3, 30 - frame / 2)]):
            corners = [(x + dx, y, z + dz) for dx in (-0.8, 0.8) for y in (0.1, 1.6) for dz in (-2, 2)]
            pixels = np.array([(620 + 700 * x / z, 180 + 700 * y / z) for x, y, z in corners])
            box = " ".join(map(str, [*pixels.min(axis=0), *pixels.max(axis=0)]))
            solid = f"1.5 1.6 4 {x} 1.6 {z} -1.5708"
            lines["labels"].append(f"{frame} {car} Car 0 0 0 {box} {solid}")
            lines["lidar"] += [f"{frame} 2 {box} 12 {solid} 0".replace(" ", ",")] * (frame != 8)
            lines["camera"] += [f"{frame} {box} 0.999".replace(" ", ",")] * (frame != 14)
    for kind, rows in lines.items():
        (tmp_path / kind).mkdir()
        (tmp_path / kind / "0000.txt").write_text("\n".join(rows) + "\n")
    return tmp_path


def options(drive, inputs):
    return [part for kind in ("calib", *inputs.split()) for part in (f"--{kind}", drive / kind)]


@pytest.mark.parametrize("inputs", ["lidar camera poses", "lidar camera", "lidar poses", "camera poses"])
def test_the_command_follows_both_cars(command, drive, inputs):
    status, _, _ = command(
        "fuse", "kitti", *options(drive, inputs), "--classes", "car", "--out", drive / "out"
    )
    fields = evaluate(
        drive / "labels", drive / "out", metric="iou_3d" if "lidar" in inputs else "iou"
    ).combined
    assert (status, fields["IDs"], fields["IDSW"]) == (0, 2, 0)
    assert fields["CLR_TP"] >= (40 if "lidar camera" in inputs else 38)
    assert fields["MOTP"] > 0.9


def test_no_row_depends_on_a_later_frame(drive):
    sensors = {kind: drive / kind for kind in ("lidar", "camera")}
    whole = fuse_kitti(drive / "calib", drive / "out", **sensors).files["0000"].read_text()
    for folder in sensors.values():
        lines = (folder / "0000.txt").read_text().splitlines(keepends=True)
        (folder / "0000.txt").write_text("".join(line for line in lines if int(line.split(",")[0]) < 10))
    start = fuse_kitti(drive / "calib", drive / "out", **sensors).files["0000"].read_text()
    assert start and whole.startswith(start)


def test_empty_detections_give_empty_results(drive):
    (drive / "lidar/0000.txt").write_text("")
    run = fuse_kitti(drive / "calib", drive / "out", lidar=drive / "lidar", classes="car")
    assert run.files["0000"].read_text() == ""
    assert evaluate(drive / "labels", drive / "out").combined["CLR_FN"] == 40


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("calib", "P1: 1 2 3", "one line for P2"),
        ("calib", "P2: 1 2 3", "line 1: P2 must be 12"),
        ("camera", "0,1,1,5,5,0.5\n0,1,1,5,5,7", "line 2: the score must be"),
        ("lidar", "0,2,3", "line 1: a row needs 15"),
        ("poses", "1 0 0 0 0 1 0 0 0 0 1 0", "has 1 poses"),
        ("poses", "2 0 0 0 0 1 0 0 0 0 1 0", "line 1: the pose is not a rotation"),
    ],
)
def test_bad_files(command, drive, kind, text, cause):
    (drive / kind / "0000.txt").write_text(text)
    status, _, error = command("fuse", "kitti", *options(drive, "lidar camera poses"), "--out", drive / "out")
    assert status == 1 and cause in error and kind in error
    assert not (drive / "out").exists()


@pytest.mark.parametrize(("out", "cause"), [("camera", "would be overwritten"), ("out", "--classes")])
def test_refusals(drive, out, cause):
    with pytest.raises(InputError, match=cause):
        fuse_kitti(drive / "calib", drive / out, camera=drive / "camera")


@pytest.mark.parametrize("keys", [{}, {"R_rect": "R0_rect:", "_cam": "_to_cam:", "imu_velo": "imu_to_velo:"}])
def test_oxts_poses(tmp_path, keys):
    text = CALIBRATION
    for old, new in keys.items():
        text = text.replace(old, new)
    (tmp_path / "calib.txt").write_text(text)
    # Facing north, the IMU goes 10 m ahead and turns left. The camera is 1 m in front of it.
    oxts = np.zeros((2, 30))
    oxts[:, [0, 1, 5]] = [[49, 8, np.pi / 2], [49 + np.degrees(10 / EARTH_RADIUS), 8, np.pi]]
    np.savetxt(tmp_path / "oxts.txt", oxts)
    poses = read_poses(Source(tmp_path / "oxts.txt"), read_calibration(Source(tmp_path / "calib.txt")))
    assert poses[1, :3] == pytest.approx(np.array([[0, -1, 0, 9], [1, 0, 0, 1], [0, 0, 1, 0]]), abs=1e-4)


@pytest.mark.parametrize("object_class", ["car", "pedestrian"])
def test_the_rules_equal_trackeval(tmp_path, object_class):
    rng, lines = np.random.default_rng(0), {"labels": [], "results": []}
    types = ["Car", "Van", "Pedestrian", "Person", "Cyclist", "DontCare"] * 2
    for frame in range(40):
        for number, kind in enumerate(types):
            corner = rng.uniform(0, 150, 2)
            box = np.append(corner, corner + rng.uniform(15, 70, 2))
            start = (
                f"{-1 if kind == 'DontCare' else number} {kind} {int(rng.random() < 0.2)} {rng.integers(4)}"
            )
            guess = f"{number + 20 * (frame // 15)} {rng.choice(['Car', 'pedestrian'])} 0 0"
            for side, head, edges in (("labels", start, box), ("results", guess, box + rng.normal(0, 3, 4))):
                lines[side].append(f"{frame} {head} 0 {' '.join(map(str, edges))} 1 1 1 0 0 9 0\n")
    for side, rows in lines.items():
        (tmp_path / side).mkdir()
        (tmp_path / side / "0000.txt").write_text("".join(rows))
    sides = tmp_path / "labels", tmp_path / "results"
    ours = evaluate(*sides, classes=object_class).as_dict()
    assert ours["protocol"] == "KITTI"
    assert differences(ours, score_kitti(*sides, object_class)) == []


def test_a_published_tracker_scores_as_in_trackeval(real_data):
    sides = real_data / "KITTI/label_02", real_data / "results/KITTI-DeepFusionMOT"
    assert differences(evaluate(*sides).as_dict(), score_kitti(*sides, "car")) == []


@pytest.mark.parametrize(
    ("name", "fused_floor", "lidar_floor"), [("Car", 0.835, 0.76), ("Pedestrian", 0.61, 0.45)]
)
def test_accuracy_on_real_drives(real_data, tmp_path, name, fused_floor, lidar_floor):
    root, labels = real_data / "KITTI", real_data / "KITTI/label_02"
    outs = [tmp_path / each for each in ("fused", "lidar", "camera")]
    bench_kitti.fuse(root, name, outs[0], "camera lidar poses")
    bench_kitti.fuse(root, name, outs[1], "lidar poses")
    bench_kitti.track_images(root, name, outs[2], bench_kitti.our_tracker)
    fused, lidar, camera = (evaluate(labels, out, classes=name).combined for out in outs)
    assert fused["HOTA"] >= max(fused_floor, lidar["HOTA"] + 0.01, camera["HOTA"] + 0.01)
    assert fused["IDSW"] <= 45 and lidar["HOTA"] >= lidar_floor
    fused_3d, lidar_3d = (evaluate(labels, out, classes=name, metric="iou_3d").combined for out in outs[:2])
    assert fused_3d["HOTA"] >= lidar_3d["HOTA"]
    assert (
        differences(
            evaluate(labels, outs[0], classes=name).as_dict(), score_kitti(labels, outs[0], name.lower())
        )
        == []
    )


def test_each_drive_has_its_own_image_size(real_data, tmp_path):
    root = real_data / "KITTI"
    fuse_kitti(root / "calib", tmp_path, lidar=root / "lidar/Pedestrian")
    assert (np.loadtxt(tmp_path / "0017.txt", usecols=(8, 9)) <= (1224, 370)).all()
