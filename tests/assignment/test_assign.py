import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import maximum_bipartite_matching, min_weight_full_bipartite_matching

from mot_assoc import InputError, assign
from mot_assoc.assignment import escalation
from mot_assoc.assignment.auction import solve_by_auction
from mot_assoc.assignment.posed import PosedProblem
from tests.oracles import allowed_by, objective, pairs_of, ranked_objectives

X = np.inf
exact_methods = pytest.mark.parametrize("method", ["auto", "munkres"])


@st.composite
def problems(draw, largest=5):
    """Small integers times a power of two, so that float sums are exact and ties are common."""
    shape = draw(st.tuples(st.integers(0, largest), st.integers(0, largest)))
    scale = 2.0 ** draw(st.sampled_from([0, 0, -1000, -40, 60, 1015]))
    numbers = st.integers(-9, 20).map(lambda value: value * scale)
    maximize = draw(st.booleans())
    entries = draw(st.sampled_from([numbers, numbers | st.just(-X if maximize else X)]))
    vectors = st.tuples(arrays(float, shape[0], elements=numbers), arrays(float, shape[1], elements=numbers))
    options = {
        "gate": draw(st.none() | numbers),
        "miss_cost": draw(st.none() | numbers | vectors | st.tuples(numbers, numbers)),
        "maximize": maximize,
    }
    return draw(arrays(float, shape, elements=entries, fill=st.nothing())), options


def assert_well_formed(matrix, matching, options):
    assert np.all(np.diff(matching.rows) > 0)
    assert sorted([*matching.rows, *matching.unmatched_rows]) == list(range(matrix.shape[0]))
    assert sorted([*matching.cols, *matching.unmatched_cols]) == list(range(matrix.shape[1]))
    assert allowed_by(matrix, **options)[matching.rows, matching.cols].all()
    assert matching.total == pytest.approx(matrix[matching.rows, matching.cols].sum(), rel=1e-12, abs=0)


@exact_methods
@settings(max_examples=600)
@given(problem=problems())
def test_equals_brute_force(method, problem):
    matrix, options = problem
    before = matrix.copy()
    matching = assign(matrix, method=method, **options)
    assert_well_formed(matrix, matching, options)
    assert objective(matrix, pairs_of(matching), **options) == ranked_objectives(matrix, **options)[0]
    assert np.array_equal(matrix, before)


@settings(max_examples=400)
@given(problems())
def test_auction_equals_brute_force(problem):
    matrix, options = problem
    posed = PosedProblem(matrix, **options).problem
    if len(posed.cols) > 0:
        chosen = solve_by_auction(posed)
        pairs = [(row, posed.cols[pair]) for row, pair in enumerate(chosen) if pair >= 0]
        assert objective(matrix, pairs, **options) == ranked_objectives(matrix, **options)[0]


@pytest.mark.parametrize("shape", [(150, 150), (140, 160), (160, 140)])
@pytest.mark.parametrize("density", [0.02, 0.05, 1.0])
def test_auction_equals_scipy(shape, density):
    rng = np.random.default_rng(shape)
    for full in families(rng, *shape):
        matrix = np.where(rng.random(shape) < density, full, X)
        posed = PosedProblem(matrix, None, None, False).problem
        chosen = solve_by_auction(posed)
        count = (maximum_bipartite_matching(sparse.csr_array(matrix < X)) >= 0).sum()
        padded = np.hstack([matrix, np.zeros((shape[0], shape[0] - count))])
        assert len(set(posed.cols[chosen[chosen >= 0]])) == count
        expected = padded[linear_sum_assignment(padded)].sum()
        assert posed.costs[chosen[chosen >= 0]].sum() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("maximize", [False, True])
def test_a_tangled_graph_goes_to_the_auction(maximize, monkeypatch):
    auctions, n = [], 4000
    monkeypatch.setattr(escalation, "solve_by_auction", lambda p: auctions.append(p) or solve_by_auction(p))
    graph = sparse.random_array((n, n), density=12 / n, rng=np.random.default_rng(0)).tocsr()
    matching = assign(graph, maximize=maximize)
    assert len(auctions) == 1
    assert np.array_equal(matching.cols, min_weight_full_bipartite_matching(graph, maximize)[1])
    assert matching.total == pytest.approx(graph[matching.rows, matching.cols].sum())


