"""Rigid transforms, as 4 x 4 matrices. z is up, and yaw turns from x towards y."""

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, as_floats
from mot_assoc.compiling.kernel import kernel
from mot_assoc.errors import InputError
from mot_assoc.motion.angles import turned_yaw, yaw_rotations

IDENTITY = np.eye(4)


def as_pose(pose: ArrayLike | None, name: str) -> Floats:
    """From (x, y, yaw), (x, y, z, yaw), or a homogeneous 2D or 3D matrix, whose last row may be left out."""
    if pose is None:
        return IDENTITY
    values, matrix = as_floats(pose, name), np.eye(4)
    if not np.isfinite(values).all():
        raise InputError(f"{name} must be finite; got {values.tolist()}")
    if values.shape in ((3,), (4,)):
        matrix[:3, :3], matrix[: len(values) - 1, 3] = yaw_rotations(values[-1]), values[:-1]
        return matrix
    if values.shape in ((3, 4), (4, 4)):
        matrix[: len(values)] = values
    elif values.shape in ((2, 3), (3, 3)):
        matrix[np.ix_((0, 1, 3)[: len(values)], (0, 1, 3))] = values
    else:
        raise InputError(f"{name} must be (x, y, yaw), (x, y, z, yaw) or a matrix; got shape {values.shape}")
    rotation = matrix[:3, :3]
    error = max(np.abs(rotation @ rotation.T - IDENTITY[:3, :3]).max(), np.abs(matrix[3] - IDENTITY[3]).max())
    if error > 1e-3 or np.linalg.det(rotation) < 0:
        raise InputError(f"{name} must be a rotation and a translation; got {values.tolist()}")
    return matrix


@kernel
def turned_yaws(yaws: Floats, rotation: Floats) -> Floats:
    """The yaws of these directions after the rotation."""
    turned = np.empty(len(yaws), np.float64)
    for row in range(len(yaws)):
        turned[row] = turned_yaw(yaws[row], rotation)
    return turned
