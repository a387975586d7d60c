import subprocess
import sys

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco

from mot_assoc import InputError
from mot_assoc.formats.times import as_dates
from mot_assoc.formats.video import write_video
from mot_assoc.viz.video import render
from tests.viz import browsers


@pytest.fixture
def page():
    with browsers.chromium() as page:
        yield page


def pictures(path):
    capture, images = cv2.VideoCapture(str(path)), []
    while (image := capture.read()[1]) is not None:
        images.append(image)
    return images


def test_a_mask_is_tinted_but_for_its_hole(tmp_path):
    ring = np.zeros((240, 320), np.uint8, order="F")
    ring[60:180, 100:220], ring[100:140, 140:180] = 1, 0
    render(pd.DataFrame({"frame": [1], "id": 1, "rle": [coco.encode(ring)]}), tmp_path / "a.mp4")
    image = pictures(tmp_path / "a.mp4")[0][::4, ::4].max(axis=2)
    assert [image[120, x] > 80 for x in (80, 120, 160, 200)] == [False, True, False, True]


@pytest.mark.parametrize(
    ("columns", "drawn", "blank"),
    [
        ({"x": 100, "y": 80}, (100, 80), (108, 88)),
        ({"cx": 100, "cy": 100, "w": 100, "h": 20, "angle": np.pi / 4}, (93, 107), (58, 142)),
        ({"a_x": 50, "a_y": 60, "b_x": 150, "b_y": 160, "d_x": np.nan, "d_y": np.nan}, (150, 160), (150, 60)),
    ],
)
def test_shapes_are_drawn_and_not_their_bounds(tmp_path, columns, drawn, blank):
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((240, 320, 3), np.uint8))
    render(pd.DataFrame({"frame": [1], "id": 1, **columns}), tmp_path / "a.mp4", over=tmp_path)
    image = pictures(tmp_path / "a.mp4")[0]
    assert [image[y - 2 : y + 3, x - 2 : x + 3].max() > 80 for x, y in (drawn, blank)] == [True, False]


def test_labels_from_0_to_1_are_scaled_to_the_pictures(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((200, 400, 3), np.uint8))
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/clip_1.txt").write_text("0 0.5 0.1 0.7 0.5 0.5 0.9 0.3 0.5 0.9 1\n")
    render(tmp_path / "labels", tmp_path / "a.mp4", over=tmp_path, shape="oriented")
    image = pictures(tmp_path / "a.mp4")[0]
    assert [image[y - 2 : y + 3, 238:243].max() > 80 for y in (60, 180)] == [True, False]


def test_boxes_are_drawn_over_images_and_over_a_video(tmp_path):
    for frame in range(1, 12):  # names that sort wrongly as text
        cv2.imwrite(str(tmp_path / f"{frame}.png"), np.full((240, 320, 3), 10 * frame, np.uint8))
    rows = [[frame, 1, 100, 80, 60, 100] for frame in range(2, 12)]
    render(rows, tmp_path / "a.mp4", over=tmp_path)
    images = pictures(tmp_path / "a.mp4")
    np.testing.assert_allclose([image[:40].mean() for image in images], np.arange(10, 120, 10), atol=5)
    assert [image[130, 99:102].max() > 120 for image in images[:2]] == [False, True]
    render(rows[:3], tmp_path / "b.mp4", over=tmp_path / "a.mp4")
    assert len(pictures(tmp_path / "b.mp4")) == 4

    with pytest.raises(InputError, match="there are 11 pictures"):
        render([[12, 1, 0, 0, 5, 5]], tmp_path / "c.mp4", over=tmp_path)
    with pytest.raises(InputError, match="overwritten"):
        render(rows, tmp_path / "a.mp4", over=tmp_path / "a.mp4")
    with pytest.raises(InputError, match="limit"):
        render([[10**10, 1, 0, 0, 5, 5]], tmp_path / "c.mp4")
    assert sorted(file.name for file in tmp_path.glob("*.mp4")) == ["a.mp4", "b.mp4"]


