"""The forms that arrays and settings come in, and rows that are broken."""

import numpy as np
import pandas as pd
import pytest

from mot_assoc import InputError, Settings, Tracker
from tests.scenes import crowd, history, person, settle

BAD_BOXES = [
    [100, 100, 140, 100],
    [140, 200, 100, 100],
    [np.nan, 100, 140, 200],
    [100, 100, np.inf, 200],
    [-np.inf, -np.inf, np.inf, np.inf],
    [-1e308, -1e308, 1e308, 1e308],
]


def read_only(array):
    return np.frombuffer(array.tobytes()).reshape(array.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "float32": lambda array: array.astype(np.float32),
    "float16": lambda array: array.astype(np.float16),
    "int32": lambda array: array.astype(np.int32),
    "big-endian": lambda array: array.astype(">f8"),
    "read-only": read_only,
    "Fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=0)[::2],
    "pandas": pd.DataFrame,
}


@pytest.mark.parametrize("form", FORMS)
def test_array_forms(form):
    frames = [(boxes.round(), (100 * scores).round(), 0 * scores) for boxes, scores in crowd(n_frames=40)]
    converted = [[FORMS[form](array) for array in frame] for frame in frames]
    assert history(Tracker(), converted) == history(Tracker(), frames)


def test_inputs_are_not_changed():
    tracker = Tracker()
    settle(tracker, [person(0)])
    given = {
        "boxes": np.array([person(1)]),
        "scores": np.array([0.5]),
        "classes": np.array([3]),
        "embeddings": np.array([[3.0, 4.0]]),
        "camera_motion": np.eye(2, 3) + 0.01,
        "pair_costs": np.array([[2.0]]),
    }
    before = {name: array.copy() for name, array in given.items()}
    tracker.update(**given)
    np.testing.assert_equal(given, before)


@pytest.mark.parametrize("bad_box", BAD_BOXES)
def test_a_good_box_beside_a_bad_one(bad_box):
    tracks = settle(Tracker(), [bad_box, person(100)])
    assert tracks.detection_ids.tolist() == [-1, 1]
    assert tracks.detection_reasons[0] in ("no area", "not finite")
    assert tracks.all_tracks.boxes.tolist() == [person(100)]


@pytest.mark.parametrize("n_people", [8, 300])
@pytest.mark.parametrize("metric", ["iou", "euclidean"])
def test_bad_rows_never_disturb_the_others(n_people, metric):
    clean, dirty, rng = Tracker(metric=metric), Tracker(metric=metric), np.random.default_rng(0)
    bad = np.ones((len(BAD_BOXES) + 3, 10))  # box, score, class, embedding
    bad[:, :4] = BAD_BOXES + [person(100)] * 3
    bad[-3, 4], bad[-2, 7], bad[-1] = np.nan, np.inf, np.nan

    def update(tracker, rows):
        return tracker.update(rows[:, :4], rows[:, 4], rows[:, 5], embeddings=rows[:, 6:])

    for boxes, scores in crowd(n_people, 40):
        good = np.column_stack([boxes, scores, np.ones_like(scores), rng.normal(1, 0.1, (len(boxes), 4))])
        mixed = np.insert(good, rng.integers(len(good) + 1, size=len(bad)), bad, axis=0)
        expected, tracks = update(clean, good), update(dirty, mixed)
        usable = ~np.isin(tracks.detection_reasons, ["no area", "not finite"])
        assert tracks.detection_ids[usable].tolist() == expected.detection_ids.tolist()
        assert (tracks.detection_ids[~usable] == -1).all()
        assert tracks.all_tracks.boxes.tolist() == expected.all_tracks.boxes.tolist()


def test_a_sudden_crowd_is_tracked_whole():
    tracker = Tracker()
    settle(tracker, [person(0, 0)])
    boxes = np.array([person(100 * x, 200 * y) for x in range(100) for y in range(50)])
    assert sorted(settle(tracker, boxes).all_tracks.ids) == list(range(1, 5001))


def test_settings_from_toml(tmp_path):
    file = tmp_path / "tracker.toml"
    file.write_text("frame_rate = 10\nimage_size = [640, 480]\nclass_groups = [[2, 7]]\n[model]\nbirth = 1\n")
    expected = Settings(frame_rate=10, image_size=(640, 480), class_groups=((2, 7),), model={"birth": 1})
    assert Tracker.from_settings(Settings.load(file)).settings == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_lost_second = 1", "did you mean 'max_lost_seconds'"),
        ("[model]\nbirt = 1", "did you mean 'birth'"),
        ("max_age = 30", "the keys are .*max_lost_seconds"),  # and not the unrelated max_distance
        ("[tracker]\nframe_rate = 1", "unknown key 'tracker'"),
        ("\nframe_rate: 30", "line 2"),
        ("frame_rate = '30'", "frame_rate must be a finite number"),
        ("max_lost_seconds = -1", "at least 0"),
        ("min_score = nan", "min_score"),
        ("metric = 'giou'", "iou, euclidean"),
        ("report_predicted = 'no'", "true or false"),
        ("image_size = [640]", "width, height"),
        ("image_size = {width = 640, height = 480}", "width, height"),
        ("class_groups = [2, 7]", "lists of integers"),
        ("class_groups = [[-1, 7]]", "from 0"),
        ("class_groups = [[2, 7], [7, 5]]", "twice"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml.*{message}"):
        Settings.load(tmp_path / "bad.toml")


def test_a_misspelt_keyword():
    with pytest.raises(InputError, match="did you mean 'min_score'"):
        Tracker(min_scores=0.5)