@given(problems())
def test_greedy_takes_the_cheapest_pair_first(problem):
    matrix, options = problem
    options["miss_cost"] = None
    costs = np.where(allowed_by(matrix, **options), -matrix if options["maximize"] else matrix, X)
    expected = []
    while np.isfinite(costs).any():
        row, col = np.unravel_index(costs.argmin(), costs.shape)
        expected.append((row, col))
        costs[row], costs[:, col] = X, X
    assert pairs_of(assign(matrix, method="greedy", **options)) == sorted(expected)


def families(rng, n, m):
    yield rng.random((n, m))
    yield rng.normal(size=(n, m)) * 1e9
    yield rng.integers(0, 4, (n, m)).astype(float)
    yield np.outer(np.arange(n), np.arange(m)).astype(float)
    yield np.linalg.norm(rng.random((n, 1, 2)) - rng.random((m, 2)), axis=2)
    yield np.where(rng.random((n, m)) < 0.3, 1e18, rng.random((n, m)))
    yield rng.random((n, 1)) * 50 + rng.random(m) * 50 + rng.random((n, m))


@exact_methods
@pytest.mark.parametrize("shape", [(17, 17), (40, 23), (33, 70), (130, 130), (300, 300), (280, 290)])
def test_equals_scipy(method, shape):
    for matrix in families(np.random.default_rng(shape), *shape):
        for maximize in (False, True):
            expected = matrix[linear_sum_assignment(matrix, maximize)].sum()
            matching = assign(matrix, maximize=maximize, method=method)
            assert len(matching) == min(shape)
            assert matching.total == pytest.approx(expected, rel=1e-12)


@exact_methods
@pytest.mark.parametrize("gate", [0.004, 0.02, 0.1, 0.7])
@pytest.mark.parametrize("shape", [(60, 90), (90, 60), (300, 300)])
def test_gated_equals_scipy_on_the_extended_matrix(method, gate, shape):
    matrix = np.random.default_rng(shape).random(shape)
    for miss_cost in (None, gate / 2, gate / 5):
        forbidden = 1e3 if miss_cost is None else 2 * miss_cost
        extended = np.where(matrix <= min(gate, forbidden), matrix, forbidden)
        chosen = extended[linear_sum_assignment(extended)]
        matching = assign(matrix, gate=gate, miss_cost=miss_cost, method=method)
        assert len(matching) == (chosen < forbidden).sum()
        assert matching.total == pytest.approx(chosen[chosen < forbidden].sum())


@exact_methods
@pytest.mark.parametrize(
    ("matrix", "options", "expected"),
    [
        ([[3, X], [5, X]], {}, [(0, 0)]),
        ([[X, 90, X], [X, 2, X], [X, 80, X], [30, X, 4]], {}, [(1, 1), (3, 2)]),
        ([[X, 12, 9], [9, X, 7]], {}, [(0, 2), (1, 0)]),
        ([[0, X, 20], [X, 2, X], [2, X, X]], {}, [(0, 2), (1, 1), (2, 0)]),
        ([[0.30, 0.72], [0.55, 1.0]], {"gate": 0.5}, [(0, 0)]),
        ([[0.1, 0.6], [0.6, 1.0]], {"gate": 0.7}, [(0, 1), (1, 0)]),
        ([[0.1, 0.6], [0.6, 1.0]], {"gate": 0.7, "miss_cost": 0.35}, [(0, 0)]),
        ([[4, 1, 3], [2, 0, 5], [3, 2, 2]], {}, [(0, 1), (1, 0), (2, 2)]),
        (np.array([[4, 1, 3], [2, 0, 5], [3, 2, 2]]) * 1e-12, {}, [(0, 1), (1, 0), (2, 2)]),
        ([[3, 1e30], [2, 5], [1, 7]], {}, [(1, 1), (2, 0)]),
        ([[3e-9, X, X], [2e-9, X, X], [X, 1e20, X]], {}, [(1, 0), (2, 1)]),
        ([[3, 1, X], [1, 2, X], [2, 2, X]], {"miss_cost": 1e30}, [(0, 1), (1, 0)]),
        ([[3, X], [2, X]], {"miss_cost": X}, [(1, 0)]),
        ([[1.7e308, -1.7e308], [-1.6e308, 1.7e308]], {}, [(0, 1), (1, 0)]),
        ([], {}, []),
    ],
)
def test_known_cases(method, matrix, options, expected):
    assert pairs_of(assign(matrix, method=method, **options)) == expected


