import json
import tracemalloc
from importlib.util import find_spec
from itertools import islice

import av
import cv2
import numpy as np
import pandas as pd
import pytest

from mot_assoc import InputError
from mot_assoc.adapters.embedders import open_embedder
from mot_assoc.formats.video import open_video, write_video
from mot_assoc.pipeline import video as pipeline
from mot_assoc.pipeline.video import track_video
from mot_assoc.tracking.settings import Settings

MODEL = "facebook/detr-resnet-50"
BOX = ["x1", "y1", "x2", "y2"]

needs_detect_extra = pytest.mark.skipif(
    not all(map(find_spec, ("torch", "transformers", "PIL"))), reason="the `detect` extra is not installed"
)


def red_things(image):
    mask = np.uint8((image[..., 0] > 180) & (image[..., 2] < 80))
    boxes = [(x, y, x + w, y + h) for x, y, w, h, _ in cv2.connectedComponentsWithStats(mask)[2][1:]]
    return boxes, [0.9] * len(boxes), ["red thing"] * len(boxes)


@pytest.fixture
def clip(tmp_path):
    """A thing stands still for 30 of 34 frames, and the camera jerks by twice its width after 15."""
    noise = np.random.default_rng(0).integers(0, 160, (30, 60), np.uint8)
    world = cv2.cvtColor(cv2.resize(noise, (480, 240)), cv2.COLOR_GRAY2RGB)
    with_thing = world.copy()
    with_thing[100:130, 200:212] = (255, 0, 0)
    views = [with_thing[:, :320]] * 15 + [with_thing[:, 24:344]] * 15 + [world[:, 24:344]] * 4
    write_video(tmp_path / "clip.mp4", map(np.ascontiguousarray, views), 12.5)
    return tmp_path / "clip.mp4"


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(pipeline, "TransformersDetector", lambda name: red_things)


def test_a_function_detects_and_the_video_gives_the_camera_motion(clip):
    tracks = track_video(clip, red_things)
    assert (tracks["id"].nunique(), set(tracks["class"])) == (1, {"red thing"})
    np.testing.assert_allclose(tracks.set_index("frame").loc[16, BOX].tolist(), [176, 100, 188, 130], atol=2)
    assert track_video(clip, red_things, Settings(camera="fixed", appearance="off"))["id"].nunique() == 2


@pytest.mark.parametrize("format", ["mot", "csv", "coco", "cvat"])
def test_the_kept_detections_give_the_same_tracks(command, clip, tmp_path, stand_in, format):
    first, second, options = tmp_path / "first", tmp_path / "second", ("--render", "--format", format)
    assert command("track", clip, "--detector", "red", "--out", first, *options)[0] == 0
    kept = first / "clip.detections.csv"
    assert kept.read_text().startswith("frame,x1,y1,x2,y2,score,class\n1,")
    assert command("track", kept, "--video", clip, "--out", second, *options)[0] == 0
    (tracks,) = (file for file in second.iterdir() if file.stem == "clip")
    assert tracks.read_bytes() == (first / tracks.name).read_bytes()
    drawn = open_video(second / "clip.tracks.mp4")
    assert (drawn.size, drawn.frame_rate, drawn.length) == ((320, 240), 12.5, 34)


def test_the_command_and_the_function_agree(command, clip, tmp_path, stand_in):
    command("track", clip, "--detector", "red", "--out", tmp_path, "--format", "csv")
    columns = ["frame", "id", *BOX]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "clip.csv")[columns], track_video(clip, "red")[columns])


def test_a_video_goes_with_named_columns(command, clip, tmp_path):
    rows = (f"{200 - 24 * (frame > 15)},100,12,30,{frame}\n" for frame in range(1, 31))
    (tmp_path / "mine.txt").write_text("".join(rows))
    options = "--columns", "left,top,width,height,frame", "--video", clip, "--out", tmp_path / "out"
    assert command("track", tmp_path / "mine.txt", *options)[0] == 0
    assert pd.read_csv(tmp_path / "out/mine.txt", header=None)[1].nunique() == 1


