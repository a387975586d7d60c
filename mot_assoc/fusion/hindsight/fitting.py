"""Smoothing, with the process noise that each stretch of each path shows."""

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.fusion.expectation import as_bodies, in_world
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.hindsight.paths import Paths
from mot_assoc.fusion.rig import Rig
from mot_assoc.motion.angles import yaw_rotations
from mot_assoc.motion.kalman import as_gaussians
from mot_assoc.motion.paths import two_sided_sum
from mot_assoc.motion.smoothing import Equations, smooth_states

PASSES = 3
STRETCH = 3.0  # in degrees of freedom, so that it suits any rate, noise and agility
WIDER = 1.0  # the degrees of freedom that the estimate of the scene or the path counts for
LEAST_FREEDOM = 1e-12  # of a row; less is rounding
LARGEST_STEP = 3.0  # of a density's logarithm
REPEATED = 4.0  # so many correlated measurements count as one


def linearised(rig: Rig, history: History, paths: Paths, shapes: Floats) -> Equations:
    """The measurements that the paths take, as linear equations about the present means."""
    seen, size = np.flatnonzero(paths.cols >= 0), paths.means.shape[1]
    parts = []
    for index, places in paths.by_scan(seen):
        scan, rows = history.scans[index], seen[places]
        sensor, cols = rig.models[scan.sensor], paths.cols[rows]
        bodies = as_bodies(paths.means[rows], shapes[rows], scan.pose, scan.velocity)
        expected = in_world(sensor.expect(bodies), bodies)
        residuals = sensor.residuals(scan.measurements[cols], expected.measurements)
        used = residuals.shape[1]
        noises = scan.noises[cols, :used, :used] * (REPEATED if sensor.is_correlated else 1.0)
        parts.append((places, residuals, expected.jacobians, noises + expected.noises))

    width = max(residuals.shape[1] for _, residuals, _, _ in parts)
    system, noise = np.zeros((len(seen), width, size + 1)), np.tile(np.eye(width), (len(seen), 1, 1))
    for places, residuals, jacobians, noises in parts:
        used = residuals.shape[1]
        system[places, :used, : jacobians.shape[2]], system[places, :used, size] = jacobians, residuals
        noise[places, :used, :used] = noises
    is_lost = ~np.isfinite(system.sum(axis=(1, 2)) + noise.sum(axis=(1, 2)))  # outside a camera's image, say
    system[is_lost], noise[is_lost] = 0.0, np.eye(width)
    system = np.linalg.solve(np.linalg.cholesky(noise / paths.shares[seen, None, None]), system)
    jacobians, of_row = system[..., :size].copy(), np.full(len(paths), -1)
    of_row[seen] = np.arange(len(seen))
    # H x = z - h(guess) + H guess
    return Equations(of_row, jacobians, system[..., size] + (jacobians @ paths.means[seen, :, None])[..., 0])


def fit(paths: Paths, equations: Equations) -> None:
    """Smooth in place, and between the passes move the densities towards the likeliest."""
    dims, firsts = paths.densities.shape[1], paths.firsts
    for remaining in range(PASSES, -1, -1):
        axes = _path_axes(paths.means)
        accelerations = axes.mT @ (paths.densities[..., None] * axes)
        paths.means[firsts, dims:] = 0.0
        paths.covariances[firsts] = paths.priors[firsts, None] * np.eye(2 * dims)
        gradient = smooth_states(
            np.append(firsts, len(paths)),
            paths.times,
            accelerations,
            equations,
            paths.means,
            paths.covariances,
        )
        if remaining:
            along = (((axes @ each) * axes).sum(axis=2) * paths.densities for each in gradient)
            paths.densities = _likelier_densities(paths, *(np.fmax(each, LEAST_FREEDOM) for each in along))


def _path_axes(means: Floats) -> Floats:
    """For each state, unit rows along its velocity over the ground, across it, and upwards."""
    dims = means.shape[1] // 2
    return yaw_rotations(-np.arctan2(means[:, dims + 1], means[:, dims]))[:, :dims, :dims]


def _likelier_densities(paths: Paths, shown: Floats, freedom: Floats) -> Floats:
    """MacKay's update, q' = q shown / freedom, for the scene, then each path, and then each stretch.

    Where there are few degrees of freedom to go by, the wider estimate stands.
    """
    shown = shown * paths.densities
    kept = np.exp(-freedom[:, :2].sum(axis=1) / STRETCH) * ~paths.is_first
    near = [
        np.column_stack([two_sided_sum(kept, column.copy()) for column in each.T])
        for each in (shown, freedom)
    ]
    present = np.log(paths.densities)
    of_paths, weights = np.log(paths.sums(shown) / paths.sums(freedom)), paths.sums(freedom)
    scene = np.average(of_paths, 0, weights)
    of_paths = (weights * of_paths + WIDER * scene) / (weights + WIDER)
    logs = (near[1] * np.log(near[0] / near[1]) + WIDER * of_paths[paths.numbers]) / (near[1] + WIDER)
    return np.asarray(np.exp(present + np.clip(logs - present, -LARGEST_STEP, LARGEST_STEP)))


def left_out(paths: Paths, equations: Equations) -> Floats:
    """Each row's Gaussian as it would be without its own measurement, which must not vouch for itself."""
    seen, (_, jacobians, values) = paths.cols >= 0, equations
    means, covariances = paths.means.copy(), paths.covariances.copy()
    # The Kalman update with R = -1: K = P H' inverse(H P H' - 1)
    cross = covariances[seen] @ jacobians.mT
    gains = np.linalg.solve(jacobians @ cross - (1.0 + 1e-6) * np.eye(values.shape[1]), cross.mT).mT
    means[seen] += (gains @ (values[..., None] - jacobians @ means[seen, :, None]))[..., 0]
    covariances[seen] -= gains @ cross.mT
    return as_gaussians(means, covariances)
