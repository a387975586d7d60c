"""A user's own cost, solver, sensor and motion model. All scenes are simulated."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment

from mot_assoc import InputError, munkres_steps
from mot_assoc.fusion import Estimates, FusionTracker, Motion, PointSensor, RadarSensor

SENSORS = {"lidar": PointSensor((0.3, 0.3)), "radar": RadarSensor((0.3, 0.01))}


def crowd(**options):
    """The results of 40 scans of ten objects close together, with misses, clutter, scores and classes."""
    rng, tracker, results = np.random.default_rng(0), FusionTracker(SENSORS, **options), []
    starts, velocities = rng.uniform(20, 28, (10, 2)), rng.normal(0, 1, (10, 2))
    for scan in range(40):
        points = np.vstack([rng.normal(starts + scan / 10 * velocities, 0.3), rng.uniform(10, 40, (3, 2))])
        rows = rng.permutation(13)[:12]
        polar = np.column_stack([np.hypot(*points.T), np.arctan2(*points.T[::-1])])
        name, values = ("radar", polar) if scan % 2 else ("lidar", points)
        scores = np.where(rows < 10, 0.7, 0.4)
        results.append(tracker.update(name, values[rows], scores, rows % 2, timestamp=scan / 10))
    assert len(results[-1]) >= 8
    return results


def as_matrix(pairs, costs):
    """Not taking a pair costs 0."""
    matrix, places = np.zeros((len(pairs.tracks), len(pairs.detections))), {}
    matrix[pairs.rows, pairs.cols] = np.minimum(costs, 0)
    places.update(zip(zip(pairs.rows, pairs.cols, strict=True), range(len(pairs)), strict=True))
    return matrix, lambda ends: [places[row, col] for row, col in ends if matrix[row, col] < 0]


def by_scipy(pairs, costs):
    matrix, indices = as_matrix(pairs, costs)
    return indices(zip(*linear_sum_assignment(matrix), strict=True))


def by_the_state_machine(pairs, costs):
    matrix, indices = as_matrix(pairs, costs)
    *_, last = munkres_steps(matrix)
    return indices((row, col) for row, col in last.stars if row < len(matrix) and col < matrix.shape[1])


def assert_same(first, second):
    for ours, theirs in zip(first, second, strict=True):
        assert_array_equal(ours.detection_ids, theirs.detection_ids)
        assert_allclose(ours.all_tracks.states, theirs.all_tracks.states, atol=1e-9)


@pytest.mark.parametrize("association", ["jpda", "assignment"])
@pytest.mark.parametrize(
    "own", [{"cost": lambda pairs: sum(pairs.terms.values())}, {"solver": by_scipy}], ids=["cost", "solver"]
)
def test_the_path_through_python_agrees_with_the_compiled_one(own, association):
    assert_same(crowd(association=association), crowd(association=association, **own))


def test_munkres_is_the_state_machine():
    assert_same(*(crowd(association="assignment", solver=each) for each in ("munkres", by_the_state_machine)))


def walk(tracker, rows=lambda scan: [[scan / 10, 0], [scan / 10, 5]], scans=range(10)):
    return [tracker.update("lidar", rows(scan), timestamp=scan / 10) for scan in scans][-1]


def test_pairs_name_the_predicted_tracks_and_the_rows_as_they_were_passed():
    seen = []
    tracker = FusionTracker(SENSORS, cost=lambda pairs: seen.append(pairs) or pairs.costs)
    walk(tracker, lambda scan: [[np.nan, 0], [scan, 5], [scan, 0]])
    pairs = seen[-1]
    assert (sorted(pairs.cols), pairs.tracks.ids[pairs.rows].min()) == ([1, 2], 1)
    assert_allclose(pairs.tracks.positions[pairs.rows], pairs.detections[pairs.cols], atol=0.1)
    assert list(pairs.terms) == ["motion", "detection", "score", "class", "overlap"]
    assert (pairs.costs < 0).all() and pairs.tracks.predicted.all()


def test_a_plain_distance_is_a_cost():
    def distance(pairs):
        return np.linalg.norm(pairs.tracks.positions[pairs.rows] - pairs.detections[pairs.cols], axis=1) - 2

    tracks = walk(FusionTracker(SENSORS, cost=distance), scans=range(100))
    assert tracks.detection_ids.tolist() == tracks.ids.tolist() == [1, 2]


@pytest.mark.parametrize("refusal", [np.inf, 0.1])
def test_a_pair_that_is_forbidden_or_not_worth_it_is_not_taken(refusal):
    def cost(pairs):
        return np.where(pairs.detections[pairs.cols, 1] > 4, refusal, pairs.costs)

    assert walk(FusionTracker(SENSORS, cost=cost)).detection_ids.tolist() == [1, -1]


def test_a_pair_that_the_solver_refuses_does_not_move_its_track():
    tracker = FusionTracker(SENSORS, solver=lambda pairs, costs: [], min_hits=1)
    tracks = walk(tracker, lambda scan: [[0.3 * scan, 0]], range(2))
    assert (tracks.detection_ids.tolist(), tracks.positions[0].tolist()) == ([2], [0, 0])


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"cost": lambda pairs: [0.0] * 7}, "one number for each of the"),
        ({"cost": lambda pairs: pairs.costs * np.nan}, "NaN"),
        ({"cost": lambda pairs: None}, "one number for each of the"),
        ({"solver": lambda pairs, costs: [99]}, "indices of pairs"),
        ({"solver": lambda pairs, costs: costs < 0}, "indices of pairs"),
        ({"solver": lambda pairs, costs: [0, 0]}, "two pairs of one track"),
    ],
)
def test_a_wrong_answer_is_an_error_and_changes_nothing(own, cause):
    tracker = FusionTracker(SENSORS, min_hits=1, **own)
    before = pickle.dumps(walk(tracker, scans=[0]).states)
    with pytest.raises(InputError, match=cause):
        walk(tracker, scans=[1])
    assert pickle.dumps(tracker.predict(0).states) == before


@pytest.mark.parametrize("own", [{"cost": lambda pairs: pairs.costs}, {"solver": by_scipy}])
def test_a_saved_tracker_asks_for_its_function(own, tmp_path):
    tracker = FusionTracker(SENSORS, **own)
    walk(tracker), tracker.save(tmp_path / "state")
    with pytest.raises(InputError, match=f"pass it as `{next(iter(own))}`"):
        FusionTracker.load(tmp_path / "state")
    restored = FusionTracker.load(tmp_path / "state", **own)
    assert_same(*([walk(each, scans=[11, 10])] for each in (tracker, restored)))


class Belt(Motion):
    """Everything moves along x at a speed that its lane sets. The extra counts the seconds."""

    def start(self, positions, covariance):
        means = np.column_stack([positions, np.round(positions[:, 1]), np.zeros(len(positions))])
        covariances = np.zeros((len(positions), 4, 4))
        covariances[:, :2, :2] = covariance
        return Estimates(means, covariances, np.zeros((len(positions), 1)))

    def predict(self, estimates, dt, dims):
        self.seconds = estimates.extras + dt
        return Estimates(
            estimates.means @ (np.eye(4) + dt * np.eye(4, k=-2)), estimates.covariances, self.seconds
        )


def test_a_motion_model_of_ones_own():
    belt = Belt()
    tracks = walk(FusionTracker(SENSORS, motion=belt), lambda scan: [[0.2 * scan, 2], [0.5 * scan, 5]])
    assert_allclose(tracks.states, [[1.8, 2, 2, 0], [4.5, 5, 5, 0]], atol=1e-6)
    assert_allclose(belt.seconds, 0.9)


def test_a_built_in_sensor_with_a_view_of_ones_own():
    class Doorway(PointSensor):
        def sees(self, bodies):
            return bodies.positions[:, 1] < 4

    tracker = FusionTracker({"lidar": Doorway((0.3, 0.3))})
    walk(tracker)
    assert walk(tracker, lambda scan: [], range(10, 40)).ids.tolist() == [2]


def test_pairs_hold_the_scores_classes_and_sensor_of_their_scan():
    seen = []
    tracker = FusionTracker(SENSORS, cost=lambda pairs: seen.append(pairs) or pairs.costs)
    for time in (0, 0.1):
        tracker.update("lidar", [[np.nan, 0], [5, 0]], [0.3, 0.8], [1, 2], timestamp=time)
    assert (seen[-1].sensor, seen[-1].cols.tolist(), seen[-1].classes.tolist()) == ("lidar", [1], [-1, 2])
    assert_array_equal(seen[-1].scores, [np.nan, 0.8])