def test_the_command_draws_without_images_and_from_above(command, sample, tmp_path):
    command("track", sample, "--out", tmp_path)
    command("fuse", "log", sample.parent / "drive/rig.toml", "--out", tmp_path / "fused.csv")
    (tmp_path / "kitti.txt").write_text("0 1 Car 0 0 0 10 10 90 50 1.5 1.7 4 2 1.6 20 0.3 0.9\n")
    for name, options in {
        "walkers.txt": ["--over", sample],
        "fused.csv": [],
        "kitti.txt": ["--birds-eye"],
    }.items():
        assert command("render", tmp_path / name, "--out", tmp_path / "out.mp4", *options)[0] == 0
        assert np.ptp(pictures(tmp_path / "out.mp4")[-1].astype(int), axis=2).max() > 60  # some colour


def test_fused_tracks_are_drawn_alike_by_dates_and_by_seconds(tmp_path):
    seconds = np.arange(8) / 8
    for name, times in {"seconds": seconds, "dates": as_dates(1.7e9 + seconds)}.items():
        tracks = pd.DataFrame({"time": times, "id": 1, "x": seconds, "y": 2 * seconds})
        tracks.to_csv(tmp_path / f"{name}.csv", index=False)
        render(tmp_path / f"{name}.csv", tmp_path / f"{name}.mp4")
    drawn = pictures(tmp_path / "dates.mp4")
    assert len(drawn) == 8 and np.array_equal(drawn, pictures(tmp_path / "seconds.mp4"))


def rendered_over_orange(folder, width, height):
    write_video(folder / "in.mp4", [np.full((height, width, 3), (220, 120, 30), np.uint8)] * 5, 30000 / 1001)
    render([[5, 1, 100, 80, 60, 100]], folder / "out.mp4", over=folder / "in.mp4")
    return folder / "out.mp4"


@pytest.mark.parametrize(("size", "pixels"), [((322, 242), "yuv420p"), ((321, 241), "yuv444p")])
def test_the_video_is_h264_of_the_exact_size_and_rate(tmp_path, size, pixels):
    with av.open(str(rendered_over_orange(tmp_path, *size))) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, (codec.width, codec.height)) == ("h264", pixels, size)
        assert (stream.frames, str(stream.average_rate)) == (5, "30000/1001")


@pytest.mark.parametrize("size", [(1280, 720), (321, 241)])
def test_a_browser_plays_the_video_in_its_colours(tmp_path, page, size):
    rendered_over_orange(tmp_path, *size)
    shown = page.evaluate(
        """async bytes => {
            const video = document.createElement("video");
            video.muted = true;
            video.src = URL.createObjectURL(new Blob([new Uint8Array(bytes)], {type: "video/mp4"}));
            await new Promise((done, fail) => { video.onended = done; video.onerror = fail; video.play(); });
            const canvas = document.createElement("canvas").getContext("2d");
            canvas.drawImage(video, 0, 0);
            return [video.videoWidth, video.videoHeight, ...canvas.getImageData(9, 9, 1, 1).data];
        }""",
        list((tmp_path / "out.mp4").read_bytes()),
    )
    assert tuple(shown[:2]) == size
    np.testing.assert_allclose(shown[2:5], (220, 120, 30), atol=6)


def test_images_keep_their_colours_and_must_have_one_size(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), np.full((48, 64, 3), (30, 120, 220), np.uint8))
    cv2.imwrite(str(tmp_path / "2.png"), np.zeros((50, 64, 3), np.uint8))
    render([[1, 1, 40, 30, 5, 5]], tmp_path / "a.mp4", over=tmp_path)
    np.testing.assert_allclose(pictures(tmp_path / "a.mp4")[0][2, 2], (30, 120, 220), atol=6)
    with pytest.raises(InputError, match=r"frame 2 of .* is not 64 x 48"):
        render([[2, 1, 40, 30, 5, 5]], tmp_path / "a.mp4", over=tmp_path)


@pytest.mark.parametrize("share", [0.1, 0.999])  # in the midst of the pictures, and in the index at the end
def test_a_full_disk_is_an_error_and_the_old_video_stays(sample, tmp_path, share):
    resource = pytest.importorskip("resource")
    results, out = sample / "gt/gt.txt", tmp_path / "out.mp4"
    render(results, out)
    before = out.read_bytes()
    limit = int(share * len(before))
    run = subprocess.run(
        [sys.executable, "-m", "mot_assoc", "render", results, "--out", out],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr) == (1, f"error: {out} cannot be written: File too large\n")
    assert (out.read_bytes(), list(tmp_path.iterdir())) == (before, [out])