def test_a_video_in_which_nothing_is_found(command, tmp_path, stand_in):
    write_video(tmp_path / "dark.mp4", [np.zeros((48, 64, 3), np.uint8)] * 3, 30)
    assert track_video(tmp_path / "dark.mp4", red_things).empty
    assert command("track", tmp_path / "dark.mp4", "--detector", "red", "--out", tmp_path, "--render")[0] == 0
    assert open_video(tmp_path / "dark.tracks.mp4").length == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("clip.mp4", "needs --detector"),
        ("clip.mp4 --detector red --video clip.mp4", "--video goes with a file of detections"),
        ("clip.mp4 --detector red --format avi", "format must be one of"),
        ("clip.mp4 --detector red --frame-rate 0", "frame_rate"),
        ("clip.mp4 --detector red --image-size 640", "as in 1920x1080"),
        ("gone.mp4 --detector red", "does not exist"),
        ("late.csv --detector red", "video"),
        ("cut.mp4 --detector red", "cut.mp4"),
        ("late.csv --render", "--render needs a video"),
        ("late.csv --video clip.mp4", "reach frame 35, but clip.mp4 has 34"),
    ],
)
def test_bad_input_gets_one_line(command, clip, tmp_path, stand_in, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "late.csv").write_text("frame,x1,y1,x2,y2\n35,0,0,9,9\n")
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[:-200])
    status, _, error = command("track", *arguments.split(), "--out", "out")
    assert (status, error.count("\n"), list(tmp_path.glob("out/*"))) == (1, 1, [])
    assert message in error


@pytest.mark.parametrize("name", ["clip.tracks.mp4", "clip.detections.csv", "clip.txt"])
def test_the_video_is_never_overwritten(command, clip, tmp_path, stand_in, name):
    before = clip.read_bytes()
    (tmp_path / name).symlink_to(clip)
    status, _, error = command("track", clip, "--detector", "red", "--out", tmp_path, "--render")
    assert (status, "overwritten" in error, clip.read_bytes()) == (1, True, before)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.zeros((3, 4)), "three values"),
        (([[0, 0, 5]], None, None), "boxes must have shape"),
        (([[0, 0, 5, np.nan]], None, None), "finite"),
        (([[0, 0, 5, 5]], [1, 1], None), "scores"),
        (([[0, 0, 5, 5]], [1], "a"), "one for each box"),
        (([[0, 0, 5, 5]], [1], [0.5]), "whole numbers or names"),
    ],
)
def test_a_bad_answer_of_the_detector_is_named(clip, answer, message):
    with pytest.raises(InputError, match=f"frame 1: .*{message}"):
        track_video(clip, lambda image: answer)


