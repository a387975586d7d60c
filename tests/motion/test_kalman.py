import numpy as np
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import KalmanFilter
from hypothesis import given
from hypothesis import strategies as st

from mot_assoc.motion.axis import AXIS, predict_axis, start_axis, update_axis

positive = st.floats(0.01, 10)


@given(
    st.lists(st.tuples(positive, st.floats(-50, 50), positive), min_size=1),
    positive,
    positive,
)
def test_an_axis_equals_filterpy_with_uneven_time_steps(steps, wander, acceleration):
    axes = np.zeros(1, AXIS)
    start_axis(axes[0], 3.0, 2.0, 5.0)
    oracle = KalmanFilter(dim_x=2, dim_z=1)
    oracle.x, oracle.P, oracle.H = np.array([3.0, 0.0]), np.diag([2.0, 5.0]), np.array([[1.0, 0.0]])
    for dt, measured, noise in steps:
        predict_axis(axes[0], dt, wander, acceleration)
        update_axis(axes[0], measured, noise)
        process_noise = Q_continuous_white_noise(2, dt, acceleration) + np.diag([wander * dt, 0])
        oracle.predict(F=np.array([[1, dt], [0, 1]]), Q=process_noise)
        oracle.update(measured, R=noise)
        np.testing.assert_allclose(axes[0].tolist(), [*oracle.x, *oracle.P[np.triu_indices(2)]], 1e-7, 1e-7)
