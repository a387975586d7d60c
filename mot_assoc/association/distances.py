"""Covariances as Cholesky factors, and the Mahalanobis distances that they give."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, as_floats
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.errors import InputError


def cholesky_factors(covariance: ArrayLike, count: int, dims: int, name: str) -> Floats:
    """`count` lower factors, from one covariance matrix or from `count` of them."""
    matrices = as_floats(covariance, name)
    if count == 0:
        return np.empty((0, dims, dims))
    if matrices.shape not in ((dims, dims), (count, dims, dims)):
        raise InputError(f"{name} must have shape {dims, dims} or {count, dims, dims}; got {matrices.shape}")
    matrices = matrices.reshape(-1, dims, dims)
    with np.errstate(invalid="ignore"):
        deviations = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
        tolerance = 1e-5 * deviations[:, :, None] * deviations[:, None, :]
        good = np.all(np.abs(matrices - matrices.mT) <= tolerance, axis=(1, 2))
    if good.all():
        try:
            return np.broadcast_to(np.linalg.cholesky(matrices), (count, dims, dims)).astype(float, order="C")
        except np.linalg.LinAlgError:
            good = np.linalg.eigvalsh(matrices)[:, 0] > 0
    row = f" of row {np.argmin(good)}" if len(matrices) > 1 else ""
    raise InputError(f"{name}{row} is not symmetric positive definite")


@cache
def chi_square_gate(probability: float, freedom: int) -> float:
    """The squared distance within which a normal residual falls with this probability."""

    def beyond(value: float) -> float:
        half, odd = value / 2, freedom % 2
        powers = (step + odd / 2 for step in range(freedom // 2))
        terms = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
        return odd * math.erfc(math.sqrt(half)) + terms

    low, high = 0.0, 100.0 + 10 * freedom
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if beyond(middle) > 1 - probability else (low, middle)
    return high


@in_place_kernel
def whiten(factor: Floats, residual: Floats, whitened: Floats) -> float:
    """Solve `factor @ whitened = residual`, in place if need be. Returns the squared Mahalanobis distance."""
    squared = 0.0
    for axis in range(len(factor)):
        rest = residual[axis]
        for earlier in range(axis):
            rest -= factor[axis, earlier] * whitened[earlier]
        whitened[axis] = rest / factor[axis, axis]
        squared += whitened[axis] * whitened[axis]
    return squared
