from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from mot_assoc import InputError, k_best
from tests.assignment.test_assign import assert_well_formed, problems
from tests.oracles import objective, pairs_of, ranked_objectives


@settings(max_examples=500)
@given(problems(largest=4), st.sampled_from([0, 1, 3, 20, 10**30]))
def test_equals_brute_force(problem, k):
    matrix, options = problem
    ranked = ranked_objectives(matrix, **options)
    expected = [value for value in ranked if value[0] == ranked[0][0]][:k]
    matchings = k_best(matrix, k, **options)
    assert [objective(matrix, pairs_of(matching), **options) for matching in matchings] == expected
    assert len({tuple(pairs_of(matching)) for matching in matchings}) == len(matchings)
    for matching in matchings:
        assert_well_formed(matrix, matching, options)


@pytest.mark.parametrize("scale", [1, 1e-300, 2.0**959, 1e307])
def test_lists_all_permutations(scale):
    matrix = np.random.default_rng(0).uniform(-2, 2, (6, 6)) * scale
    expected = sorted(matrix[range(6), cols].sum() for cols in permutations(range(6)))
    assert [matching.total for matching in k_best(matrix, 1000)] == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_huge_price_rounds_nothing_away():
    matrix = np.random.default_rng(1).random((3, 4))
    found = [objective(matrix, pairs_of(each), miss_cost=1e30) for each in k_best(matrix, 99, miss_cost=1e30)]
    assert found == ranked_objectives(matrix, miss_cost=1e30)


@pytest.mark.parametrize("shape", [(60, 60), (40, 70), (70, 40)])
def test_the_runner_up_is_the_best_without_one_of_the_winning_pairs(shape):
    matrix = np.random.default_rng(shape).random(shape)
    totals = []
    for pair in zip(*linear_sum_assignment(matrix), strict=True):
        without = matrix.copy()
        without[pair] = np.inf
        totals.append(without[linear_sum_assignment(without)].sum())
    assert k_best(matrix, 2)[1].total == pytest.approx(min(totals))


def test_a_sparse_matrix_allows_its_stored_pairs():
    assert [each.total for each in k_best(sparse.csr_array([[1, 2], [0, 4]]), 5)] == [5]


@pytest.mark.parametrize(
    ("cost", "k", "message"),
    [
        ([[1]], -1, "k must be"),
        ([[1]], 2.5, "k must be"),
        ([[1, np.nan]], 1, "row 0, column 1"),
        (np.ones((50, 50)), 10**9, "too large for memory"),
        (np.ones((1, 1_000_000)), 2, "16,000"),
    ],
)
def test_bad_input(cost, k, message):
    with pytest.raises(InputError, match=message):
        k_best(cost, k)
