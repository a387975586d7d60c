"""How far the matched tracks are from their objects (RMSE), and whether they know it (NEES)."""

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.metrics.clear import match_frames
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.metrics.tally import Fields, Tally


def tally_accuracy(comparison: Comparison, threshold: float) -> Tally:
    """Over CLEAR's matches. A match without a velocity or a covariance is left out of that figure."""
    truth, results = comparison.truth, comparison.results
    matched = match_frames(comparison, threshold).result
    rows, cols = truth.entries[matched >= 0], results.entries[matched[matched >= 0]]
    errors = dict.fromkeys(("RMSE", "RMSE_velocity", "NEES"), np.empty((0, 0)))
    if len(rows):
        errors["RMSE"] = offsets = results.boxes[cols, :3] - truth.boxes[rows, :3]
        if truth.velocities is not None and results.velocities is not None:
            errors["RMSE_velocity"] = results.velocities[cols] - truth.velocities[rows]
        if results.whitening is not None:
            errors["NEES"] = np.einsum("nij,nj->ni", results.whitening[cols], offsets)
    tally: Tally = {}
    for name, values in errors.items():
        known = values[np.isfinite(values).all(axis=1)]
        tally |= {f"{name}_sum": (known**2).sum(), f"{name}_count": len(known)}
    return tally | {"NEES_axes_sum": tally["NEES_count"] * errors["NEES"].shape[1]}


def accuracy_fields(tally: Tally) -> Fields:
    """None where there is nothing to average, since 0 would read as perfect."""

    def mean(name: str, count: str, power: float = 1.0) -> float | None:
        return (tally[f"{name}_sum"] / tally[count]) ** power if tally[count] else None

    return {
        "RMSE": mean("RMSE", "RMSE_count", 0.5),
        "RMSE_velocity": mean("RMSE_velocity", "RMSE_velocity_count", 0.5),
        "NEES": mean("NEES", "NEES_count"),
        "NEES_axes": mean("NEES_axes", "NEES_count"),
    }


def whitening_of(covariances: Floats) -> Floats:
    """For each covariance P, a W with |W e|^2 = e' P^-1 e; NaN unless P is positive definite."""
    variances, axes = np.linalg.eigh(np.nan_to_num(covariances))
    is_usable = (variances > 0) & np.isfinite(covariances).all(axis=2)
    return np.asarray(axes.mT / np.sqrt(np.where(is_usable, variances, np.nan))[:, :, None])
