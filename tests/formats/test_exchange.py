"""The files that users have: named columns, YOLO labels, COCO and CVAT. All but the last test are
simulated.
"""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import supervision

from mot_assoc import InputError, Settings, evaluate, track
from mot_assoc.pipeline.evaluation import load_truth
from mot_assoc.pipeline.run import track_files

NAMES = ["Car", "truck", "bus & co"]
TRUTH = pd.DataFrame(
    [
        [frame, who + 1, 10.0 + 200 * who + 2 * frame, 20.0, 80.0, 40.0, 0.9, NAMES[who]]
        for frame in range(1, 21)
        for who in range(3)
    ],
    columns=["frame", "id", "left", "top", "width", "height", "score", "class"],
)
CORNERS = TRUTH.assign(width=TRUTH["left"] + 80, height=TRUTH["top"] + 40)
CENTRES = TRUTH.assign(left=TRUTH["left"] + 40, top=TRUTH["top"] + 20)
DETECTIONS = TRUTH.drop(columns="id")


def mota(truth, results, **options):
    return evaluate(truth, results, **options).combined["MOTA"]


def boxes(tracks):
    return tracks[["frame", "id", "x1", "y1", "x2", "y2"]].to_numpy()


@pytest.mark.parametrize("kind", ["frame", "csv", "parquet"])
@pytest.mark.parametrize(
    ("table", "headings"),
    [
        (CORNERS, "frame,id,tl_x,tl_y,br_x,br_y,conf,cls"),
        (CORNERS, "Frame No,Track ID,startX,startY,endX,endY,Confidence,Label"),
        (CORNERS, "frame_index,tracker_id,x_min,y_min,x_max,y_max,confidence,class_name"),
        (CENTRES, "frame,id,centroid_x,centroid_y,w,h,score,category"),
        (TRUTH, "FRAME,ID,bbox_x,bbox_y,bbox_w,bbox_h,prob,name"),
    ],
)
def test_columns_go_by_name(tmp_path, kind, table, headings):
    given = table.set_axis(headings.split(","), axis=1).iloc[:, ::-1]
    if kind != "frame":
        getattr(given, f"to_{kind}")(tmp_path / f"a.{kind}", index=False)
        given = tmp_path / f"a.{kind}"
    assert mota(TRUTH, given, classes="all") == mota(given, TRUTH) == 1
    np.testing.assert_allclose(boxes(track(given)), boxes(track(DETECTIONS)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,id,a,b,c,d\n1,1,2,3,4,5\n", "headings are frame, id, a, b, c, d.*--columns"),
        ("frame,x,x1,y,w,h\n1,1,2,3,4,5\n", "'x' and 'x1' could both"),
        ("x,y,w,h\n1,2,3,4\n", "no column is the frame"),
        ("1,100,200,150,300,0.9,2\n", "--columns"),
        ("0 0.5 0.5 0.1 0.2\n", "--columns"),
        ("0 0.5 0.5 0.1 0.2 0.9\n", "--columns"),
        ("time,x,y,w,h\n0,1,2,3,4\n33,1,2,3,4\n66,1,2,3,4\n", "milliseconds"),
        ("frame,x,y,w,h\n1,1,2,3,4\n2,1,abc,3,4\n", "line 3: y must be a finite number"),
    ],
)
def test_what_is_not_understood_is_an_error(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        track(tmp_path / "a.txt")


def test_the_user_names_the_columns(tmp_path):
    CORNERS.drop(columns="id").to_csv(tmp_path / "a.txt", header=False, index=False)
    found = track(tmp_path / "a.txt", columns="frame,x1,y1,x2,y2,score,class")
    np.testing.assert_allclose(boxes(found), boxes(track(DETECTIONS)))


def test_what_supervision_writes(tmp_path):
    with supervision.CSVSink(str(tmp_path / "a.csv")) as sink:
        for frame, rows in CORNERS.groupby("frame"):
            found = supervision.Detections(
                rows.iloc[:, 2:6].to_numpy(),
                None,
                rows["score"].to_numpy(),
                np.arange(3),
                data={"class_name": np.array(NAMES)},
            )
            sink.append(found, {"frame_index": frame})
    assert mota(TRUTH, track(tmp_path / "a.csv"), classes="all") == 1


@pytest.mark.parametrize("offline", [False, True])
def test_other_columns_are_carried_and_rows_join_back(offline):
    given = (
        DETECTIONS.assign(serial=2**60 + np.arange(60), note="a")
        .drop(index=30)
        .sample(frac=1, random_state=0)
    )
    tracks = track(given, offline=offline)
    seen = tracks[tracks["detection"] >= 0]
    joined = given.iloc[seen["detection"]]
    assert len(seen) == 59
    for name in ("frame", "serial", "class", "note"):
        assert seen[name].tolist() == joined[name].tolist()
    assert tracks.loc[tracks["detection"] < 0, "serial"].isna().all()


def test_times_in_place_of_frames():
    timed = TRUTH.assign(frame=1.7e9 + TRUTH["frame"] / 25).rename(columns={"frame": "time"})
    assert mota(timed, track(timed)) == 1
    with pytest.raises(InputError, match="goes by frame, but the truth by time"):
        evaluate(timed, TRUTH)


def test_no_numbered_class_is_dropped_from_a_users_table():
    truth = TRUTH.assign(**{"class": TRUTH["id"], "score": 1})
    assert mota(truth, truth[truth["id"] == 1]) == pytest.approx(1 / 3)


@pytest.mark.parametrize("extras", [(), ("score",), ("id",), ("score", "id")])
def test_a_folder_of_yolo_labels(tmp_path, extras):
    (labels := tmp_path / "run/labels").mkdir(parents=True)
    for frame, rows in CENTRES[CENTRES["frame"] != 10].groupby("frame"):
        values = np.column_stack(
            [rows["id"] - 1, rows.iloc[:, 2:6] / np.array([800, 400, 800, 400]), rows[list(extras)]]
        )
        np.savetxt(labels / f"clip_{frame}.{'TXT' if frame == 5 else 'txt'}", values, "%g")
    tracks = track(tmp_path / "run", Settings(image_size=(800, 400), report_predicted=False))
    assert (mota(TRUTH, tracks), set(tracks["class"]), set(tracks["score"])) == (
        0.95,
        {0, 1, 2},
        {0.9 if "score" in extras else 1},
    )
    if "id" in extras:
        assert mota(labels, labels) == 1
    with pytest.raises(InputError, match="--image-size"):
        track(labels)
    (labels / "clip_3.txt").write_text("0 0.5 0.5 0.1 0.1\n\n0 0.5 oops 0.1 0.1\n")
    with pytest.raises(InputError, match=r"clip_3\.txt, line 3"):
        track(labels, Settings(image_size=(800, 400)))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("format", ["mot", "csv", "coco", "cvat", "parquet"])
def test_what_is_written_reads_back_unchanged(tmp_path, format, first):
    given = DETECTIONS.assign(frame=DETECTIONS["frame"] - 1 + first).drop(index=range(30, 40, 3))
    given.to_csv(tmp_path / "clip.csv", index=False)
    settings = Settings(report_predicted=False)
    (file,) = track_files(tmp_path / "clip.csv", tmp_path / "out", settings, format=format).files.values()
    for results in (file, tmp_path / "out"):
        scores = evaluate({"clip": track(given, settings)}, results, classes="all")
        assert (scores.combined["HOTA"], scores.combined["LocA"]) == pytest.approx((1, 1))
        assert sorted(scores.classes) == sorted(name.lower() for name in NAMES)


def test_cvats_mot_zip(tmp_path):
    rows = TRUTH.assign(score=1, **{"class": TRUTH["id"]}, visibility=1)
    with zipfile.ZipFile(tmp_path / "task.zip", "w") as archive:
        archive.writestr("gt/gt.txt", rows.to_csv(header=False, index=False))
        archive.writestr("gt/labels.txt", "\n".join(NAMES))
    assert mota(tmp_path / "task.zip", TRUTH[TRUTH["id"] == 1]) == pytest.approx(1 / 3)
    for results in (TRUTH, rows.to_numpy()):
        scores = evaluate(tmp_path / "task.zip", results, classes="all")
        assert {name: each.combined["MOTA"] for name, each in scores.classes.items()} == {
            name.lower(): 1 for name in NAMES
        }


def test_cvats_absences_first_frame_and_step(tmp_path):
    box = '<box frame="{}" outside="{}" occluded="{}" xtl="{}" ytl="20" xbr="{}" ybr="60"/>'
    boxes = "".join(box.format(n, int(n == 13), n % 2, 12 + 2 * n, 92 + 2 * n) for n in (4, 7, 10, 13))
    meta = "<start_frame>4</start_frame><stop_frame>13</stop_frame><frame_filter>step=3</frame_filter>"
    (tmp_path / "a.xml").write_text(
        f'<annotations><meta><job>{meta}</job></meta><track id="0" label="car">{boxes}</track></annotations>'
    )
    scores = evaluate(tmp_path / "a.xml", TRUTH[TRUTH["id"] == 1]).combined
    assert (scores["CLR_TP"], scores["CLR_FP"], scores["MOTP"]) == (3, 1, 1)


def test_coco_results_meet_their_truth_by_image(tmp_path):
    images = [
        {"id": 100 * video - frame, "video_id": video, "frame_id": frame}
        for video in (1, 2)
        for frame in range(5)
    ]
    entries = [
        {
            "image_id": each["id"],
            "video_id": each["video_id"],
            "track_id": 1,
            "category_id": 3,
            "bbox": [each["id"], 0, 50, 50],
            "score": 0.9,
        }
        for each in images
    ]
    videos, categories = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}], [{"id": 3, "name": "car"}]
    (tmp_path / "truth.json").write_text(
        json.dumps({"videos": videos, "images": images, "annotations": entries, "categories": categories})
    )
    (tmp_path / "results.json").write_text(json.dumps(entries[:-1]))
    scores = evaluate(tmp_path / "truth.json", tmp_path / "results.json", classes="all")
    assert {name: each["MOTA"] for name, each in scores.sequences.items()} == {
        "a": 1,
        "b": 0.8,
    }
    assert list(track_files(tmp_path / "results.json", tmp_path / "out").files) == ["results-1", "results-2"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>', "entities"),
        ("a.xml", "<annotations><track>", "not CVAT's XML"),
        ("a.xml", '<annotations><image id="0"/></annotations>', "CVAT for video"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '[{"image_id": 1}]', "'bbox' is missing"),
        ("a.json", '[{"image_id": 1, "bbox": [1, 2, 3]}]', "a bbox must be"),
        ("a.json", "3", "not COCO's JSON"),
        ("a.parquet", "frame,x", "cannot be read as Parquet"),
    ],
    ids=range(8),
)
def test_files_that_are_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        track(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "count", "first_frame"),
    [("DJI_0068.xml", 42, 1), ("tao_ann.json", 4, 391), ("vis_ann.json", 1, 1)],
)
def test_real_exports(real_data, name, count, first_frame):
    file = real_data / "exports" / name
    assert load_truth(file).tracks.frames[0] == first_frame
    scores = evaluate(file, file, classes="all").combined
    assert (scores["GT_Dets"], scores["MOTA"]) == (count, 1)


