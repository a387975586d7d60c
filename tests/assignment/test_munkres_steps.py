from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings

from mot_assoc import InputError, assign, munkres_steps
from tests.assignment.test_assign import assert_well_formed, problems
from tests.oracles import objective, pairs_of, ranked_objectives


def assert_follows_the_textbook(before, after):
    expected = before.matrix.copy()
    open_rows, open_cols = np.ones((2, len(expected)), bool)
    open_rows[list(before.covered_rows)] = open_cols[list(before.covered_cols)] = False
    uncovered = np.outer(open_rows, open_cols)
    if after.name.startswith("reduce"):
        expected -= expected.min(axis=int(after.name == "reduce rows"), keepdims=True, initial=np.inf)
    elif after.name == "adjust":
        least = expected[uncovered].min()
        assert least > 0
        assert f"{least:g}" in after.explanation
        expected[uncovered] -= least
        expected[np.outer(~open_rows, ~open_cols)] += least
    elif after.name == "cover columns":
        assert set(after.covered_cols) == {col for _, col in after.stars}
    elif after.name == "prime zero":
        (prime,) = set(after.primes) - set(before.primes)
        assert uncovered[prime]
    elif after.name == "augment":
        assert set(after.path[::2]) <= set(before.primes)
        assert set(after.stars) == set(before.stars) ^ set(after.path)
        assert len(after.stars) == len(before.stars) + 1
    assert np.array_equal(after.matrix, expected)
    assert all(expected[cell] == 0 for cell in after.stars + after.primes)


@settings(max_examples=300)
@given(problems())
def test_each_step_follows_the_textbook_to_the_optimum(problem):
    matrix, options = problem
    steps = list(munkres_steps(matrix, **options))
    for before, after in pairwise(steps):
        assert before.matching is None
        assert_follows_the_textbook(before, after)
    assert (steps[0].name, steps[-1].name) == ("pad", "done")
    assert_well_formed(matrix, steps[-1].matching, options)
    best = ranked_objectives(matrix, **options)[0]
    assert objective(matrix, pairs_of(steps[-1].matching), **options) == best


def test_fractions_show_no_negative_rounding_errors():
    matrix = np.random.default_rng(0).random((12, 9))
    steps = list(munkres_steps(matrix))
    assert all(step.matrix.min() == 0 for step in steps[1:])
    assert pairs_of(steps[-1].matching) == pairs_of(assign(matrix, method="munkres"))


def test_snapshots_cannot_be_changed():
    step = next(munkres_steps([[1, 2], [3, 4]]))
    with pytest.raises(ValueError, match="read-only"):
        step.matrix[0, 0] = 5
    with pytest.raises(AttributeError):
        step.stars = ()


@pytest.mark.parametrize(("cost", "message"), [([[np.nan]], "NaN"), (np.ones((1, 20_000)), "16,000")])
def test_bad_input_raises_at_the_call(cost, message):
    with pytest.raises(InputError, match=message):
        munkres_steps(cost)
