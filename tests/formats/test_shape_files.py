"""Points, keypoints and oriented boxes: from files, through the tracker, and back. All are simulated."""

import json

import numpy as np
import pandas as pd
import pytest

from mot_assoc import InputError, Settings, evaluate, track
from mot_assoc.formats.registry import open_document
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.pipeline.run import track_files

NAN, SIZE = np.nan, (200, 100)
CORNERS = "frame,x1,y1,x2,y2,x3,y3,x4,y4"


def read(path, shape, columns=None):
    (sequence,) = find_sequences(path)
    sequence = type(sequence)(sequence.name, sequence.detections, image_size=SIZE)
    reader, document = open_document(sequence.detections, "", sequence=sequence, columns=columns, shape=shape)
    return reader.read_detections(document)


def saved(tmp_path, text, name="seen.csv"):
    (path := tmp_path / name).write_text(text, "utf-8")
    return path


@pytest.mark.parametrize(
    ("shape", "text", "expected"),
    [
        ("point", "Y,frame,X [px]\n2,0,1", [1, 2]),
        ("point", "frame,z,y,x,Width,Height\n0,3,2,1,9,9", [1, 2, 3]),
        ("point", ",label,centroid-0,centroid-1,frame,valid\n0,7,2,1,0,True", [1, 2]),
        ("point", "frame,centroid-0,centroid-1,centroid-2\n0,3,2,1", [1, 2, 3]),
        ("oriented", "frame,cx,cy,w,h,angle\n1,5,6,4,2,0.5", [5, 6, 4, 2, 0.5]),
        ("oriented", "frame,x,y,w,h,Angle (°)\n1,5,6,4,2,90", [5, 6, 4, 2, np.pi / 2]),
        ("oriented", "frame,cx,cy,w,h,rotation_deg\n1,5,6,4,2,-45", [5, 6, 4, 2, -np.pi / 4]),
        ("oriented", f"{CORNERS}\n1,0,0,4,4,3,5,-1,1", [1.5, 2.5, 32**0.5, 2**0.5, np.pi / 4]),
        ("oriented", f"{CORNERS}\n1,0,0,4,0,0,2,4,2", [2, 1, 4, 2, 0]),
        ("point", "frame,c_x,c_y,v_x,v_y\n0,1,2,3,4", [1, 2]),
        ("keypoints", "frame,x,y,w,h,b_x,b_y,c_x,c_y\n1,0,0,9,9,1,2,3,4", [1, 2, 1, 3, 4, 1]),
        ("keypoints", "frame,c_x,c_y,w,h,a_x,a_y,b_x,b_y\n1,5,5,9,9,1,2,3,4", [1, 2, 1, 3, 4, 1]),
        ("keypoints", "frame,x0,y0,x1,y1\n1,1,2,3,4", [1, 2, 1, 3, 4, 1]),
        ("keypoints", "frame,a.x,a.y,a.score,b.x,b.y,b.score\n1,1,2,0.5,,,", [1, 2, 0.5, NAN, NAN, 0]),
        (
            "keypoints",
            "frame,x1,y1,x2,y2,noseX,noseY,center_x,center_y\n1,0,0,9,9,1,2,3,4",
            [1, 2, 1, 3, 4, 1],
        ),
    ],
)
def test_headings(tmp_path, shape, text, expected):
    found = read(saved(tmp_path, text), shape)
    assert found.shapes[0] == pytest.approx(expected, nan_ok=True)
    assert len(found.classes) == 0


def test_columns_name_a_file_without_headings(tmp_path):
    assert read(saved(tmp_path, "2 1 0"), "point", "y,x,frame").shapes.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("shape", "text", "message"),
    [
        ("box", "frame,x,y\n0,1,2", "holds points.*--shape point"),
        ("box", "frame,cx,cy,w,h,angle\n1,5,6,4,2,0.5", "--shape oriented"),
        ("box", f"{CORNERS}\n1,0,0,4,0,4,2,0,2", "--shape oriented"),
        ("box", "frame,a_x,a_y,b_x,b_y\n1,1,2,3,4", "--shape keypoints"),
        ("box", "frame,b_x,b_y,c_x,c_y\n1,1,2,3,4", "--shape keypoints"),
        ("point", "frame,b_x,b_y,c_x,c_y\n1,1,2,3,4", "--shape keypoints"),
        ("point", "frame,x1,y1,x2,y2\n1,1,2,3,4", "--shape box"),
        ("keypoints", "frame,x1,y1,x2,y2\n1,1,2,3,4", "--shape box"),
        ("oriented", "1,-1,5,5,4,4,0.9", "no headings; for --shape oriented"),
        ("oriented", "frame,cx,cy,w,h,angle\n1,5,6,4,2,170", "line 2: this looks like degrees"),
        ("point", "frame,x,y\n0,1,2\n0,,2", "line 3: x must be a finite number"),
        ("keypoints", "frame,a_x,a_y,b_x,b_y\n1,1,2,3,four", "line 2: the y of b must be empty or"),
    ],
)
def test_bad_tables(tmp_path, shape, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, text), shape)