@pytest.mark.parametrize("flags", [(0, 1), ("0", "1"), (None, True)])
def test_only_crowds_are_left_out_of_coco(tmp_path, flags):
    entries = [
        {"image_id": 1, "track_id": place, "bbox": [100 * place, 0, 50, 50], "iscrowd": flag}
        for place, flag in enumerate(flags)
    ]
    (path := tmp_path / "a.json").write_text(json.dumps({"images": [{"id": 1}], "annotations": entries}))
    fields = evaluate(path, [[1, 7, 0, 0, 50, 50]]).combined
    assert (fields["GT_Dets"], fields["MOTA"]) == (1, 1)


@pytest.mark.parametrize(
    ("name", "written"), [("coco", '"note": "a<9"'), ("cvat", '<attribute name="note">a&lt;9</attribute>')]
)
def test_other_columns_are_written(tmp_path, name, written):
    rows = "".join(f"{frame},{frame},0,40,100,a<{frame}\n" for frame in range(12, 0, -1))
    (tmp_path / "a.csv").write_text("frame,x,y,w,h,note\n" + rows)
    out = track_files(tmp_path / "a.csv", tmp_path / "out", format=name).files["a"]
    assert out.read_text().count(written) == 1
    assert evaluate(out, out).combined["HOTA"] == 1
