"""A user's own cost and solver. All scenes are simulated."""

import pickle

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mot_assoc import InputError, Settings, Tracker, track_offline
from tests.scenes import crowd, history, person, settle
from tests.tracking.test_shapes import scene, shapes_of


def same_costs(pairs):
    return pairs.costs


def by_scipy(pairs, costs):
    """Not taking a pair costs 0."""
    matrix, places = np.zeros((2, len(pairs.tracks), len(pairs.detections)))
    matrix[pairs.rows, pairs.cols], places[pairs.rows, pairs.cols] = np.minimum(costs, 0), range(len(pairs))
    rows, cols = linear_sum_assignment(matrix)
    return places[rows, cols][matrix[rows, cols] < 0].astype(int)


@pytest.mark.parametrize(
    "own", [{"cost": same_costs}, {"solver": by_scipy}, {"cost": same_costs, "solver": by_scipy}]
)
@pytest.mark.parametrize("seed", range(3))
def test_the_stages_in_python_agree_with_the_compiled_step(own, seed):
    frames = crowd(25, seed=seed)
    assert history(Tracker(**own), frames) == history(Tracker(), frames)


@pytest.mark.parametrize("shape", ["point", "keypoints", "oriented"])
def test_other_shapes_take_a_cost_too(shape):
    seen = []
    own, plain = (
        Tracker(shape=shape, cost=lambda pairs: seen.append(pairs) or pairs.costs),
        Tracker(shape=shape),
    )
    for _, found in scene(shape, 10):
        assert np.array_equal(shapes_of(own.update(found), shape), shapes_of(plain.update(found), shape))
    pairs = seen[-1]
    assert np.array_equal(pairs.detections, found)
    assert shapes_of(pairs.tracks, shape)[pairs.rows] == pytest.approx(found[pairs.cols], abs=8)


def test_pairs_show_the_frame_and_their_terms_add_up():
    seen = []
    tracker = Tracker(cost=lambda pairs: seen.append(pairs) or pairs.costs)
    settle(tracker, [person(0), person(300)], classes=[1, 2], embeddings=np.eye(2))
    boxes = [person(np.nan), person(302), person(1)]
    tracker.update(boxes, [0.5, 0.8, 0.9], [7, 2, 3], embeddings=np.eye(2)[[0, 1, 1]])
    pairs = seen[-1]
    assert (pairs.tracks.ids[pairs.rows].tolist(), pairs.cols.tolist()) == ([1, 2], [2, 1])
    assert (pairs.scores.tolist(), pairs.classes.tolist()) == ([0.5, 0.8, 0.9], [7, 2, 3])
    assert sum(pairs.terms.values()) == pytest.approx(pairs.costs)
    assert pairs.terms["class"][0] > 0 == pairs.terms["class"][1]
    assert pairs.terms["appearance"][0] > 0 > pairs.terms["appearance"][1]
    assert (pairs.terms["overlap"] < 0).all()


def test_a_forbidden_pair_is_not_linked_later_either():
    def with_wall(pairs):
        is_across = (pairs.tracks.ids[pairs.rows] == 1) & (pairs.detections[pairs.cols, 0] > 100)
        return np.where(is_across, np.inf, pairs.costs)

    tracker = Tracker(cost=with_wall)
    ids = [tracker.update([person(x)]).detection_ids[0] for x in [*range(40, 98), *range(108, 150)]]
    assert (set(ids[:58]), set(ids[61:])) == ({1}, {2})


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"cost": lambda pairs: [1, 2, 3]}, "one number for each"),
        ({"cost": lambda pairs: np.nan * pairs.costs}, "NaN"),
        ({"solver": lambda pairs, costs: [9]}, "indices of pairs"),
        ({"solver": lambda pairs, costs: [0, 0]}, "two pairs of one track"),
    ],
)
def test_a_wrong_answer_is_an_error_and_changes_nothing(own, message):
    tracker = Tracker(**own)
    tracker.update([person(0), person(300)])
    before = pickle.dumps(
        {key: value for key, value in tracker.__getstate__().items() if key in ("scene", "time")}
    )
    with pytest.raises(InputError, match=message):
        tracker.update([person(0), person(300)])
    assert before == pickle.dumps({key: tracker.__getstate__()[key] for key in ("scene", "time")})


def test_writing_to_the_pairs_does_not_reach_the_tracker():
    def scribbling(pairs):
        costs = pairs.costs.copy()
        for array in (
            pairs.rows,
            pairs.cols,
            pairs.costs,
            pairs.detections,
            pairs.scores,
            pairs.tracks.boxes,
        ):
            array[...] = 0
        return costs

    assert history(Tracker(cost=scribbling), crowd()) == history(Tracker(), crowd())


def test_a_saved_tracker_needs_its_functions_again(tmp_path):
    frames, tracker = crowd(), Tracker(cost=same_costs, solver=by_scipy)
    history(tracker, frames[:20])
    tracker.save(tmp_path / "state")
    for given, missing in (({"cost": same_costs}, "solver"), ({"solver": by_scipy}, "cost")):
        with pytest.raises(InputError, match=f"pass it as `{missing}`"):
            Tracker.load(tmp_path / "state", **given)
    twins = (
        Tracker.load(tmp_path / "state", cost=same_costs, solver=by_scipy),
        pickle.loads(pickle.dumps(tracker)),
    )
    expected = history(tracker, frames[20:])
    assert [history(twin, frames[20:]) for twin in twins] == [expected] * 2


def test_what_does_not_go_together():
    with pytest.raises(InputError, match="cost must be a function"):
        Tracker(cost="iou")
    with pytest.raises(InputError, match="pair_costs cannot be combined"):
        Tracker(cost=same_costs).update([], pair_costs=[])
    with pytest.raises(InputError, match="name a solver"):
        track_offline([[1, -1, 0, 0, 9, 9, 1]], Settings(solver=by_scipy))
