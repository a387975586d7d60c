"""Files as people and their tools really write them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mot_assoc import InputError, Settings, evaluate, track, track_offline
from mot_assoc.formats.registry import format_named, open_document
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.formats.vocabulary import ROLES, has_role
from mot_assoc.pipeline.run import track_files


def walkers(n_frames=30, **columns):
    frames, ids = np.repeat(np.arange(1, n_frames + 1), 2), np.tile([1, 2], n_frames)
    left, top = 100.0 * ids + 2 * frames, 150.0 * ids
    boxes = {"x1": left, "y1": top, "x2": left + 40, "y2": top + 90}
    return pd.DataFrame({"frame": frames, "id": ids, **boxes, "score": 0.9}).assign(**columns)


def bare(table, *tail):
    """MOTChallenge's rows."""
    rows = table[["frame", "id", "x1", "y1"]].assign(w=table.x2 - table.x1, h=table.y2 - table.y1)
    return rows.assign(**{f"c{place}": value for place, value in enumerate(tail)})


def saved(path, table, header=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, header=header)
    return path


def hota(truth, results, **options):
    return evaluate(truth, results, **options).combined["HOTA"]


def test_each_usual_heading_has_one_role():
    for role, (shown, *_) in ROLES.items():
        for heading in shown.split():
            assert [each for each in ROLES if has_role(heading, each)] == [role]


def test_the_docs_show_the_vocabulary():
    page = (Path(__file__).parents[2] / "docs/files.md").read_text()
    table = page[page.index("| Role |") : page.index("A box is two")]
    assert set(re.findall("`(.+?)`", table)) == {
        each for role in ROLES.values() for each in role.shown.split()
    }


def test_a_quoted_cell_with_many_commas_keeps_the_heading(tmp_path):
    outline = str(list(range(80)))
    file = saved(tmp_path / "a.csv", walkers(outline=outline)[["outline", *walkers()]])
    assert hota(walkers(), file) == 1
    assert set(track(file).outline) == {outline}


@pytest.mark.parametrize("name", ["valid", "flag", "mark", "active"])
@pytest.mark.parametrize("value", [0, "yes"])
def test_flags_are_carried_and_nothing_else(tmp_path, name, value):
    file = saved(tmp_path / "a.csv", walkers(**{name: value}))
    tracks = track(file)
    assert (set(tracks.score), set(tracks[name])) == ({0.9}, {value})
    assert evaluate(file, walkers()).combined["CLR_TP"] == 60


def test_carried_text_and_odd_classes_come_back_unchanged(tmp_path):
    table = walkers(plate="007", version="1.10").assign(**{"class": ["-odd", "=sum"] * 30})
    (written,) = track_files(saved(tmp_path / "a.csv", table), tmp_path / "out", format="csv").files.values()
    again = track(written)
    assert (set(again.plate), set(again.version), set(again["class"])) == (
        {"007"},
        {"1.10"},
        {"-odd", "=sum"},
    )
    assert hota(table, written, classes="all") == hota(table.drop(columns="class"), written) > 0.9


def test_units_are_converted_or_refused():
    steps = np.arange(20.0)
    truth = pd.DataFrame({"time": steps, "id": 1, "lat": 50 + steps / 1000, "lon": 8.0, "altitude": 3048.0})
    given = truth.drop(columns=["time", "altitude"]).assign(
        **{"time (ms)": 1000 * steps, "altitude (ft)": 1e4}
    )
    assert evaluate(truth, given, metric="euclidean", threshold=10).combined["RMSE"] < 1e-6
    with pytest.raises(InputError, match=r"the unit of 'altitude \(FL\)' is not known"):
        evaluate(
            truth, given.rename(columns={"altitude (ft)": "altitude (FL)"}), metric="euclidean", threshold=9
        )


def test_a_sensor_log_takes_the_same_headings(command, tmp_path):
    steps = np.arange(30) / 10
    rig = tmp_path / "rig.toml"
    rig.write_text('[sensors.lidar]\ntype = "point"\nnoise_std = [0.1, 0.1]\nlog = "lidar.csv"\n')
    outputs = []
    for headings, unit in (
        (("time", "x", "y", "score", "class"), 1),
        (("t", "pos_x (cm)", "y (m)", "confidence", "label"), 100),
    ):
        saved(
            tmp_path / "lidar.csv",
            pd.DataFrame(dict(zip(headings, (steps, unit * steps, 2.0, 0.9, "car"), strict=True))),
        )
        assert command("fuse", "log", rig, "--out", tmp_path / "tracks.csv")[0] == 0
        outputs.append(pd.read_csv(tmp_path / "tracks.csv"))
    assert set(outputs[0]["class"]) == {"car"}
    pd.testing.assert_frame_equal(*outputs)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_video_column_gives_a_sequence_for_each(tmp_path, suffix):
    table, file = pd.concat([walkers(video="a"), walkers(20, video="b")]), tmp_path / f"both{suffix}"
    table.to_csv(file, index=False) if suffix == ".csv" else table.to_parquet(file, index=False)
    assert list(track_files(file, tmp_path / "out").files) == ["a", "b"]
    for results in (tmp_path / "out", track(table), track(file)):
        scores = evaluate(file, results)
        assert list(scores.sequences) == ["a", "b"] and scores.combined["IDF1"] > 0.95
    assert hota(table, file) == 1


