"""KITTI's calibration and poses, turned to the upright axes of the rectified camera."""

from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.kitti import UPRIGHT_FROM_CAMERA
from mot_assoc.formats.parsing import read_table
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import Table

EARTH_RADIUS = 6378137.0
USUAL_IMAGE_SIZE = (1242, 375)
_IMAGE_SIZES = {707.05: (1224, 370), 707.09: (1226, 370), 718.34: (1238, 374), 718.86: (1241, 376)}
_MATRIX_WIDTH, _OXTS_WIDTH = 12, 30


@dataclass(frozen=True)
class Calibration:
    """A calibration file. Its matrices are looked up on use, since only `oxts` poses need them all."""

    table: Table

    def projection(self) -> Floats:
        """From an upright point to the pixels of the left colour camera."""
        return np.asarray(self._matrix(4, "P2")[:3] @ UPRIGHT_FROM_CAMERA.T)

    def image_size(self) -> tuple[int, int]:
        """No file of the tracking set gives it, but each day's rig has a focal length and a size of its
        own.
        """
        focal_length = round(float(self._matrix(4, "P2")[0, 0]), 2)
        return _IMAGE_SIZES.get(focal_length, USUAL_IMAGE_SIZE)

    def upright_from_imu(self) -> Floats:
        return np.asarray(
            UPRIGHT_FROM_CAMERA
            @ self._matrix(3, "R_rect", "R0_rect")
            @ self._matrix(4, "Tr_velo_cam", "Tr_velo_to_cam")
            @ self._matrix(4, "Tr_imu_velo", "Tr_imu_to_velo")
        )

    def _matrix(self, width: int, *spellings: str) -> Floats:
        """The 3 x `width` matrix of that key, within a 4 x 4 identity."""
        table = self.table
        keys = [str(key).rstrip(":") for key in table.columns[0]] if len(table) else []
        rows = [row for row, key in enumerate(keys) if key in spellings]
        if len(rows) != 1:
            raise InputError(f"{table.name} needs one line for {' or '.join(spellings)}; found {len(rows)}")
        row = rows[0]
        filled = [column for column in range(1, len(table.columns)) if table.columns[column][row] != ""]
        values = np.array([table.numbers_or_nan(column)[row] for column in filled], float)
        if len(values) != 3 * width or not np.isfinite(values).all():
            raise table.error(row, f"{keys[row]} must be {3 * width} finite numbers")
        matrix = np.eye(4)
        matrix[:3, :width] = values.reshape(3, width)
        if np.linalg.matrix_rank(matrix[:3, :3]) < 3:
            raise table.error(row, f"{keys[row]} is singular")
        return matrix


def read_calibration(source: Source) -> Calibration:
    return Calibration(read_table(source, has_header=False))


def read_poses(source: Source, calibration: Calibration) -> Floats:
    """A 4 x 4 matrix for each frame, from its upright axes to the first frame's."""
    table = read_table(source, has_header=False)
    if len(table) == 0:
        raise InputError(f"{source} holds no poses")
    table.require_equal_rows()
    width = len(table.columns)
    if width not in (_MATRIX_WIDTH, _OXTS_WIDTH):
        raise table.error(0, f"a pose needs 12 values (a 3 x 4 matrix) or 30 (oxts); found {width}")
    values = np.column_stack([table.numbers(column, "a pose's value") for column in range(_MATRIX_WIDTH)])
    poses = np.tile(np.eye(4), (len(table), 1, 1))
    if width == _OXTS_WIDTH:
        table.require(np.abs(values[:, 0]) < 90, 0, "the latitude must be in degrees, between -90 and 90")
        poses[:, :3, :3], poses[:, :3, 3] = _attitudes(values[:, 3:6]), _mercator(values[:, :3])
        poses = poses @ np.linalg.inv(calibration.upright_from_imu())
    else:
        poses[:, :3] = values.reshape(-1, 3, 4)
        poses = poses @ UPRIGHT_FROM_CAMERA.T
    turns = poses[:, :3, :3]
    rigid = (np.abs(turns @ turns.mT - np.eye(3)).max(axis=(1, 2)) < 4e-4) & (np.linalg.det(turns) > 0)
    if not rigid.all():
        raise table.error(int(rigid.argmin()), "the pose is not a rotation and a translation")
    return np.asarray(np.linalg.inv(poses[0]) @ poses)


def _mercator(places: Floats) -> Floats:
    """Metres east, north and up, true to scale at the first latitude."""
    latitudes, longitudes = np.radians(places[:, :2].T)
    radius = EARTH_RADIUS * np.cos(latitudes[0])
    metres = np.column_stack([radius * longitudes, radius * np.arcsinh(np.tan(latitudes)), places[:, 2]])
    return np.asarray(metres - metres[0])


def _attitudes(angles: Floats) -> Floats:
    """Roll about x, then pitch about y, then yaw about z."""
    turns = np.tile(np.eye(3), (3, len(angles), 1, 1))
    for axis, (turn, angle) in enumerate(zip(turns, angles.T, strict=True)):
        first, second = (axis + 1) % 3, (axis + 2) % 3
        turn[:, first, first] = turn[:, second, second] = np.cos(angle)
        turn[:, second, first], turn[:, first, second] = np.sin(angle), -np.sin(angle)
    return np.asarray(turns[2] @ turns[1] @ turns[0])
