"""The report, used from a file in two browsers."""

import base64
import json
import re
import time

import cv2
import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco

from mot_assoc import InputError, evaluate
from mot_assoc.formats.video import write_video
from mot_assoc.metrics.runs import FALSE_TRACK, FRAGMENTATION, MISS, SWITCH, error_runs
from mot_assoc.pipeline.run import track
from mot_assoc.viz.report import crops, write_report
from tests.viz import browsers

HOSTILE = "</script><img src=x onerror=document.title=1>/*DATA*/"
FRAME, PICTURE = "document.querySelector('#frame').value", "document.querySelector('#player').toDataURL()"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if request.param == "chromium":
        with browsers.chromium() as page:
            yield browsers.Chromium(page)
    else:
        with browsers.firefox(tmp_path_factory.mktemp("firefox")) as driver:
            yield browsers.Firefox(driver)


@pytest.fixture
def page(browser):
    browser.resize(1300)
    yield browser
    assert browser.run("document.body.dataset.fault") is None


def street():
    """Two walkers, who are away in frames 61 to 79. `worse` misses both for a while and then switches."""
    frames = [*range(1, 61), *range(80, 101)]
    truth = [
        [frame, name, x + frame, 50, 40, 100] for frame in frames for name, x in ((HOSTILE, 0), ("bob", 300))
    ]
    good = [[frame, 1 + (name == "bob"), *box] for frame, name, *box in truth]
    worse = [
        [frame, track + 10 * (frame >= 30), *box]
        for frame, track, *box in good
        if not 30 - 5 * track <= frame < 30
    ]
    worse += [[frame, 7, 60_000, 0, 9, 9] for frame in range(1, 101) if frame < 61]
    return truth, good, worse


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    truth, good, worse = street()
    truths, path = (
        {"a": truth, "b long-name with words": truth, "nobody": []},
        tmp_path_factory.mktemp("r") / "r.html",
    )
    results = {"worse": [worse, good, good], HOSTILE: [good, worse, []]}
    write_report(
        path,
        {
            name: evaluate(truths, dict(zip(truths, each, strict=True)), events=True)
            for name, each in results.items()
        },
    )
    return path.as_uri()


def test_runs_add_up_to_the_counts(sample):
    scores = evaluate(
        sample,
        track(sample).query("frame % 17 > 2").assign(id=lambda rows: rows["id"] + 99 * (rows["frame"] > 60)),
        events=True,
    )
    runs, fields = error_runs(scores.account("walkers")), scores.combined
    assert [runs.length[runs.kind == kind].sum() for kind in (MISS, FALSE_TRACK)] == [
        fields["CLR_FN"],
        fields["CLR_FP"],
    ]
    assert [(runs.kind == kind).sum() for kind in (SWITCH, FRAGMENTATION)] == [fields["IDSW"], fields["Frag"]]
    assert fields["IDSW"] > 0 and (np.diff(runs.length[runs.kind == MISS]) <= 0).all()


def test_trackers_stand_side_by_side_and_sort(page, report):
    page.open(report)
    names = "[...document.querySelectorAll('#sequences tbody a')].map((each) => each.textContent[0]).join('')"
    assert f"worse \N{MINUS SIGN} {HOSTILE}" in page.text("#sequences thead")
    assert page.text("#sequences tbody td:last-child") == "+2"
    assert "no objects" in page.text("#sequences tbody tr:last-child")
    for order in ("abn", "ban"):
        page.click("#sequences button[name='difference.HOTA']")
        page.until(names, order)
    assert page.run("document.querySelectorAll('img').length") == 0


def test_errors_are_runs_and_lead_to_where_the_object_was_last_held(page, report):
    page.open(report)
    assert page.text("#kinds") == "Switches 2Misses 2False tracks 1Fragmentations 2"
    page.press("n")
    page.until(FRAME, "30")
    assert f"object {HOSTILE}, track 1 → 11, for 52 frames. {HOSTILE} keeps its track" in page.text("#detail")
    first = page.run(PICTURE)
    page.press("n")
    assert (page.run(FRAME), page.run(PICTURE) == first) == ("30", False)
    page.click("#detail button")
    assert (page.run(FRAME), "Track 2 last held it 11 frames earlier" in page.text("#detail")) == ("19", True)
    page.click("#kinds button:nth-child(2)")
    assert (
        page.text("#errors button")
        == f"Frame 20: object bob is missed for 10 frames{HOSTILE} holds it in 10 of these 10."
    )
    assert "2 objects and 1 track with false rows" in page.text("#lane-count")


def test_the_url_holds_the_view(page, report):
    page.open(report)
    for key in ("n", "+", "ArrowRight", "f"):
        page.press(key)
    page.until("location.hash.includes('follow=true')")
    link, picture = page.run("location.href"), page.run(PICTURE)
    page.press("t")
    page.until("document.querySelector('#title').textContent", f"a ({HOSTILE})")
    assert (page.run(FRAME), page.run("location.hash.includes('zoom=1.5')")) == ("31", True)
    page.back()
    page.until(PICTURE, picture)
    page.forward()
    page.until("document.querySelector('#title').textContent", f"a ({HOSTILE})")
    page.open(link)
    assert page.run(PICTURE) == picture
    page.open(report + "#sequence=gone&frame=x&error=99&kind=9&zoom=0&tracker=%")
    assert (page.text("#title"), page.run(FRAME)) == ("a (worse)", "1")