def test_boxes_without_area_are_an_error():
    with pytest.raises(InputError, match="60 of 60 boxes have no area"):
        track(walkers(x2=40, y2=90))


def test_visdrone_needs_its_protocol_and_then_heeds_regions(tmp_path):
    objects = bare(walkers(), 1, np.tile([1, 4], 30), 0, 0)
    region = bare(walkers()[::2].assign(id=9, x1=800, y1=0, x2=1000, y2=200), 0, 0, 0, 0)
    truth = saved(tmp_path / "uav0000086_00000_v.txt", pd.concat([objects, region]), header=False)
    inside = bare(walkers()[::2].assign(id=7, x1=850, y1=50, x2=890, y2=140), 0.9, 4, -1, -1)
    results = saved(tmp_path / "found.txt", pd.concat([objects, inside]), header=False)
    with pytest.raises(InputError, match=r"--classes .* --protocol"):
        evaluate(truth, results)
    scores = evaluate(truth, results, protocol="VisDrone").combined
    assert (scores["CLR_TP"], scores["CLR_FP"], scores["CLR_FN"]) == (60, 0, 0)


def test_visdrone_refuses_results_of_other_classes():
    with pytest.raises(InputError, match="has the class person"):
        evaluate(bare(walkers(), 1, 1, 0, 0).to_numpy(), walkers(label="person"), protocol="VisDrone")


def test_a_column_may_be_the_index_too(tmp_path):
    walkers().set_index("frame", drop=False).to_csv(tmp_path / "a.csv")
    assert hota(walkers(), tmp_path / "a.csv") == 1


def test_headed_truth_with_numbered_classes_is_not_taken_for_mot17():
    truth = walkers(visibility=1.0).assign(**{"class": [1, 2] * 30})
    with pytest.raises(InputError, match="--protocol"):
        evaluate(truth, truth)
    assert hota(truth, truth, classes="all") == hota(truth, truth, protocol="MOT15") == 1


@pytest.mark.parametrize("path", ["GT", "GT/M0101_gt.txt"])
def test_uavdt_excuses_results_in_a_region(tmp_path, path):
    for name in ("gt", "gt_whole"):
        saved(tmp_path / f"GT/M0101_{name}.txt", bare(walkers(), 1, 1, -1), header=False)
    region = walkers()[::2].assign(id=9, x1=800, y1=0, x2=1000, y2=200)
    saved(tmp_path / "GT/M0101_gt_ignore.txt", bare(region, 1, -1, -1), header=False)
    inside, outside = (region.assign(id=left, x1=left, x2=left + 40, y2=90) for left in (850, 1100))
    saved(tmp_path / "found/M0101.txt", bare(pd.concat([walkers(), inside, outside]), 1), header=False)
    scores = evaluate(tmp_path / path, tmp_path / "found")
    assert (scores.protocol, scores.combined["CLR_TP"], scores.combined["CLR_FP"]) == ("UAVDT", 60, 30)


def test_a_column_marks_ignore_regions():
    region = walkers()[::2].assign(id=9, x1=800, y1=0, x2=1000, y2=200, iscrowd=1)
    inside = region.assign(x1=850, x2=890, y2=90).drop(columns="iscrowd")
    assert hota(pd.concat([walkers(iscrowd=0), region]), pd.concat([walkers(), inside])) == 1