@pytest.mark.parametrize(("ending", "score"), [("", 1), (" 0.45", 0.45), (" 12", 1), (" 0.45 12", 0.45)])
@pytest.mark.parametrize("depth", [2, 3])
@pytest.mark.parametrize("count", [2, 3, 6, 17])
def test_pose_labels(tmp_path, count, depth, ending, score):
    pose = np.random.default_rng(count).uniform([0.1, 0.4, 0.7], [0.3, 0.6, 1], (count, 3))
    saved(tmp_path, "0 0.2 0.5 0.2 0.2 " + " ".join(map(str, pose[:, :depth].ravel())) + ending, "clip_1.txt")
    found = read(tmp_path, "keypoints")
    pose[:, depth:] = 1
    assert found.shapes[0] == pytest.approx((pose * (*SIZE, 1)).ravel())
    assert found.scores == score
    with pytest.raises(InputError, match="--shape"):
        read(tmp_path, "box")


def test_obb_labels_are_rectangles_in_pixels(tmp_path):
    saved(tmp_path, "3 0.1 0.1 0.3 0.5 0.25 0.6 0.05 0.2 0.8 5\n", "clip_1.txt")
    found = read(tmp_path, "oriented")
    assert found.shapes[0] == pytest.approx([35, 35, 3200**0.5, 200**0.5, np.pi / 4])
    assert (found.scores, found.classes) == (0.8, 3)
    assert (
        evaluate(tmp_path, [[1, 1, *found.shapes[0]]], metric="iou_oriented", image_size=SIZE).combined[
            "MOTA"
        ]
        == 1
    )


def test_coco_results_need_no_box(tmp_path):
    entries = [{"image_id": 1, "category_id": 1, "keypoints": [1, 2, 2, 0, 0, 0, 5, 8, 1], "score": 0.5}]
    found = read(path := saved(tmp_path, json.dumps(entries), "poses.json"), "keypoints")
    assert found.shapes[0] == pytest.approx([1, 2, 1, NAN, NAN, 0, 5, 8, 1], nan_ok=True)
    assert found.boxes.tolist() == [[1, 2, 5, 8]]
    with pytest.raises(InputError, match="--shape keypoints"):
        read(path, "box")


def scene(shape):
    """Two objects in 20 frames, of which one is missed once."""
    frames, ids = np.repeat(np.arange(1, 21), 2), np.tile([1, 2], 20)
    x, y = 100 + 2.0 * frames, 200.0 * ids
    columns = {
        "point": {"x": x, "y": y, "time": frames / 30},
        "oriented": {"cx": x, "cy": y, "w": 60, "h": 20, "angle_deg": 30},
        "keypoints": {"head_x": x, "head_y": y, "tail_x": x + 40, "tail_y": y + 60}
        | {"x1": x, "y1": y, "x2": x + 40, "y2": y + 60},
    }[shape]
    return pd.DataFrame({"frame": frames, "track": ids} | columns | {"note": "kept"}).drop(index=24)


OPTIONS = {
    "point": {"metric": "euclidean", "threshold": 5},
    "oriented": {"metric": "iou_oriented"},
    "keypoints": {"metric": "oks"},
}


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("shape", OPTIONS)
def test_what_track_returns_is_scored(shape, offline):
    seen = scene(shape)
    tracks = track(seen, Settings(shape=shape), offline=offline)
    taken = tracks[tracks["detection"] >= 0]
    assert taken["input_track"].tolist() == seen["track"].iloc[taken["detection"]].tolist()
    assert set(taken["note"]) == {"kept"}
    assert evaluate(seen, tracks, **OPTIONS[shape]).combined["IDF1"] > 0.9
    nothing = track(seen.iloc[:0], Settings(shape=shape), offline=offline)
    assert evaluate(seen, nothing, **OPTIONS[shape]).combined["CLR_FN"] == len(seen)


@pytest.mark.parametrize(
    ("shape", "format"), [*((each, None) for each in OPTIONS), ("point", "parquet"), ("keypoints", "coco")]
)
def test_what_track_writes_is_scored_and_drawn(tmp_path, shape, format):
    scene(shape).to_csv(path := tmp_path / "seen.csv", index=False)
    written = track_files(path, tmp_path / "out", Settings(shape=shape), format=format).files["seen"]
    returned = track(path, Settings(shape=shape))
    assert evaluate(path, written, **OPTIONS[shape]) == evaluate(path, returned, **OPTIONS[shape])
    reader, document = open_document(written, "results")
    assert reader.read_footage(document).tracks.shape == shape


def test_a_format_must_hold_the_shape(tmp_path):
    scene("oriented").to_csv(path := tmp_path / "seen.csv")
    with pytest.raises(InputError, match="mot cannot hold oriented boxes; choose csv or parquet"):
        track_files(path, tmp_path / "out", Settings(shape="oriented"), format="mot")


def test_the_commands(tmp_path, command):
    scene("keypoints").drop(columns=["x1", "y1", "x2", "y2"]).to_csv(path := tmp_path / "seen.csv")
    status, _, error = command("track", path, "--out", out := tmp_path / "out")
    assert (status, "--shape keypoints" in error, out.exists()) == (1, True, False)
    assert command("track", path, "--out", out, "--shape", "keypoints")[0] == 0
    _, printed, _ = command("eval", path, out, "--metric", "oks", "--sigmas", "0.1,0.2", "--json")
    assert json.loads(printed)["combined"]["IDF1"] > 0.9
