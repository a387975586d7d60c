"""`track --embeddings` and `--camera-motion`."""

import shutil

import numpy as np
import pytest

from mot_assoc import InputError, Tracker
from mot_assoc.formats.camera_motion import read_camera_motion
from mot_assoc.formats.embeddings import read_embeddings
from mot_assoc.formats.mot import load_table
from mot_assoc.formats.source import Source
from scripts.benchmarks import bench_extras
from tests.scenes import person

RNG = np.random.default_rng(0)
N_FRAMES = 120
PANS = RNG.uniform(-200, 200, N_FRAMES).round(1)
MOTION = np.array([[index, 1, 0, pan, 0, 1, 0] for index, pan in enumerate(PANS)])
# Under a jolting camera, the second person leaves for three seconds and comes back elsewhere.
SEEN = RNG.permutation([(f, who) for f in range(N_FRAMES) for who in (0, 1) if not who or not 15 < f < 105])
ROWS = np.array(
    [[f + 1, -1, PANS[: f + 1].sum() + who * (200 + 500 * (f > 15)), 100, 40, 100, 0.9] for f, who in SEEN]
).round(1)
VECTORS = np.eye(12)[SEEN[:, 1]] + RNG.normal(0, 0.02, (len(SEEN), 12))
KEYED = np.hstack([ROWS, VECTORS])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("set/walk-01-SDP/det", "looks", "motion"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    np.savetxt("set/walk-01-SDP/det/det.txt", ROWS, "%g", ",")
    np.savetxt("motion/GMC-walk-01.txt", MOTION, "%g", "\t", newline="\t\n")
    np.save("looks/walk-01-SDP.npy", KEYED)
    return tmp_path


@pytest.mark.parametrize("paths", [("looks", "motion"), ("looks/walk-01-SDP.npy", "motion/GMC-walk-01.txt")])
def test_the_command_tracks_as_update_does(command, folder, paths):
    assert (
        command("track", "set", "--out", "out", "--embeddings", paths[0], "--camera-motion", paths[1])[0] == 0
    )
    written, tracker, expected = np.loadtxt("out/walk-01-SDP.txt", delimiter=","), Tracker(), []
    for index, *motion in MOTION:
        now = SEEN[:, 0] == index
        options = {"embeddings": VECTORS[now], "camera_motion": np.reshape(motion, (2, 3))}
        tracks = tracker.update([person(x) for x in ROWS[now, 2]], ROWS[now, 6], **options)
        expected += [(index + 1, *each) for each in zip(tracks.ids, tracks.boxes[:, 0], strict=True)]
    np.testing.assert_allclose(written[:, :3], expected, atol=1e-3)
    assert set(written[:, 1]) == set(written[written[:, 0] == N_FRAMES, 1]) == {1, 2}


WORLD, UNKNOWN = RNG.normal(size=(len(ROWS), 3)), np.full((len(ROWS), 3), -1)


@pytest.mark.parametrize(
    ("detections", "stored"),
    [
        (ROWS, VECTORS),
        (ROWS, KEYED[::-1]),
        (ROWS, np.asfortranarray(KEYED, np.float32)),
        (ROWS, np.hstack([ROWS, UNKNOWN, VECTORS])),
        (np.hstack([ROWS, UNKNOWN]), KEYED),
        (np.hstack([ROWS, WORLD]), np.hstack([ROWS, WORLD, VECTORS])[::-1]),
    ],
)
def test_layouts_of_embeddings(tmp_path, detections, stored):
    np.save(tmp_path / "looks.npy", stored)
    read = read_embeddings(tmp_path / "looks.npy", load_table(detections, "detections"))
    np.testing.assert_allclose(read, VECTORS, atol=1e-6)


def test_quantised_vectors_are_not_taken_for_frames(tmp_path):
    vectors = (100 * VECTORS + 50).astype(np.uint8)
    np.save(tmp_path / "looks.npy", vectors)
    assert np.array_equal(read_embeddings(tmp_path / "looks.npy", load_table(ROWS, "detections")), vectors)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (KEYED[1:], f"has {len(ROWS) - 1} rows"),
        (changed(KEYED, (4, 3), 77), "det.txt, line 5: the frame, box or score differs from row 4"),
        (changed(KEYED, np.s_[:, 0], ROWS[:, 0] - 1), "differs"),
        (changed(VECTORS, (3, 0), np.nan), "row 3: not finite"),
        (ROWS, "no vectors"),
        (VECTORS[:, 0], "shape (N, D)"),
        (VECTORS.astype(object), "not a .npy file of numbers"),
        (VECTORS.astype(str), "real numbers"),
    ],
)
def test_bad_embeddings(command, folder, stored, message):
    np.save("looks/walk-01-SDP.npy", stored)
    status, _, err = command("track", "set", "--out", "out", "--embeddings", "looks")
    assert (status, message in err, "walk-01-SDP.npy" in err) == (1, True, True)
    assert not (folder / "out").exists()


