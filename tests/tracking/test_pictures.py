"""Appearance from pictures. All of them are simulated."""

import pickle

import cv2
import numpy as np
import onnx
import pandas as pd
import pytest
import scipy.linalg

from mot_assoc import InputError, Tracker, track
from mot_assoc.adapters.embedders import embedded, open_embedder
from mot_assoc.formats.video import write_video
from mot_assoc.pictures.colours import N_BINS, colour_histograms
from mot_assoc.tracking.metric import Metric

RED, GREEN, BLUE, GREY = (200, 40, 40), (60, 190, 60), (30, 30, 120), (225, 225, 225)
BACKGROUND = cv2.resize(np.random.default_rng(0).integers(70, 150, (24, 64, 3), np.uint8), (640, 240))


def drawn(people, seed, light=1.0):
    """A picture and its boxes, from each one's left edge and colour."""
    rng, image = np.random.default_rng(seed), BACKGROUND.copy()
    for left, colour in people:
        image[80:160, int(left) : int(left) + 30] = colour
    boxes = np.array([[left, 80, left + 30, 160] for left, _ in people]) + rng.normal(0, 1, (len(people), 4))
    return np.uint8((light * image + rng.integers(0, 12, (240, 640, 1))).clip(0, 255)), boxes


def absence(returning, seconds=8):
    """At 10 frames a second: the second of three leaves, and later someone is at another place."""
    stay = [(40, GREEN), (560, BLUE)]
    scenes = [[*stay, (150, RED)]] * 30 + [stay] * 10 * seconds + [[*stay, (400, returning)]] * 10
    return [drawn(people, seed) for seed, people in enumerate(scenes)]


def last_ids(frames, convert=np.asarray, **settings):
    tracker = Tracker(10, **settings)
    return [tracker.update(boxes, image=convert(image)) for image, boxes in frames][-1].detection_ids.tolist()


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def as_table(frames):
    rows = [[number, *box] for number, (_, boxes) in enumerate(frames, 1) for box in boxes]
    return pd.DataFrame(rows, columns=["frame", "x1", "y1", "x2", "y2"])


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        lambda image: image[..., ::-1],
        lambda image: np.dstack([image, image[..., 0]]),
        grey,
        lambda image: image.astype(np.uint16) * 257,
        lambda image: grey(image).astype(np.uint16) * 4 + 7000,  # as a thermal camera's
    ],
)
def test_one_who_returns_gets_the_id_back_and_a_stranger_does_not(convert):
    assert last_ids(absence(RED), convert) == [1, 2, 3]
    assert last_ids(absence(GREY), convert) == [1, 2, 4]


def test_appearance_can_be_turned_off():
    assert last_ids(absence(RED), appearance="off") == [1, 2, 4]


def test_where_all_look_alike_nobody_takes_a_lost_id():
    stay = [(40, RED), (560, RED)]
    scenes = [[*stay, (150, RED)]] * 60 + [stay] * 80 + [[*stay, (400, RED)]] * 10
    assert last_ids([drawn(people, seed) for seed, people in enumerate(scenes)]) == [1, 2, 4]


@pytest.mark.parametrize("light", [0.3, 1.8])
def test_a_change_of_light_breaks_no_track(light):
    walks = [[(40 + step, GREEN), (300 - step, RED), (500 + step, BLUE)] for step in range(80)]
    assert last_ids([drawn(each, seed, light if seed > 50 else 1) for seed, each in enumerate(walks)]) == [
        1,
        2,
        3,
    ]


def test_a_saved_tracker_keeps_what_it_learned_and_no_picture(tmp_path):
    tracker, frames = Tracker(10, camera="fixed"), absence(RED)
    sizes = [len(pickle.dumps(tracker)) for image, boxes in frames[:70] if tracker.update(boxes, image=image)]
    assert max(sizes[40:]) < 1.05 * max(sizes[:40])
    tracker.save(tmp_path / "a.npz")
    assert all(each.ndim < 2 or each.dtype == float for each in np.load(tmp_path / "a.npz").values())
    loaded = Tracker.load(tmp_path / "a.npz")
    for image, boxes in frames[70:]:
        ours, theirs = (each.update(boxes, image=image) for each in (tracker, loaded))
        assert np.array_equal(ours.boxes, theirs.boxes)
    assert theirs.detection_ids.tolist() == [1, 2, 3]


def test_a_bad_image_is_refused():
    with pytest.raises(InputError, match="image must be uint8 or uint16"):
        Tracker().update([[0, 0, 9, 9]], image=np.zeros((20, 20, 3)))


def test_boxes_beyond_the_picture_have_no_appearance():
    vectors = colour_histograms(
        BACKGROUND, np.array([[-50, 0, -9, 9], [np.nan, 0, 9, 9], [-5, -5, 1e3, 1e3]])
    )
    assert vectors.shape == (3, N_BINS) and vectors.any(axis=1).tolist() == [False, False, True]


