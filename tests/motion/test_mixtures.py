"""The general Kalman filter, the IMM and angles, against filterpy and SciPy."""

import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import IMMEstimator, KalmanFilter
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

from mot_assoc.association.distances import chi_square_gate
from mot_assoc.formats.pose_logs import PoseLog
from mot_assoc.fusion.poses import as_pose, turned_yaws
from mot_assoc.motion import kalman, mixtures
from mot_assoc.motion.angles import wrapped, wrapped_in_kernel, yaw_rotations
from mot_assoc.pipeline.registration.paths import whiten_and_smooth


def filter_of(gaussian, dt, acceleration):
    dims = len(acceleration)
    oracle = KalmanFilter(2 * dims, 2)
    oracle.x, oracle.P = gaussian[-1].copy(), gaussian[:-1].copy()
    oracle.F = np.eye(2 * dims) + dt * np.eye(2 * dims, k=dims)
    oracle.Q = np.kron(Q_continuous_white_noise(2, dt), acceleration)
    return oracle


def random_gaussian(rng, size):
    root = rng.normal(size=(size, size))
    return kalman.as_gaussians(rng.normal(size=size), root @ root.T + 0.1 * np.eye(size))


@given(st.integers(0, 999), st.sampled_from([2, 3]), st.floats(0, 10))
def test_prediction_and_update_equal_filterpy(seed, dims, dt):
    rng = np.random.default_rng(seed)
    gaussian, acceleration = random_gaussian(rng, 2 * dims), random_gaussian(rng, dims)[:-1]
    oracle, jacobian, values = (
        filter_of(gaussian, dt, acceleration),
        *np.split(rng.normal(size=(2, 7)), [6], 1),
    )
    kalman.predict(gaussian, dt, acceleration)
    for slopes, value in zip(jacobian[:, : 2 * dims].copy(), values[:, 0], strict=True):
        kalman.update(gaussian, slopes, value - slopes @ gaussian[-1], np.empty(2 * dims))
    oracle.predict()
    oracle.update(values[:, 0], H=jacobian[:, : 2 * dims])
    assert_allclose(gaussian, kalman.as_gaussians(oracle.x, oracle.P), 1e-6, 1e-8)


def test_going_back_in_time_mirrors_going_forwards():
    gaussian, mirror = random_gaussian(np.random.default_rng(0), 4), np.array([1, 1, -1, -1.0])
    flips = np.outer([*mirror, 1], mirror)
    back, ahead = kalman.predicted(
        np.array([gaussian, gaussian * flips]), np.array([-2.0, 2]), np.ones((2, 2, 2))
    )
    assert_allclose(back, ahead * flips)


def test_the_interacting_models_equal_filterpy():
    rng, dt, chance, shares = np.random.default_rng(0), 0.5, 0.1, np.array([0.6, 0.3, 0.1])
    modes, weights = np.array([random_gaussian(rng, 4) for _ in shares]), np.array([0.2, 0.5, 0.3])
    accelerations, moments = [drift**2 * np.eye(2) for drift in (0.3, 1, 5)], np.empty((5, 4))
    filters = [filter_of(mode, dt, each) for mode, each in zip(modes, accelerations, strict=True)]
    for each in filters:
        each.H = np.eye(2, 4)
    oracle = IMMEstimator(filters, weights.copy(), (1 - chance) * np.eye(3) + chance * shares)
    mixtures.combine(weights, modes, moments)
    for point in rng.normal(np.outer(np.arange(20) ** 2, (0.3, 0.1)), 1):
        mixtures.mix(weights, modes, moments, chance, shares)
        for mode, acceleration in zip(modes, accelerations, strict=True):
            kalman.predict(mode, dt, acceleration)
        mixtures.update_modes(weights, modes, np.column_stack([np.eye(2), point]), np.zeros(4), np.empty(4))
        mixtures.combine(weights, modes, moments)
        oracle.predict()
        oracle.update(point)
        assert_allclose(moments, kalman.as_gaussians(oracle.x, oracle.P), atol=1e-6)


def test_calibrations_smoother_equals_filterpy():
    rng, steps = np.random.default_rng(0), np.array([np.nan, 0, 0.5, 0, 1, 0, 0.2, 0])
    jacobians, values, accelerations = (
        rng.normal(size=(8, 4)),
        rng.normal(size=(8, 2)),
        np.tile(np.eye(2), (8, 1, 1)),
    )
    whitened, _, states = whiten_and_smooth(steps, accelerations, jacobians, values, 30.0)
    for column in (1, 0):
        gaussian, filters = kalman.as_gaussians(np.zeros(4), 30 * np.eye(4)), []
        for row, dt in enumerate(np.nan_to_num(steps)):
            filters.append(oracle := filter_of(gaussian, dt, np.eye(2)))
            oracle.predict()
            oracle.update(np.array([values[row, column], 0]), H=np.vstack([jacobians[row], np.zeros(4)]))
            gaussian = kalman.as_gaussians(oracle.x, oracle.P)
            assert whitened[row, column] == pytest.approx(oracle.y[0] / oracle.S[0, 0] ** 0.5)
    parts = (np.array([getattr(each, name) for each in filters]) for name in "xPFQ")
    assert_allclose(states, oracle.rts_smoother(*parts)[0], atol=1e-9)


@given(st.floats(-100, 100))
def test_angles_and_poses_equal_scipy(yaw):
    rotation = Rotation.from_euler("z", yaw)
    assert abs(wrapped(yaw)) <= np.pi and np.exp(1j * wrapped(yaw)) == pytest.approx(np.exp(1j * yaw))
    assert wrapped_in_kernel(yaw, np.pi) == wrapped(yaw, np.pi)
    assert_allclose(yaw_rotations(np.array([yaw]))[0], rotation.as_matrix(), atol=1e-12)
    pose = as_pose((1, 2, 3, yaw), "pose")
    assert_allclose(pose @ (4, 5, 6, 1), [*rotation.apply((4, 5, 6)) + np.arange(1, 4), 1], atol=1e-12)
    assert np.exp(1j * turned_yaws(np.array([0.3]), pose)[0]) == pytest.approx(np.exp(1j * (yaw + 0.3)))


def test_a_log_of_poses_follows_a_steady_turn_even_beyond_its_ends():
    times, asked = np.arange(11.0), np.array([-0.4, 3.3, 10.4])
    log = PoseLog(None, times, np.outer(times, (2, 0, 0, 0.1)))
    assert_allclose(log.at(asked), np.outer(asked, (2, 0, 0, 0.1)))
    turning = 0.1 * Rotation.from_euler("z", 0.1 * asked[:, None]).apply((0, 3, 0))
    assert_allclose(log.velocities(asked, np.array([3.0, 0, 0])), turning + np.array([2, 0, 0]), atol=1e-6)


@pytest.mark.parametrize("freedom", range(1, 8))
def test_the_gate_is_the_chi_square_quantile(freedom):
    assert chi_square_gate(0.9999, freedom) == pytest.approx(chi2.ppf(0.9999, freedom))
