import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import KalmanFilter

from mot_assoc import Settings, evaluate, track_offline
from mot_assoc.motion.smoothing import smooth_axis
from mot_assoc.pipeline.simulation import simulate
from tests.scenes import person


def walkers(frames, *paths):
    """Detection rows for people whose x is a function of the frame."""
    rows = [[frame, -1, *person(path(frame))[:2], 40, 100, 0.9] for frame in frames for path in paths]
    return np.array(rows).reshape(-1, 7)


def test_the_smoother_equals_filterpy():
    measured, dt = np.random.default_rng(0).normal(size=30).cumsum(), 0.1
    noise = np.where(np.arange(30) % 7 == 3, np.inf, 0.5)
    oracle = KalmanFilter(2, 1)
    oracle.x, oracle.P, oracle.H = np.array([measured[0], 0.0]), np.diag([0.5, 9.0]), np.array([[1.0, 0]])
    oracle.F, oracle.Q = (
        np.array([[1, dt], [0, 1]]),
        Q_continuous_white_noise(2, dt, 4) + np.diag([2 * dt, 0]),
    )
    means, covariances = [oracle.x.copy()], [oracle.P.copy()]
    for value, variance in zip(measured[1:], noise[1:], strict=True):
        oracle.predict()
        oracle.update(value if variance < np.inf else None, R=0.5)
        means.append(oracle.x.copy())
        covariances.append(oracle.P.copy())
    expected = oracle.rts_smoother(np.array(means), np.array(covariances))[0]
    twice = [
        np.tile(each, 2) for each in (np.arange(30) == 0, np.arange(30) * dt, measured, noise, np.ones(30))
    ]
    np.testing.assert_allclose(
        np.transpose(smooth_axis(*twice, (2.0, 4.0, 9.0))), np.tile(expected, (2, 1)), 0, 1e-9
    )


def test_a_gap_beyond_the_online_lifetime_is_linked_and_filled():
    seen = [*range(1, 61), *range(151, 211)]
    rows = np.vstack(
        [walkers(seen, lambda frame: 2.0 * frame), walkers(range(1, 211), lambda _: 900, lambda _: 999)]
    )
    result = track_offline(rows)
    walker = result[result[:, 2] < 800]
    assert len(set(walker[:, 1])) == 1
    assert walker[:, 0].tolist() == list(range(1, 211))
    np.testing.assert_allclose(walker[:, 2], 2 * walker[:, 0], atol=4)


def test_frames_before_confirmation_are_restored_and_blips_dropped():
    rows = [
        walkers(range(1, 90), lambda _: 0),
        walkers(range(40, 90), lambda _: 300),
        walkers([20], lambda _: 700),
    ]
    result = track_offline(np.vstack(rows))
    assert [result[result[:, 1] == each, 0].min() for each in np.unique(result[:, 1])] == [1, 40]


@pytest.mark.parametrize("frames", [[], [1], [5, 4 * 10**9]])
def test_next_to_nothing(frames):
    assert track_offline(walkers(frames, lambda _: 0)).shape[1] == 7


def test_hindsight_pays_and_ids_have_no_holes(command, tmp_path):
    scene = simulate(20, 300, 5)
    scene.write(tmp_path / "scene")
    assert "Offline" not in command("track", tmp_path / "scene", "--out", tmp_path / "online")[1]
    assert "Offline" in command("track", tmp_path / "scene", "--out", tmp_path / "offline", "--offline")[1]
    online, offline = (evaluate(scene.truth, tmp_path / name / "scene.txt") for name in ("online", "offline"))
    assert offline.combined["HOTA"] > online.combined["HOTA"]
    rows = track_offline(scene.detections, Settings(image_size=scene.image_size))
    assert evaluate(scene.truth, rows).combined["HOTA"] == pytest.approx(offline.combined["HOTA"])
    assert np.array_equal(np.unique(rows[:, 1]), np.arange(1, rows[:, 1].max() + 1))