def test_a_phones_video_is_turned_upright(tmp_path):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :16] = 255
    with av.open(str(tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30)
        stream.codec_context.width, stream.codec_context.height = 64, 48
        stream.set_display_rotation(-90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    (ours,) = open_video(tmp_path / "phone.mp4").pictures()
    assert ours.shape == (64, 48, 3)
    assert np.abs(ours.astype(int) - cv2.VideoCapture(str(tmp_path / "phone.mp4")).read()[1]).mean() < 3


@pytest.mark.parametrize("name", ["a b:c.mkv", "a.ts", "a.h264"])
def test_other_containers_give_their_rate_and_pictures(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream("libx264", 15)
        stream.codec_context.width, stream.codec_context.height = 64, 48
        for shade in range(20):
            image = np.full((48, 64, 3), shade, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    video = open_video(tmp_path / name)
    assert (video.frame_rate, len(list(video.pictures()))) == (15, 20)


def test_pictures_are_not_kept(command, clip, tmp_path, stand_in):
    image = next(open_video(clip).pictures())
    write_video(tmp_path / "long.mp4", [image] * 200, 30)
    options = "--detector", "red", "--out", tmp_path, "--render"
    command("track", clip, *options)  # loads the kernels
    tracemalloc.start()
    status = command("track", tmp_path / "long.mp4", *options)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (status, peak < 40 * image.nbytes) == (0, True)


@needs_detect_extra
def test_the_real_model_follows_traffic(command, real_data, tmp_path):
    traffic = open_video(real_data / "exports/ua_detrac.mp4")
    write_video(tmp_path / "traffic.mp4", islice(traffic.pictures(), 4), traffic.frame_rate)
    options = "--detector", MODEL, "--out", tmp_path, "--format", "csv", "--render"
    assert command("track", tmp_path / "traffic.mp4", *options)[0] == 0
    tracks = pd.read_csv(tmp_path / "traffic.csv")
    red_car = tracks[(tracks[BOX] - [225, 279, 302, 357]).abs().max(axis=1) < 15]
    assert (red_car["id"].nunique(), red_car["frame"].max()) == (1, 4)
    assert set(red_car["class"]) <= {"car", "truck"}
    assert (tracks["frame"] == 4).sum() >= 15
    assert open_video(tmp_path / "traffic.tracks.mp4").size == (960, 540)


@needs_detect_extra
def test_a_model_with_its_own_code_or_pickled_weights_is_refused(clip, tmp_path):
    import torch
    import transformers

    custom, pickled = tmp_path / "custom", tmp_path / "pickled"
    custom.mkdir()
    (custom / "config.json").write_text(
        json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.C"}})
    )
    (custom / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    transformers.YolosConfig().save_pretrained(pickled)
    torch.save({}, pickled / "pytorch_model.bin")
    for folder, cause in ((custom, "custom code"), (pickled, "safetensors")):
        with pytest.raises(InputError, match=f"cannot be loaded as a detector: .*{cause}"):
            track_video(clip, folder)
    assert not (tmp_path / "ran").exists()


def test_detections_that_cover_few_frames_get_a_warning_with_both_counts(clip, tmp_path):
    (seen := tmp_path / "seen.txt").write_text(
        "".join(f"{frame},-1,200,100,12,30,0.9\n" for frame in range(1, 12))
    )
    with pytest.warns(UserWarning, match=r"end at frame 11, but .* has 34"):
        pipeline.track_with_video(seen, clip, tmp_path / "out")


def test_cvat_marks_one_who_leaves_before_the_video_ends(clip, tmp_path):
    (seen := tmp_path / "seen.txt").write_text(
        "".join(f"{frame},-1,20,10,30,60,0.9\n" for frame in range(1, 25))
    )
    run = pipeline.track_with_video(seen, clip, tmp_path / "out", Settings(camera="fixed"), format="cvat")
    assert "<stop_frame>33<" in (text := run.files["seen"].read_text()) and 'outside="1"' in text


@pytest.mark.parametrize(("suffix", "codec"), [(".mkv", "libx264"), (".webm", "libvpx")])
def test_a_truncated_matroska_file_is_refused(tmp_path, suffix, codec):
    file, rng = tmp_path / f"clip{suffix}", np.random.default_rng(0)
    with av.open(file, "w") as container:
        stream = container.add_stream(codec, 30, width=64, height=48)
        for image in rng.integers(0, 255, (30, 48, 64, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    assert len(list(open_video(file).pictures())) == 30
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        list(open_video(file).pictures())


def test_a_function_embeds(clip):
    crops = []
    tracks = track_video(
        clip, red_things, embedder=lambda found: crops.extend(found) or [[1, 2]] * len(found)
    )
    assert tracks["id"].nunique() == 1 and len(crops) == 30 and crops[0][15, 6, 0] > 200


@needs_detect_extra
@pytest.mark.parametrize("name", ["facebook/dinov2-small", "microsoft/resnet-50"])
def test_a_real_model_embeds(name):
    noise = np.random.default_rng(0).integers(0, 255, (90, 40, 3), np.uint8)
    first, shifted, plain = open_embedder(name)([noise, noise[2:], np.zeros_like(noise)])
    assert np.linalg.norm(first - shifted) < np.linalg.norm(first - plain)