@pytest.mark.parametrize("length", [0, 5, 40, 500])
def test_embeddings_cut_short(folder, length):
    file = folder / "looks/walk-01-SDP.npy"
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        read_embeddings(file, load_table(ROWS, "detections"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (MOTION[:-1], "has 119 frames, but walk-01-SDP has 120"),
        (MOTION[:0], "has 0 frames"),
        (MOTION[1:], "line 1: the first column must count 0, 1, 2"),
        (changed(MOTION, (5, 0), 4), "line 6: the first column"),
        (changed(MOTION, (2, 1), 0), "line 3: camera_motion must be finite and invertible"),
        (changed(MOTION, (2, 3), np.nan), "line 3: tx must be a finite number"),
        (MOTION[:, 1:], "line 1: a row of camera motion has 7 values"),
    ],
)
def test_bad_camera_motion(command, folder, rows, message):
    np.savetxt("motion/GMC-walk-01.txt", rows, "%g")
    status, _, err = command("track", "set", "--out", "out", "--camera-motion", "motion")
    assert (status, message in err, "GMC-walk-01.txt" in err) == (1, True, True)


def test_camera_motion_of_a_longer_video(command, folder):
    (folder / "set/walk-01-SDP/seqinfo.ini").write_text("[Sequence]\nseqLength=120\n")
    np.savetxt("motion/GMC-walk-01.txt", [*MOTION, [120, 1, 0, 0, 0, 1, 0]], "%g")
    assert "has 121 frames" in command("track", "set", "--out", "out", "--camera-motion", "motion")[2]


def test_camera_motion_from_a_spreadsheet(tmp_path):
    file = tmp_path / "motion.csv"
    file.write_text("Frame;A11;A12;TX;A21;A22;TY\r\n1;1;0;2,5;0;1;3\r\n0;1;0;0;0;1;0\r\n", "utf-8-sig")
    assert read_camera_motion(Source(file))[:, :, 2].tolist() == [[0, 0], [2.5, 3]]
    file.write_text("frame,a11,a12,a21,a22,tx,ty\n0,1,0,0,1,0,5\n")
    with pytest.raises(InputError, match="line 1: expected numbers, or the header"):
        read_camera_motion(Source(file))


@pytest.mark.parametrize(
    ("option", "path", "message"),
    [
        ("--embeddings", "looks", "looks has no walk-02-SDP.npy"),
        ("--camera-motion", "motion", "GMC-walk-02.txt"),
        ("--embeddings", "looks/walk-01-SDP.npy", "one file for 2 sequences"),
        ("--camera-motion", "nowhere", "nowhere does not exist"),
    ],
)
def test_a_sequence_without_its_file(command, folder, option, path, message):
    shutil.copytree("set/walk-01-SDP", "set/walk-02-SDP")
    status, _, err = command("track", "set", "--out", "out", option, path)
    assert (status, message in err) == (1, True)


@pytest.mark.parametrize(
    ("option", "path"),
    [
        ("--camera-motion", "motion"),
        *((each, "motion/walk-01-SDP.txt") for each in ("--camera-motion", "--embeddings")),
    ],
)
def test_these_inputs_are_never_overwritten(command, folder, option, path):
    file = (folder / "motion/GMC-walk-01.txt").rename("motion/walk-01-SDP.txt")
    before = file.read_bytes()
    status, _, err = command("track", "set", "--out", "motion", option, path)
    assert (status, "overwritten" in err, file.read_bytes()) == (1, True, before)


def test_embeddings_raise_idf1(real_data):
    plain, helped = bench_extras.compare_embeddings(real_data)
    assert len(helped.sequences) == 3
    assert helped.combined["IDF1"] > plain.combined["IDF1"]


@pytest.mark.parametrize(
    "split",
    ["MOT17", pytest.param("MOT17-YOLOX", marks=pytest.mark.xfail(strict=True, reason="it loses 0.2 HOTA"))],
)
def test_camera_motion_does_not_lower_hota(real_data, split):
    plain, helped = bench_extras.compare_camera_motion(real_data, split)
    assert helped.combined["HOTA"] >= plain.combined["HOTA"]
