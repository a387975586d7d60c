"""COCO and CVAT, against the tools that read them."""

import json
import os
import subprocess

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mot_assoc import InputError, Settings, evaluate, track
from mot_assoc.pipeline.run import track_files
from tests.formats.test_everyday_files import saved, walkers

READ_WITH_DATUMARO = """
import json, sys
import datumaro
found = datumaro.Dataset.import_from(sys.argv[1], sys.argv[2])
labels = found.categories()[datumaro.AnnotationType.label]
print(json.dumps([
    {"type": each.type.name, "label": labels[each.label].name, "points": list(map(float, each.points)),
     "frame": item.attributes.get("frame"), **each.attributes}
    for item in found for each in item.annotations
], default=int))
"""


@pytest.fixture
def datumaro():
    """It runs in an interpreter of its own, since it has no build for ours."""
    python = os.environ.get("DATUMARO_PYTHON") or pytest.skip("set DATUMARO_PYTHON to a Python with datumaro")

    def read(path, format):
        command = [python, "-c", READ_WITH_DATUMARO, path, format]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])

    return read


def written(table, folder, format, settings=None):
    run = track_files(
        saved(folder / "a.csv", table), folder / "out", settings, format=format, image_size=(640, 480)
    )
    assert not run.failures
    return run.files["a"]


def cvat(path, stop=29, attributes=""):
    boxes = [
        f'<box frame="{frame}" outside="0" occluded="0" xtl="{102 + 2 * frame}" ytl="150" '
        f'xbr="{142 + 2 * frame}" ybr="240">{attributes}</box>'
        for frame in range(stop + 1)
    ]
    path.write_text(
        f"<annotations><meta><job><start_frame>0</start_frame><stop_frame>{stop}</stop_frame></job></meta>"
        f'<track id="0" label="car">{"".join(boxes)}</track></annotations>'
    )
    return path


def data_set(videos=(7, 9)):
    """Like TAO: image ids run on from 1000, through all the videos."""
    images, annotations = [], []
    for place, video in enumerate(videos):
        first = 1000 + 30 * place
        images += [
            {"id": first + k, "video_id": video, "frame_index": k, "file_name": f"{video}/{k}.jpg"}
            for k in range(30)
        ]
        annotations += [
            {
                "id": len(annotations) + k + 1,
                "image_id": first + row.frame - 1,
                "video_id": video,
                "track_id": row.id,
                "category_id": 40 + row.id,
                "bbox": [row.x1, row.y1, 40, 90],
                "area": 3600,
                "iscrowd": 0,
            }
            for k, row in enumerate(walkers().itertuples())
        ]
    categories = [{"id": 41, "name": "cat"}, {"id": 42, "name": "dog"}]
    names = [{"id": video, "name": f"film{video}"} for video in videos]
    return {
        "info": {},
        "videos": names,
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }


def dumped(path, content):
    path.write_text(json.dumps(content))
    return path


def test_only_the_frames_of_a_cvat_job_count(tmp_path):
    assert evaluate(cvat(tmp_path / "job.xml"), walkers(60).query("id == 1")).combined["HOTA"] == 1


def test_results_from_frame_0_are_not_scored_against_cvat(tmp_path):
    with pytest.raises(InputError, match="add 1 to the results' frames"):
        evaluate(cvat(tmp_path / "job.xml"), walkers().assign(frame=lambda table: table.frame - 1))


def test_a_cvat_attribute_that_is_no_number_is_carried(tmp_path):
    file = cvat(tmp_path / "job.xml", attributes='<attribute name="confidence">high</attribute>')
    assert set(track(file).confidence) == {"high"}
    assert evaluate(file, file).combined["HOTA"] == 1


