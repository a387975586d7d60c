"""The probability of each pair, against enumeration and against Stone Soup."""

import itertools
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mot_assoc.assignment.marginals import pair_probabilities


def propagated(weights):
    rows, cols = np.nonzero(weights)
    starts, result = np.searchsorted(rows, np.arange(len(weights) + 1)), np.zeros_like(weights)
    result[rows, cols] = pair_probabilities(starts, cols.copy(), weights[rows, cols], weights.shape[1])
    return result


def enumerated(weights):
    n_rows, n_cols = weights.shape
    padded, totals = np.column_stack([weights, np.ones(n_rows)]), np.zeros((n_rows, n_cols + 1))
    for choice in itertools.product(range(n_cols + 1), repeat=n_rows):
        taken = [col for col in choice if col < n_cols]
        if len(taken) == len(set(taken)):
            totals[range(n_rows), choice] += padded[range(n_rows), choice].prod()
    return totals[:, :-1] / totals[0].sum()


@given(st.integers(0, 9999), st.integers(1, 5))
def test_a_chain_is_exact(seed, size):
    weights = np.exp(np.random.default_rng(seed).normal(0, 3, (size, size))) * (
        np.eye(size) + np.eye(size, k=1)
    )
    assert_allclose(propagated(weights), enumerated(weights), atol=2e-3)


def test_loops_are_close():
    rng, errors = np.random.default_rng(0), []
    for _ in range(100):
        shape = rng.integers(2, 5, 2)
        weights = np.exp(rng.normal(0, 1.5, shape)) * (rng.random(shape) < 0.7)
        found = propagated(weights)
        assert max(found.sum(axis=0).max(), found.sum(axis=1).max()) < 1.01
        errors.append(np.abs(found - enumerated(weights)).max())
    assert np.mean(errors) < 0.03
    assert max(errors) < 0.15


def test_stone_soups_jpda_agrees():
    pytest.importorskip("stonesoup")
    from stonesoup.dataassociator.probability import JPDA
    from stonesoup.hypothesiser.probability import PDAHypothesiser
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.models.transition.linear import RandomWalk
    from stonesoup.predictor.kalman import KalmanPredictor
    from stonesoup.types.detection import Detection
    from stonesoup.types.state import GaussianState
    from stonesoup.types.track import Track
    from stonesoup.updater.kalman import KalmanUpdater

    now, model, pd, clutter = datetime(2024, 1, 1), LinearGaussian(1, (0,), np.eye(1)), 0.9, 0.1
    places, points = np.array([0.0, 4.0, 9.0]), np.array([0.5, 3.0, 6.5, 10.0])
    tracks = [Track([GaussianState([[place]], np.eye(1), now)]) for place in places]
    found = [Detection([[point]], timestamp=now, measurement_model=model) for point in points]
    hypothesiser = PDAHypothesiser(
        KalmanPredictor(RandomWalk(0.0)), KalmanUpdater(model), clutter, pd, 1 - 1e-12
    )
    theirs = JPDA(hypothesiser).associate(set(tracks), set(found), now)
    expected = [
        [sum(float(h.probability) for h in theirs[track] if h.measurement is each) for each in found]
        for track in tracks
    ]
    likelihoods = np.exp(-((places[:, None] - points) ** 2) / 4) / np.sqrt(4 * np.pi)
    assert_allclose(propagated(pd * likelihoods / ((1 - pd) * clutter)), expected, atol=0.02)
