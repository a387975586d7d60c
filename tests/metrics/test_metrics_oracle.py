import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mot_assoc import evaluate
from scripts.benchmarks import trackeval_oracle as oracle


def random_scene(seed, n_frames, n_objects, field):
    """Walkers of mixed classes, and a tracker that drops, swaps and doubles them. Real sizes avoid ties."""
    rng = np.random.default_rng(seed)
    boxes = np.hstack([rng.uniform(0, field, (n_objects, 2)), rng.uniform(30, 60, (n_objects, 2))])
    classes = rng.choice([1, 1, 1, 1, 1, 1, 2, 3, 6, 7, 8, 12], n_objects)
    track_ids = rng.permutation(n_objects)
    truth, results = [], []
    for frame in range(1, n_frames + 1):
        boxes[:, :2] += rng.normal(0, 3, (n_objects, 2))
        track_ids = np.roll(track_ids, rng.random() < 0.15)
        seen, reported = rng.choice([0, 0.7, 1], 2, p=[0.1, 0.6, 0.3])
        for index, box in enumerate(boxes):
            if rng.random() < seen:
                truth.append([frame, index, *box, rng.random() < 0.9, classes[index], 1])
            for identity, chance in ((track_ids[index], reported), (100 + index, reported / 4)):
                if rng.random() < chance:
                    results.append([frame, identity, *(box + rng.normal(0, 5, 4)), 1])
    return rng.permutation(np.reshape(truth, (-1, 9))), rng.permutation(np.reshape(results, (-1, 7)))


scenes = st.builds(
    random_scene,
    st.integers(0, 2**32),
    st.integers(1, 20),
    st.integers(0, 12),
    st.sampled_from([20, 100, 400]),
)


@pytest.mark.parametrize("protocol", ["MOT15", "MOT17", "MOT20"])
@settings(max_examples=60)
@given(first=scenes, second=scenes)
def test_random_scenes_equal_trackeval(protocol, first, second):
    truth, results = ({"a": a, "b": b} for a, b in zip(first, second, strict=True))
    ours = evaluate(truth, results, protocol=protocol).as_dict()
    assert oracle.differences(ours, oracle.score_arrays(truth, results, protocol)) == []


def test_overlaps_on_the_thresholds_equal_trackeval():
    steps = [(step, scale) for step in range(-1, 21) for scale in (1, 0.1, 0.7, 1 / 3)]
    truth = {"a": [[n, 1, 0.3, 0, 20 * scale, 7, 1, 1, 1] for n, (_, scale) in enumerate(steps, 1)]}
    results = {"a": [[n, 1, 0.3, 0, step * scale, 7, 1] for n, (step, scale) in enumerate(steps, 1)]}
    assert oracle.differences(evaluate(truth, results).as_dict(), oracle.score_arrays(truth, results)) == []


def test_a_published_tracker_equals_trackeval(real_data):
    folders = real_data / "MOT17/train", real_data / "results/MOT17-MPNTrack"
    scores = evaluate(*folders)
    assert [scores.combined[name] for name in ("CLR_FP", "CLR_FN", "IDSW", "Frag")] == [
        5715,
        113738,
        482,
        814,
    ]
    assert oracle.differences(scores.as_dict(), oracle.score_folders(*folders)) == []


@pytest.mark.parametrize(
    ("split", "protocol"),
    [
        ("MOT15/train", "MOT15"),
        ("MOT17-YOLOX/val", "MOT17"),
        ("MOT20/train", "MOT20"),
        ("DanceTrack/val", "MOT17"),
    ],
)
def test_auto_protocol_on_public_sets(real_data, split, protocol):
    nothing = {folder.name: [] for folder in (real_data / split).iterdir()}
    assert evaluate(real_data / split, nothing).protocol == protocol


def test_the_documented_tie():
    here, away = [0, 0, 10, 10, 1, 1, 1], [50, 0, 10, 10, 1, 1, 1]
    truth = [[1, 1, *away], [1, 2, *here], [2, 2, *here]]
    results = {"a": [[1, 7, *here], [1, 8, *here], [2, 8, *here]]}
    assert evaluate({"a": truth}, results).combined["IDSW"] == 1
    assert oracle.score_arrays({"a": truth}, results)["combined"]["IDSW"] == 0
    assert oracle.score_arrays({"a": truth[1:]}, results)["combined"]["IDSW"] == 1
