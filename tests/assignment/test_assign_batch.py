import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from mot_assoc import InputError, assign, assign_batch
from tests.assignment.test_assign import assert_well_formed, problems
from tests.oracles import objective, pairs_of, ranked_objectives


@given(problems(largest=4), st.sampled_from(["auto", "munkres"]), st.sampled_from([list, np.array]))
def test_equals_brute_force(problem, method, container):
    matrix, options = problem
    matrices = container([matrix, matrix[::-1], matrix[:, ::-1]])
    for each, matching in zip(matrices, assign_batch(matrices, method=method, **options), strict=True):
        assert_well_formed(each, matching, options)
        assert objective(each, pairs_of(matching), **options) == ranked_objectives(each, **options)[0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
def test_a_stack_over_many_jobs_equals_scipy(dtype):
    stack = (np.random.default_rng(0).random((9, 3000, 8)) * 200).astype(dtype).transpose(1, 0, 2)
    stack.flags.writeable = False
    expected = [matrix[linear_sum_assignment(matrix, True)].sum(dtype=float) for matrix in stack]
    assert [matching.total for matching in assign_batch(stack, maximize=True)] == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"gate": 0.2, "method": "greedy"}, {"miss_cost": (0.1, 0.3)}])
@pytest.mark.parametrize("last", [[[1, 2]], np.eye(3, dtype=bool), sparse.eye_array(4), []], ids=type)
def test_a_list_of_any_shapes_and_types_equals_assign(options, last):
    rng = np.random.default_rng(1)
    shapes = [*rng.integers(0, 25, (400, 2)), (300, 250), (2, 2), (260, 260)]
    matrices = [*(rng.random(shape) for shape in shapes), rng.random((3, 5)).T, last]
    expected = [repr(assign(matrix, **options)) for matrix in matrices[-40:]]
    matchings = assign_batch(iter(matrices), **options)
    assert len(matchings) == len(matrices)
    assert [repr(matching) for matching in matchings[-40:]] == expected


def test_stacks_of_booleans_and_masks_forbid_pairs():
    allowed = np.array([[[False, True], [False, False]]])
    for stack in (allowed, np.ma.array(np.ones((1, 2, 2)), mask=~allowed)):
        assert pairs_of(assign_batch(stack)[0]) == [(0, 1)]


def test_empty_batches():
    assert assign_batch([]) == assign_batch(np.empty((0, 3, 3))) == []


def test_errors_name_the_first_bad_matrix():
    stack = np.ones((3000, 10, 10))
    stack[[1700, 2900], 3, 4] = np.nan
    with pytest.raises(InputError, match="matrix 1700: cost is NaN at row 3, column 4"):
        assign_batch(stack)


@pytest.mark.parametrize(
    ("costs", "options", "message"),
    [
        (np.ones((2, 2)), {}, "3 dimensions"),
        (3, {}, "list of matrices"),
        ([[[1]], [1, 2]], {}, "matrix 1: cost must be a matrix"),
        ([[[1]], [["a"]]], {}, "matrix 1: cost must hold real numbers"),
        ([np.ones((2, 2)), np.ones((3, 2))], {"miss_cost": ([1, 2], 0)}, "matrix 1: miss_cost needs"),
        ([[[1]], np.ones((1, 20_000))], {"method": "munkres"}, "matrix 1: padded to square"),
        ([], {"method": "best"}, "method must be"),
    ],
)
def test_bad_input(costs, options, message):
    with pytest.raises(InputError, match=message):
        assign_batch(costs, **options)