def test_the_metric_finds_fishers_discriminant():
    rng = np.random.default_rng(0)
    differences = rng.normal(size=(3000, 6)) @ rng.normal(size=(6, 6))
    vectors = differences + np.outer(rng.choice([-3, 3], 3000), rng.normal(size=6))
    metric = Metric.for_width(6)
    metric.learn(np.column_stack([vectors, np.ones(3000)]), differences)
    within = np.cov(differences.T)
    best = scipy.linalg.eigh(np.cov(vectors.T), within + 0.1 * np.trace(within) / 6 * np.eye(6))[1][:, -1]
    assert abs(np.corrcoef(metric.projection[:6, 5], best)[0, 1]) > 0.999


@pytest.mark.parametrize("width", [16, 512])
def test_offline_splits_a_track_that_changed_its_object_and_joins_across_the_video(width):
    rng = np.random.default_rng(0)
    looks = rng.normal(size=(5, width))
    stays = [(0, 40, 1, 2400), (1, 560, 1, 2400), (2, 150, 1, 150), (3, 150, 151, 300), (2, 400, 2200, 2400)]
    rows = [
        [frame, left, 80, left + 30, 160, who]
        for who, left, first, last in stays
        for frame in range(first, last + 1)
    ]
    table = pd.DataFrame(rows, columns=["frame", "x1", "y1", "x2", "y2", "who"])
    tracks = track(table, offline=True, embeddings=looks[table.who] + rng.normal(0, 0.3, (len(table), width)))
    assert len(tracks.dropna().groupby(["id", "who"])) == tracks.id.nunique() == 4
    assert len(tracks.query("frame == 1000")) == 2  # so long a gap is not filled


@pytest.mark.parametrize("kind", ["video", "images", "folder of videos", "img1"])
def test_the_command_uses_the_pictures(command, tmp_path, kind):
    frames = absence(RED)
    pictures = {"video": "films/a.mp4", "images": "films/a/img1"}.get(kind, "films")
    (tmp_path / "films/a/img1").mkdir(parents=True)
    if "video" in kind:
        write_video(tmp_path / "films/a.mp4", (image for image, _ in frames), 10)
    for number, (image, _) in enumerate(frames * ("video" not in kind), 1):
        cv2.imwrite(tmp_path / f"films/a/img1/{number}.png", image)
    as_table(frames).to_csv(tmp_path / "a.csv", index=False)
    options = "--video", tmp_path / pictures, "--frame-rate", 10, "--out", tmp_path / "out"
    assert command("track", tmp_path / "a.csv", *options)[0] == 0
    assert set(np.loadtxt(tmp_path / "out/a.txt", delimiter=",")[:, 1]) == {1, 2, 3}


@pytest.fixture
def mean_colour(tmp_path):
    """A network that averages each channel."""
    crops, means = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in (("crops", ["N", 3, 32, 16]), ("means", ["N", 3, 1, 1]))
    )
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("GlobalAveragePool", ["crops"], ["means"])], "a", [crops], [means]
    )
    onnx.save(onnx.helper.make_model(graph), tmp_path / "mean.onnx")
    return tmp_path / "mean.onnx"


def test_an_onnx_file_gets_normalised_rgb_crops(mean_colour):
    image, boxes = np.full((50, 50, 3), RED, np.uint8), np.array([[5, 5, 20, 40], [60, 0, 70, 9]])
    expected = (np.array(RED) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    np.testing.assert_allclose(
        embedded(open_embedder(mean_colour), image, boxes), [expected, [0, 0, 0]], 1e-4
    )


def test_the_command_takes_a_network(command, tmp_path, mean_colour):
    write_video(tmp_path / "a.mp4", (image for image, _ in absence(RED)), 10)
    as_table(absence(RED)).to_csv(tmp_path / "a.csv", index=False)
    arguments = (
        "track",
        tmp_path / "a.csv",
        "--video",
        tmp_path / "a.mp4",
        "--out",
        tmp_path / "out",
        "--reid",
    )
    assert command(*arguments, mean_colour)[0] == 0
    assert set(np.loadtxt(tmp_path / "out/a.txt", delimiter=",")[:, 1]) == {1, 2, 3}
    mean_colour.write_text("no network")
    status, _, messages = command(*arguments, mean_colour)
    assert status == 1 and "cannot be loaded as ONNX" in messages


def test_an_embedder_must_answer_for_each_crop():
    with pytest.raises(InputError, match="for each of 2 crops"):
        embedded(lambda crops: [[1, 2]], BACKGROUND, np.array([[0, 0, 9, 9], [9, 9, 20, 20]]))
