import numpy as np
import pytest
from filterpy import kalman
from filterpy.common import Q_continuous_white_noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm

from mot_assoc import fusion
from mot_assoc.adapters import FilterpyMotion
from mot_assoc.errors import InputError
from mot_assoc.fusion import FusionTracker, PointSensor, RadarSensor
from mot_assoc.motion.models import Estimates

DT, NOISE = 0.1, 0.2
TIMES = DT * np.arange(30)
POINTS = np.random.default_rng(0).normal(20 * np.column_stack([np.sin(TIMES / 4), np.cos(TIMES / 4)]), NOISE)
BY_AXIS = {"positions": (0, 2), "velocities": (1, 3)}


def follow(motion, order=range(30)):
    tracker = FusionTracker({"lidar": PointSensor((NOISE, NOISE))}, motion=motion, min_hits=1)
    return tracker, [tracker.update("lidar", POINTS[[at]], timestamp=TIMES[at]) for at in order]


def turned(state):
    turning = np.eye(4, k=2)
    turning[2, 3], turning[3, 2] = -state[4], state[4]
    return np.append(expm(turning * DT) @ state[:4], state[4])


@pytest.mark.parametrize(("motion", "size"), [("constant_velocity", 4), ("constant_acceleration", 6)])
def test_linear_models_equal_filterpy(motion, size):
    (first, *rest), oracle = follow(motion)[1], kalman.KalmanFilter(size, 2)
    oracle.x, oracle.P, oracle.H = first.states[0], first.covariances[0], np.eye(2, size)
    oracle.F = expm(np.eye(size, k=2) * DT)
    oracle.Q = np.kron(Q_continuous_white_noise(size // 2, DT), np.eye(2))
    for point, tracks in zip(POINTS[1:], rest, strict=True):
        oracle.predict()
        oracle.update(point, R=NOISE**2)
        assert_allclose(tracks.states[0], oracle.x, atol=1e-9)
        assert_allclose(tracks.covariances[0], oracle.P, atol=1e-9)


@pytest.mark.parametrize("rate", [0.0, -0.8])
def test_the_turn_model_equals_filterpys_unscented_prediction(rate):
    mean, covariance = np.array([3, 4, 10, -2, rate]), 1e-6 * np.eye(5)
    points = kalman.JulierSigmaPoints(5)
    oracle = kalman.UnscentedKalmanFilter(5, 2, DT, hx=None, fx=lambda x, dt: turned(x), points=points)
    oracle.x, oracle.P, oracle.Q = mean, covariance, np.zeros((5, 5))
    oracle.predict()
    model = fusion.ConstantTurnRate(velocity_drift=0, turn_rate_drift=0)
    ours = model.predict(Estimates(mean[None], covariance[None], np.empty((1, 0))), DT, 2)
    assert_allclose(ours.means[0], oracle.x, atol=1e-6)
    assert_allclose(ours.covariances[0], oracle.P, atol=1e-10)


@pytest.mark.parametrize(
    "motion",
    [fusion.ConstantVelocity(), fusion.ConstantAcceleration(), fusion.ConstantTurnRate()],
    ids=lambda motion: type(motion).__name__,
)
def test_the_covariance_matches_the_error_on_simulated_scenes(motion):
    """The truth is integrated in small steps, apart from the models. The mean NEES should be 4."""
    rng, count, small = np.random.default_rng(0), 300, DT / 10

    def normal(name, scale=1.0):
        return rng.normal(0, getattr(motion, name, 0.0) * scale, (count, 2)) @ (1, 1j)

    tracker = FusionTracker(
        {"lidar": PointSensor((0.2, 0.2)), "radar": RadarSensor((0.3, 1e-4, 0.3))}, motion=motion
    )
    places, velocities = 300.0 * np.arange(1, count + 1) + 0j, normal("initial_speed_std")
    accelerations, rates = normal("initial_acceleration_std"), normal("initial_turn_rate_std").real
    scores = []
    for scan in range(40):
        for _ in range(10):
            accelerations += normal("acceleration_drift", small**0.5)
            rates += normal("turn_rate_drift", small**0.5).real
            change = small * (accelerations + 1j * rates * velocities) + normal("velocity_drift", small**0.5)
            places, velocities = places + small * (velocities + change / 2), velocities + change
        truth = np.column_stack([places.real, places.imag, velocities.real, velocities.imag])
        polar = np.column_stack(
            [abs(places), np.angle(places), (velocities * places.conj()).real / abs(places)]
        )
        name, exact = ("radar", polar) if scan % 2 else ("lidar", truth[:, :2])
        tracks = tracker.update(name, rng.normal(exact, tracker.sensors[name].noise_std), timestamp=scan * DT)
        seen = ~tracks.predicted
        errors = (tracks.states[seen, :4] - truth[tracks.detection_index[seen]])[..., None]
        scores += (errors.mT @ np.linalg.solve(tracks.covariances[seen, :4, :4], errors)).ravel().tolist()
    assert len(scores) > 35 * count
    assert 3.7 < np.mean(scores) < 4.3


def set_step(engine, dt, drift=1.0):
    engine.F = np.kron(np.eye(2), [[1, dt], [0, 1]])
    engine.Q = np.kron(np.eye(2), Q_continuous_white_noise(2, dt, drift**2))


def users_filter(kind="KF", drift=1.0):
    """Its state is x, vx, y, vy."""
    if kind == "IMM":
        modes = [users_filter(drift=0.1), users_filter(drift=5.0)]
        return kalman.IMMEstimator(modes, np.array([0.6, 0.4]), np.array([[0.95, 0.05], [0.2, 0.8]]))
    if kind == "UKF":
        points = kalman.MerweScaledSigmaPoints(4, 0.5, 2, 0)
        engine = kalman.UnscentedKalmanFilter(4, 2, DT, hx=None, fx=lambda x, dt: engine.F @ x, points=points)
    else:
        engine = (kalman.KalmanFilter if kind == "KF" else kalman.ExtendedKalmanFilter)(4, 2)
    set_step(engine, DT, drift)
    engine.P, engine.H, engine.R = 100 * np.eye(4), np.eye(4)[::2], NOISE**2 * np.eye(2)
    engine.x = np.zeros((4, 1) if kind == "EKF" else 4)
    return engine


@pytest.mark.parametrize(("kind", "step"), [("KF", DT), ("KF", set_step), ("EKF", DT), ("UKF", DT)])
def test_a_users_filter_equals_the_same_model_of_ours(kind, step):
    engine = users_filter(kind)
    tracker, results = follow(FilterpyMotion(engine, step=step, **BY_AXIS))
    ours, expected = follow("constant_velocity")
    assert_allclose(results[-1].covariances, expected[-1].covariances, atol=1e-8)
    assert_allclose(tracker.predict(3.15).states, ours.predict(3.15).states, atol=1e-8)
    assert not engine.x.any()


def test_a_users_imm_equals_filterpy_running_it():
    oracle, order = users_filter("IMM"), [0, 2, 1, 3]
    first, *rest = follow(FilterpyMotion(oracle, step=DT, **BY_AXIS))[1]
    for mode in oracle.filters:
        mode.x, mode.P = first.states[0, order], first.covariances[0][np.ix_(order, order)]
    for point, tracks in zip(POINTS[1:], rest, strict=True):
        oracle.predict()
        oracle.update(point)
        assert_allclose(tracks.states[0, order], oracle.x, atol=1e-8)
        assert_allclose(tracks.covariances[0][np.ix_(order, order)], oracle.P, atol=1e-8)


def test_a_users_imm_takes_late_scans_and_is_saved(tmp_path):
    motion = FilterpyMotion(users_filter("IMM"), step=DT, **BY_AXIS)
    follow(motion, [*range(25), *range(26, 30)])[0].save(tmp_path / "state")
    tracks = FusionTracker.load(tmp_path / "state", motion=motion).update(
        "lidar", POINTS[[25]], timestamp=TIMES[25]
    )
    assert_array_equal(tracks.states, follow(motion)[1][-1].states)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"engine": "filter"}, "must be a filterpy filter"),
        ({"positions": (0, 1)}, "different indices"),
        ({"positions": (0, 4)}, "from 0 to 3"),
        ({"positions": (0,), "velocities": (1,)}, "see 2 axes"),
        ({"step": 0}, "step must be"),
    ],
)
def test_a_filter_that_does_not_fit(change, cause):
    with pytest.raises(InputError, match=cause):
        follow(FilterpyMotion(**{"engine": users_filter(), "step": DT} | BY_AXIS | change))