def test_every_array_form_gives_the_same_matching():
    matrix = np.random.default_rng(0).permutation(63).reshape(7, 9)
    frozen = matrix.astype(float)
    frozen.flags.writeable = False
    forms = [matrix.astype(kind) for kind in ("u1", "i2", "f2", "f4", ">f8", object)]
    forms += [matrix.tolist(), np.asfortranarray(matrix), np.repeat(frozen, 2, 1)[:, ::2], frozen]
    for form in forms:
        assert np.array_equal(assign(form, maximize=True).cols, linear_sum_assignment(matrix, True)[1])


@pytest.mark.parametrize("form", [sparse.coo_array, sparse.csr_matrix, sparse.csc_array])
def test_stored_entries_are_the_allowed_pairs(form):
    matrix = form(([0.0, 5.0, 1.0, 9.0], ([0, 0, 1, 2], [0, 1, 0, 2])), shape=(4, 3))
    assert pairs_of(assign(matrix)) == [(0, 1), (1, 0), (2, 2)]
    assert pairs_of(assign(matrix, gate=4)) == [(0, 0)]
    assert assign(matrix, maximize=True, miss_cost=0).total == 15


def test_masked_entries_are_forbidden():
    assert pairs_of(assign(np.ma.masked_equal([[0, 4], [3, 0]], 0))) == [(0, 1), (1, 0)]


@exact_methods
@pytest.mark.parametrize("density", [0.01, 0.03, 0.9])
def test_boolean_matrix_gives_a_largest_matching(method, density):
    edges = np.random.default_rng(1).random((80, 70)) < density
    expected = (maximum_bipartite_matching(sparse.csr_array(edges)) >= 0).sum()
    for graph in (edges, sparse.csr_array(edges)):
        matching = assign(graph, method=method)
        assert len(matching) == expected
        assert edges[matching.rows, matching.cols].all()


@pytest.mark.parametrize("options", [{}, {"gate": 0.01}, {"maximize": True}, {"miss_cost": 0.4}])
@pytest.mark.parametrize("shape", [(3, 3), (40, 50), (50, 40), (300, 300)])
def test_nan_is_named(shape, options):
    matrix = np.random.default_rng(0).random(shape)
    matrix[2, 1] = np.nan
    with pytest.raises(InputError, match="NaN at row 2, column 1"):
        assign(matrix, **options)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([1, 2], {}, "shape"),
        ([[1, 2], [3]], {}, "rectangular"),
        ([["a"]], {}, "real numbers"),
        ([[1j]], {}, "real numbers"),
        ([[1, -X]], {}, "-inf at row 0, column 1"),
        ([[1, X]], {"maximize": True}, "is inf at row 0, column 1"),
        ([[1]], {"method": "fast"}, "auto, munkres, greedy"),
        ([[1]], {"gate": np.nan}, "gate"),
        ([[1]], {"miss_cost": np.nan}, "miss_cost"),
        ([[1]], {"miss_cost": ([1, 2], 1)}, "row price"),
        (np.ones((1, 1_000_000)), {"method": "munkres"}, "padded to square"),
    ],
)
def test_bad_input_is_explained(matrix, options, message):
    with pytest.raises(InputError, match=message):
        assign(matrix, **options)
