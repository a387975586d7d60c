import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

from mot_assoc.motion.smoothing import Equations, smooth_states


@pytest.mark.parametrize("dims", [2, 3])
def test_states_covariances_and_gradient_equal_filterpy(dims):
    rng, count, size = np.random.default_rng(dims), 25, 2 * dims
    steps = rng.choice([0.0, 0.3, 1.0], count)
    roots = rng.normal(size=(count, dims, dims))
    jacobians, values = rng.normal(size=(count, 2, size)), rng.normal(size=(count, 2))
    accelerations, of_row = roots @ roots.mT, np.where(np.arange(count) % 4 == 2, -1, np.arange(count))

    def oracle(factor):
        kalman, means, covariances, likelihood = KalmanFilter(size, 2), [], [], 0.0
        kalman.x, kalman.P = np.ones(size), 50.0 * np.eye(size)
        moves = [np.kron([[1, dt], [0, 1]], np.eye(dims)) for dt in steps]
        noises = [
            factor * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], density)
            for dt, density in zip(steps, accelerations, strict=True)
        ]
        for row in range(count):
            if row:
                kalman.predict(F=moves[row], Q=noises[row])
            if of_row[row] >= 0:
                kalman.update(values[row], R=np.eye(2), H=jacobians[row])
                likelihood += kalman.log_likelihood
            means.append(kalman.x.copy())
            covariances.append(kalman.P.copy())
        return *kalman.rts_smoother(np.array(means), np.array(covariances), moves, noises)[:2], likelihood

    means, covariances = np.ones((2 * count, size)), np.tile(50.0 * np.eye(size), (2 * count, 1, 1))
    shown, expected = smooth_states(
        np.array([0, count, 2 * count]),
        np.tile(steps.cumsum(), 2),
        np.tile(accelerations, (2, 1, 1)),
        Equations(np.tile(of_row, 2), jacobians, values),
        means,
        covariances,
    )
    for ours, theirs in zip((means, covariances), oracle(1.0), strict=False):
        np.testing.assert_allclose(ours, np.concatenate([theirs, theirs]), 0, 1e-8)
    slope = (oracle(1.0001)[2] - oracle(0.9999)[2]) / 0.0002
    assert 0.5 * ((shown - expected)[count:] * accelerations).sum() == pytest.approx(slope, rel=1e-4)