def test_the_keyboard_reaches_rows_and_every_frame(page, report):
    page.open(report + "#frame=60")
    page.run("document.querySelector('#sequences tbody a').focus()")
    page.press("ArrowRight")
    assert page.run(FRAME) == "61"
    page.click("#frame")
    page.run("document.querySelector('#frame').select()")
    for key in ("7", "0", "Enter", "ArrowLeft"):
        page.press(key)
    assert page.run(FRAME) == "69"
    page.run("document.querySelector('#sequences tbody tr:last-child a').focus()")
    page.press("Enter")
    page.until("document.querySelector('#title').textContent", "nobody (worse)")
    assert "no object that counts" in page.text("#empty")


def test_a_narrow_window_breaks_no_name(page, report):
    page.resize(640)
    page.open(report)
    assert page.run("document.documentElement.scrollWidth <= innerWidth")
    assert page.run("[...document.querySelectorAll('tbody a')].every((each) => each.offsetHeight < 25)")


def data_of(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text("utf-8"))[1])


def test_kitti_plays_at_its_own_rate_from_above(page, tmp_path):
    for name in ("truth", "found"):
        rows = (f"{frame} 1 Car 0 0 0 10 10 90 50 1.5 1.7 4 2 1.6 20 0.6\n" for frame in (5, 400))
        (tmp_path / f"{name}.txt").write_text("".join(rows))
    scores = evaluate(
        tmp_path / "truth.txt", tmp_path / "found.txt", metric="iou_3d", classes="all", events=True
    )
    write_report(tmp_path / "r.html", {"found": scores})
    page.open((tmp_path / "r.html").as_uri())
    assert "found, all classes" in page.text("#trackers")
    began = time.monotonic()
    page.press(" ")
    page.until(f"{FRAME} > 5")
    assert int(page.run(FRAME)) <= 10 * (time.monotonic() - began)  # however slow the machine is


def shaped(metric):
    when = {"frame": [1, 2], "id": 1}
    ring = np.zeros((240, 320), np.uint8, order="F")
    ring[60:180, 100:220], ring[100:140, 140:180] = 1, 0
    return pd.DataFrame(
        {
            "iou_oriented": when | {"cx": 50, "cy": 50, "w": 40, "h": 10, "angle": 0.7},
            "oks": when
            | {
                "nose_x": 5,
                "nose_y": 5,
                "tail_x": 50,
                "tail_y": 40,
                "paw_x": [np.nan, 9],
                "paw_y": [np.nan, 30],
            },
            "mask": when | {"rle": [coco.encode(ring)] * 2},
            "euclidean": {
                "time": ["2024-01-01T00:00:00Z", "2024-01-01T00:00:01Z"],
                "id": 1,
                "x": [0, 9],
                "y": 5,
            },
        }[metric]
    )


@pytest.mark.parametrize("metric", ["iou_oriented", "oks", "mask", "euclidean"])
def test_every_shape_is_drawn(page, metric, tmp_path):
    rows = shaped(metric)
    write_report(tmp_path / "r.html", {"a": evaluate(rows, rows, metric=metric, threshold=0.5, events=True)})
    page.open((tmp_path / "r.html").as_uri() + "#trails=false")
    image = cv2.imdecode(
        np.frombuffer(base64.b64decode(page.run(PICTURE).split(",")[1]), np.uint8), cv2.IMREAD_UNCHANGED
    )
    ys, xs = np.nonzero((np.ptp(image[..., :3], axis=2) > 80) & (image[..., 3] > 200))
    assert len(xs) > 20
    if metric == "iou_oriented":
        assert np.corrcoef(xs, ys)[0, 1] > 0.6
    page.press("ArrowRight")
    assert page.run(FRAME) == ("2024-01-01T00:00:01.000Z" if metric == "euclidean" else "2")


def test_a_stray_box_does_not_shrink_the_scene(tmp_path):
    truth, _, worse = street()
    write_report(tmp_path / "r.html", {"a": evaluate([*truth, [1, "far", 9e4, 0, 9, 9]], worse, events=True)})
    assert data_of(tmp_path / "r.html")["scenes"][0]["home"][2] < 500


def test_crops_show_the_right_frames_within_their_budget(command, tmp_path, monkeypatch):
    truth, _, worse = street()
    for name, rows in (("gt.txt", truth), ("worse.txt", worse)):
        pd.DataFrame(rows).to_csv(tmp_path / name, header=False, index=False)
    write_video(
        tmp_path / "v.mp4", [np.full((240, 480, 3), 2 * frame, np.uint8) for frame in range(1, 101)], 30
    )
    arguments = (
        "eval",
        tmp_path / "gt.txt",
        tmp_path / "worse.txt",
        "--report",
        tmp_path / "r.html",
        "--over",
    )
    assert command(*arguments, tmp_path / "v.mp4")[0] == 0
    found = data_of(tmp_path / "r.html")["scenes"][0]["runs"][0]["crops"]
    switch = cv2.imdecode(np.frombuffer(base64.b64decode(found["0"].split(",")[1]), np.uint8), 0)
    assert (len(found), *switch[56, [56, 168]].tolist()) == pytest.approx((7, 2 * 24, 2 * 30), abs=1.5)

    monkeypatch.setattr(crops, "BUDGET", 4000)
    command(*arguments, tmp_path / "v.mp4")
    assert 0 < sum(map(len, data_of(tmp_path / "r.html")["scenes"][0]["runs"][0]["crops"].values())) <= 4000
    assert "has no video or images" in command(*arguments, tmp_path)[2]
    with pytest.raises(InputError, match="overwritten"):
        write_report(tmp_path / "v.mp4", {"a": evaluate(truth, worse, events=True)}, tmp_path / "v.mp4")
