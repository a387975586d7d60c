import lap
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, sparse

from mot_assoc.adapters import lapjv, linear_sum_assignment

X = np.inf


def matrices(smallest, extras=()):
    shapes = st.tuples(st.integers(smallest, 6), st.integers(smallest, 6))
    floats = arrays(float, shapes, elements=st.sampled_from([*range(-9, 20), *extras]), fill=st.nothing())
    return floats | arrays(st.sampled_from([bool, np.uint8, np.int16]), shapes)


def assert_same_error(ours, theirs, *arguments):
    with pytest.raises((ValueError, TypeError)) as expected:
        theirs(*arguments)
    with pytest.raises(expected.type) as found:
        ours(*arguments)
    assert str(found.value).startswith(str(expected.value).split(".")[0])


@settings(max_examples=300)
@given(matrices(0) | matrices(0, [X] * 30) | matrices(0, [-X, np.nan]), st.booleans())
def test_linear_sum_assignment_equals_scipy(matrix, maximize):
    try:
        expected = optimize.linear_sum_assignment(matrix, maximize)
    except ValueError:
        assert_same_error(linear_sum_assignment, optimize.linear_sum_assignment, matrix, maximize)
        return
    rows, cols = linear_sum_assignment(cost_matrix=matrix, maximize=maximize)
    assert (rows.dtype, cols.dtype, len(set(cols))) == (
        expected[0].dtype,
        expected[1].dtype,
        len(expected[1]),
    )
    assert np.all(np.diff(rows) > 0)
    assert matrix[rows, cols].sum() == matrix[expected].sum()


@pytest.mark.parametrize(
    "cost", [[], [1, 2], [[1, 2], [3]], [[1j]], [[None]], np.ones((1, 1), object), sparse.eye_array(2)]
)
def test_scipy_errors(cost):
    assert_same_error(linear_sum_assignment, optimize.linear_sum_assignment, cost)


@settings(max_examples=300)
@given(matrices(1), st.sampled_from([X, -1.5, 0.5, 7.5]))
def test_lapjv_equals_lap(matrix, limit):
    expected = lap.lapjv(matrix, True, limit)
    total, x, y = lapjv(matrix, True, limit)
    assert [(each.dtype, each.shape) for each in (x, y)] == [
        (each.dtype, each.shape) for each in expected[1:]
    ]
    rows = np.flatnonzero(x >= 0)
    assert np.array_equal(y[x[rows]], rows)
    assert np.sum(y >= 0) == len(rows)
    assert total == matrix[rows, x[rows]].sum()
    extra_pairs = len(rows) - np.sum(expected[1] >= 0)
    assert total - expected[0] == (extra_pairs * limit if extra_pairs else 0)


def test_lapjv_conventions():
    infeasible = np.array([[X, X], [1, 2]])
    np.testing.assert_equal(lapjv(infeasible), (X, [1, 0], [1, 0]))
    assert lap.lapjv(infeasible)[0] == X
    np.testing.assert_equal(lapjv(np.eye(2), return_cost=False), lap.lapjv(np.eye(2), return_cost=False))
    np.testing.assert_equal(lapjv(np.empty((2, 0)), extend_cost=True), (0, [-1, -1], []))


@pytest.mark.parametrize("arguments", [(np.ones(2),), (np.ones((2, 3)),), (np.ones((2, 3)), False, 1.0)])
def test_lap_errors(arguments):
    assert_same_error(lapjv, lap.lapjv, *arguments)


@pytest.mark.parametrize("shape", [(3, 3), (2, 5), (5, 2), (20, 20), (250, 300)])
@pytest.mark.parametrize(("value", "maximize"), [(0, False), (0.1, True), (1e308, False)])
def test_a_constant_matrix_gives_the_diagonal(shape, value, maximize):
    found = linear_sum_assignment(np.full(shape, value), maximize)
    np.testing.assert_equal(found, optimize.linear_sum_assignment(np.zeros(shape)))


def test_the_diagonal_wins_only_exact_ties():
    assert linear_sum_assignment(np.add.outer(range(4), range(4)))[1].tolist() == [0, 1, 2, 3]
    assert linear_sum_assignment([[1e18, X, X], [X, 1, 0], [X, 0, 1]])[1].tolist() == [0, 2, 1]


@pytest.mark.parametrize("limit", [0.5, X])
@pytest.mark.parametrize("cost", [[[np.nan, 0.1], [0.2, np.nan]], [[0.1, np.nan, 0.3]]])
def test_lapjv_avoids_nan_as_lap_does(cost, limit):
    np.testing.assert_equal(lapjv(cost, True, limit), lap.lapjv(np.array(cost), True, limit))


def test_a_row_of_nan_is_unmatched_under_a_limit():
    cost = np.array([[np.nan, np.nan], [0.2, 0.3]])
    np.testing.assert_equal(lapjv(cost, cost_limit=0.5), lap.lapjv(cost, cost_limit=0.5))
    assert np.isnan([lapjv(cost)[0], *cost[0]]).all()
