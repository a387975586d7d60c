import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mot_assoc import InputError, assign, associate, pair_costs
from tests.oracles import box_overlaps, pairs_of

seeds, sizes = st.integers(0, 2**32), st.sampled_from([0, 1, 5, 49, 300])


def assert_same_as_matrix(a, b, matrix, gate, **options):
    expected = np.where(matrix <= gate, matrix, np.inf)
    np.testing.assert_allclose(pair_costs(a, b, gate=gate, **options), expected, atol=1e-9)
    for miss_cost in (None, gate / 2):
        found = associate(a, b, gate=gate, miss_cost=miss_cost, **options)
        wanted = assign(expected, miss_cost=miss_cost)
        spared = 2 * (miss_cost or 1e3)
        assert found.total - spared * len(found) == pytest.approx(
            wanted.total - spared * len(wanted), abs=1e-6
        )


@given(seeds, sizes, sizes, st.sampled_from([0.3, 0.7, 0.99, 1.0, 1.4, 2.0]), st.booleans())
def test_boxes_of_mixed_sizes(seed, n, m, gate, generalised):
    rng = np.random.default_rng(seed)
    corners = rng.random((n + m, 2)) * 30
    boxes = np.hstack([corners, corners + np.exp(rng.normal(1, 1, (n + m, 2)))])
    matrix = 1 - box_overlaps(boxes[:n], boxes[n:])[generalised]
    if gate != 1.0 or not generalised:  # nested boxes put GIoU within rounding of 0
        assert_same_as_matrix(boxes[:n], boxes[n:], matrix, gate, metric="giou" if generalised else "iou")


@given(seeds, sizes, sizes, st.sampled_from([1, 2, 3, 9]), st.sampled_from(["cloud", "line", "lattice"]))
def test_points(seed, n, m, dims, layout):
    points = np.random.default_rng(seed).random((n + m, dims)) * (8 if dims < 9 else 2)
    if layout == "line":
        points[:, 1:] = 5
    if layout == "lattice":  # repeated points, and distances equal to the gate
        points = points.round()
    assert_same_as_matrix(points[:n], points[n:], cdist(points[:n], points[n:]), 1.0, metric="euclidean")


@given(seeds, sizes, sizes, st.integers(1, 4))
def test_mahalanobis_with_classes(seed, n, m, dims):
    rng = np.random.default_rng(seed)
    a, b = rng.random((n, dims)) * 20, rng.random((m, dims)) * 20
    roots = rng.normal(size=(n, dims, dims))
    covariance = roots @ roots.mT + 0.01 * np.eye(dims)
    gaps = b - a[:, None]
    matrix = np.sqrt(np.einsum("nmi,nij,nmj->nm", gaps, np.linalg.inv(covariance), gaps))
    classes = rng.choice(["car", "bus"], n), rng.choice(["car", "bus", "tram"], m)
    matrix[classes[0][:, None] != classes[1]] = np.inf
    assert_same_as_matrix(a, b, matrix, 3.0, metric="mahalanobis", covariance=covariance, classes=classes)


@pytest.mark.parametrize("labels", [1, 2])
def test_a_pile_equals_scipy(labels):
    rng = np.random.default_rng(labels)
    corners = rng.normal(100, 3, (1800, 2))
    a, b = np.split(np.hstack([corners, corners + rng.normal(50, 2, (1800, 2))]), 2)
    classes = (rng.random((2, 900)) < 0.1) * (labels - 1)
    matrix = 1 - box_overlaps(a, b)[0]
    matrix[(matrix > 0.3) | (classes[0][:, None] != classes[1])] = 0.8
    found = associate(a, b, metric="iou", gate=0.3, miss_cost=0.4, classes=tuple(classes))
    expected = matrix[linear_sum_assignment(matrix)].sum()
    assert found.total + 0.8 * len(found.unmatched_rows) == pytest.approx(expected, rel=1e-12)


def test_prices_classes_and_covariances_follow_their_rows_in_a_large_problem():
    rng, n = np.random.default_rng(0), 30_000
    a, b = rng.random((2, n, 2)) * 150
    variances, classes, prices = rng.uniform(0.5, 1, n), rng.integers(0, 2, (2, n)), rng.random((2, n))
    near = KDTree(a).sparse_distance_matrix(KDTree(b), 1.0, output_type="ndarray")
    near = near[classes[0][near["i"]] == classes[1][near["j"]]]
    graph = sparse.coo_array((near["v"] / np.sqrt(variances[near["i"]]), (near["i"], near["j"])), (n, n))
    options = {"gate": 1.0, "miss_cost": tuple(prices)}
    covariance = variances[:, None, None] * np.eye(2)
    found = associate(a, b, metric="mahalanobis", covariance=covariance, classes=tuple(classes), **options)
    assert pairs_of(found) == pairs_of(assign(graph, **options))


def test_a_quarter_million_points_on_a_line_find_their_partners():
    a = np.column_stack([np.zeros(250_000), np.arange(250_000.0)])
    order = np.random.default_rng(0).permutation(len(a))
    matching = associate(a[order], a + 0.1, metric="euclidean", gate=2)
    assert np.array_equal(matching.cols, order)


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        ([[0, 0, 1]], [[0, 0, 1, 1]], {"metric": "iou"}, r"a must have shape \(N, 4\)"),
        ([[0, 0, 1, 1]], [[2, 0, 1, 1]], {"metric": "iou"}, "row 0 of b is not x1"),
        ([[0, 0], [np.nan, 0]], [[0, 0]], {"metric": "euclidean"}, "row 1 of a is not finite"),
        ([[0, 0]], [[0, 0, 0]], {"metric": "euclidean"}, r"b must have shape \(N, 2\)"),
        ([[0, 0]], [[0, 0]], {"metric": "mahalanobis"}, "needs a covariance"),
        ([[0, 0]], [[0, 0]], {"metric": "mahalanobis", "covariance": [[1, 2], [2, 1]]}, "positive definite"),
        ([[0, 0]], [[0, 0]], {"metric": "mahalanobis", "covariance": [[9, 2], [0, 9]]}, "symmetric"),
        ([[0, 0]], [[0, 0]], {"metric": "euclidean", "classes": ([1, 2], [1])}, "classes"),
        ([[0, 0]], [[0, 0]], {"metric": "cosine"}, "metric must be one of"),
    ],
)
def test_bad_input_is_explained(a, b, options, message):
    with pytest.raises(InputError, match=message):
        associate(a, b, gate=1, **options)


def test_too_many_pairs_are_refused():
    with pytest.raises(InputError, match="tighter gate"):
        associate(np.zeros((100_000, 2)), np.zeros((100_000, 2)), metric="euclidean", gate=1)