@pytest.mark.parametrize("step", [1, 5])
def test_datumaro_reads_our_cvat(datumaro, tmp_path, step):
    table = walkers(60, label="car").query(f"(frame - 1) % {step} == 0 and (id == 1 or frame <= 31)")
    boxes = datumaro(file := written(table, tmp_path, "cvat"), "cvat")
    tracks = track(table, Settings(image_size=(640, 480))).query(f"(frame - 1) % {step} == 0")
    assert {each["frame"] % step for each in boxes} == {0}
    assert {each["label"] for each in boxes} == {"car"}
    assert "<original_size><width>640</width><height>480</height>" in file.read_text()
    ours = sorted([row.frame - 1, row.id, row.x1, row.y1, row.x2, row.y2] for row in tracks.itertuples())
    theirs = sorted(
        [each["frame"], each["track_id"], *each["points"]] for each in boxes if not each["outside"]
    )
    assert np.allclose(ours, theirs, atol=0.01)
    assert [each["frame"] for each in boxes if each["outside"]] == [
        tracks.query("id == 2").frame.max() - 1 + step
    ]


@pytest.mark.parametrize("as_list", [True, False])
@pytest.mark.parametrize("videos", [(7,), (7, 9)])
def test_coco_ids_survive_tracking(tmp_path, as_list, videos):
    content = data_set(videos)
    truth = dumped(tmp_path / "truth.json", content)
    seen = [
        {key: value for key, value in each.items() if key != "track_id"} | {"score": 0.9}
        for each in content["annotations"]
    ]
    detections = dumped(tmp_path / "seen.json", seen if as_list else content | {"annotations": seen})
    files = track_files(detections, tmp_path / "out", format="coco").files.values()
    assert evaluate(truth, tmp_path / "out", classes="all").combined["IDF1"] > 0.95
    results = [COCO(truth).loadRes(str(file)) if as_list else COCO(file) for file in files]
    keys = "image_id", "video_id", "category_id"
    kept, given = (
        {tuple(map(each.get, keys)) for each in side}
        for side in ([each for one in results for each in one.anns.values()], seen)
    )
    assert kept <= given and len(kept) > 0.9 * len(given)


def test_a_class_has_one_category_id_in_every_video(tmp_path):
    def ids(*names):
        categories = json.loads(written(walkers(label=names * 30), tmp_path, "coco").read_text())[
            "categories"
        ]
        return {each["name"]: each["id"] for each in categories}

    assert ids("bus", "car")["car"] == ids("car", "van")["car"]
    assert ids(0, 3)["3"] == 3 and ids(0, 3)["0"] > 0


def test_datumaro_reads_our_keypoints_and_class_0(datumaro, tmp_path):
    table = walkers(label=0).assign(nose_x=lambda t: t.x1, nose_y=lambda t: t.y1, nose_score=0.8)
    table = table.assign(tail_x=table.x2, tail_y=table.y2, tail_score=0.6).drop(
        columns=["x1", "y1", "x2", "y2"]
    )
    file = written(table, tmp_path, "coco", Settings(shape="keypoints"))
    assert set(track(file, Settings(shape="keypoints")).tail_score) == {0.6}
    (tmp_path / "set/annotations").mkdir(parents=True)
    (tmp_path / "set/images/train").mkdir(parents=True)
    file = file.move(tmp_path / "set/annotations/person_keypoints_train.json")
    poses = [each for each in datumaro(file, "coco_person_keypoints") if each["type"] == "points"]
    assert len(poses) > 54 and {(each["label"], len(each["points"])) for each in poses} == {("0", 4)}


def test_a_result_keypoint_with_score_0_counts_as_in_pycocotools(tmp_path):
    rng, content = np.random.default_rng(0), data_set((7,))
    places = rng.uniform(100, 160, (17, 2))
    true = content["annotations"][0] | {
        "keypoints": np.column_stack([places, [2] * 17]).ravel().tolist(),
        "num_keypoints": 17,
    }
    found = np.column_stack([places + rng.normal(0, 1.5, (17, 2)), [0.0] + [0.9] * 16]).ravel().tolist()
    truth = dumped(tmp_path / "truth.json", content | {"annotations": [true]})
    result = {"image_id": 1000, "category_id": 41, "track_id": 1, "score": 0.9, "keypoints": found}
    results = dumped(tmp_path / "results.json", [result])
    oracle = COCOeval(COCO(truth), COCO(truth).loadRes(str(results)), "keypoints")
    oracle.evaluate()
    assert evaluate(truth, results, metric="oks").combined["MOTP"] == pytest.approx(
        oracle.ious[1000, 41][0, 0]
    )