def test_cvats_mot_export_of_a_task_with_a_step_is_an_error(tmp_path):
    every_fifth = walkers(100).query("frame % 5 == 1")
    saved(
        tmp_path / "task/gt/gt.txt",
        bare(every_fifth.assign(frame=every_fifth.frame // 5 + 1), 1, 1, 1),
        False,
    )
    (tmp_path / "task/gt/labels.txt").write_text("person\n")
    with pytest.raises(InputError, match="export 'CVAT for video'"):
        evaluate(tmp_path / "task", walkers(100))


def labelled(folder, names, row="0 {x} 0.5 0.1 0.2 0.9"):
    folder.mkdir()
    for place, name in enumerate(names):
        (folder / f"{name}.txt").write_text(row.format(x=0.2 + place / 500) + "\n")
    return folder


@pytest.mark.parametrize(
    "name",
    [
        lambda number: f"clip_{number}",  # as ultralytics names a video's frames
        lambda number: f"clip-{number:04d}_jpg.rf.{number * 7919:x}cafe{number % 7}",
        lambda number: f"{1403636579 + number / 20:.6f}",
        lambda number: str(1403636579763555584 + 50_000_000 * number),
    ],
)
def test_label_files_make_one_sequence_in_order(tmp_path, name):
    tracks = track(labelled(tmp_path / "labels", map(name, range(1, 41))), Settings(image_size=(1000, 500)))
    assert set(tracks.id) == {1} and len(tracks) > 36 and tracks.x1.is_monotonic_increasing


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a_1", "a_2", "left"], "does not end in a frame's number"),
        (["c0ffee1", "decaf2", "beef3"], "give no order"),
        (["a_1_jpg.rf.ab", "a_1_jpg.rf.cd"], "of the same frame"),
    ],
)
def test_label_files_without_an_order_are_an_error(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        track(labelled(tmp_path / "labels", names), Settings(image_size=(1000, 500)))


def test_an_empty_first_label_file_is_the_first_frame(tmp_path):
    folder = labelled(tmp_path / "labels", range(20))
    (folder / "0.txt").write_text("")
    (file,) = track_files(folder, tmp_path / "out", format="coco", image_size=(1000, 500)).files.values()
    assert json.loads(file.read_text())["images"][0]["id"] == 0


@pytest.mark.parametrize("tail", ["{x} 0.52", "{x} 0.52 0.95", "{x} 0.52 0.95 0.9", "{x} 0.52 0.95 0.9 1"])
def test_pose_labels_with_one_keypoint(tmp_path, tail):
    folder = labelled(tmp_path / "labels", range(1, 21), "0 {x} 0.5 0.1 0.2 " + tail)
    tracks = track(folder, Settings(shape="keypoints", image_size=(1000, 500)))
    assert set(tracks.kp0_y) == {260} and "kp1_x" not in tracks and set(tracks.id) == {1}


def test_timed_detections_can_be_scored_against_timed_truth(tmp_path):
    truth = walkers().assign(time=lambda table: 7 + table.frame / 10).drop(columns="frame")
    (file,) = track_files(
        saved(tmp_path / "a.csv", truth.drop(columns="id")), tmp_path / "out"
    ).files.values()
    assert evaluate(truth, file).combined["IDF1"] > 0.95


def test_frames_are_scored_against_times_at_a_frame_rate():
    truth = walkers().assign(time=lambda table: (table.frame - 1) / 30).drop(columns="frame")
    assert hota(truth, walkers(), frame_rate=30) == hota(walkers(), truth, frame_rate=30) == 1


def test_track_offline_takes_a_folder(sample):
    assert np.array_equal(track_offline(sample), track_offline(sample / "det/det.txt"))


def test_many_classes_are_scored_as_each_alone():
    truth = pd.concat([walkers(4).assign(id=lambda t, k=k: t.id + 2 * k, label=k) for k in range(30)])
    results = truth.sample(frac=0.8, random_state=0)
    together = evaluate(truth, results, classes="all").classes
    assert all(together[str(k)].combined == evaluate(truth, results, classes=k).combined for k in (0, 7, 29))


def test_every_command_takes_the_same_options(command, tmp_path):
    seen = saved(tmp_path / "seen.txt", walkers()[["x1", "y1", "x2", "y2", "frame", "id"]], header=False)
    names = "x1,y1,x2,y2,frame,id"
    options = "--columns", names, "--frame-rate", 10, "--image-size", "640x480"
    for arguments in (
        ("track", seen, "--out", tmp_path / "out"),
        ("eval", seen, seen, "--truth-columns", names),
        (
            "tune",
            seen,
            "--truth",
            seen,
            "--truth-columns",
            names,
            "--out",
            tmp_path / "a.toml",
            "--trials",
            2,
        ),
        ("render", seen, "--out", tmp_path / "a.mp4"),
    ):
        status, _, messages = command(*arguments, *options)
        assert status == 0, messages


TEXTS = st.one_of(
    st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters="\n\r\t"), min_size=1),
    st.sampled_from(
        ["007", "1.10", "=A1", "'=A1", "-x", 'a,"b";c', "NaN", "None", "1e3", " a ", "True", "1,5"]
    ),
)


@pytest.mark.parametrize("name", ["csv", "parquet", "coco", "cvat", "mot"])
@settings(max_examples=40)
@given(notes=st.lists(TEXTS, min_size=1, max_size=8), data=st.data())
def test_any_table_of_tracks_survives_each_format(tmp_path, name, notes, data):
    corners = st.lists(st.integers(-4000, 4000), min_size=len(notes), max_size=len(notes))
    table = walkers()[: len(notes)].assign(x1=np.array(data.draw(corners)) / 8, note=notes)
    table = table.assign(x2=table.x1 + data.draw(st.integers(1, 500)))
    reader, document = open_document(table, "tracks")
    rows = np.column_stack([bare(table, 0.9, -1), range(len(table))])
    writer = format_named(name)
    writer.write_tracks(
        file := tmp_path / f"a{writer.suffix}", rows, reader.read_detections(document), document.sequence
    )
    assert hota(file, file) == hota(table, file) == 1
    if name != "mot":  # which has no other columns
        reader, document = open_document(find_sequences(file)[0].detections, "tracks")
        assert sorted(reader.read_detections(document).other_columns.note.astype(str)) == sorted(notes)
