"""The size and heading of a track's 3D box."""

import math

from mot_assoc.arrays import Floats, Record
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.motion.axis import predict_axis, start_axis, update_axis

SIZE_WANDER, YAW_WANDER, YAW_ACCELERATION, YAW_RATE_VARIANCE = 0.003, 0.01, 0.1, 0.1
MOST_FACING = 20.0  # boxes


@in_place_kernel
def start_shape(track: Record) -> None:
    track.facing = 0.0
    for axis in (track.length, track.width, track.height, track.yaw):
        start_axis(axis, math.nan, 0.0, 0.0)


@in_place_kernel
def predict_shape(track: Record, dt: float) -> None:
    if not math.isnan(track.yaw.value):
        for axis in (track.length, track.width, track.height):
            predict_axis(axis, dt, SIZE_WANDER, 0.0)
        predict_axis(track.yaw, dt, YAW_WANDER, YAW_ACCELERATION)


@in_place_kernel
def update_shape(track: Record, shape: Floats) -> None:
    """`shape` holds length, width, height and yaw, and then their variances."""
    if math.isnan(track.yaw.value):
        for column, axis in enumerate((track.length, track.width, track.height, track.yaw)):
            start_axis(axis, shape[column], shape[4 + column], YAW_RATE_VARIANCE if column == 3 else 0.0)
    else:
        for column, axis in enumerate((track.length, track.width, track.height)):
            update_axis(axis, shape[column], shape[4 + column])
        # A box turned by half a circle is the same box, so the residual is taken within a quarter.
        turn = (shape[3] - track.yaw.value + 0.5 * math.pi) % math.pi - 0.5 * math.pi
        update_axis(track.yaw, track.yaw.value + turn, shape[7])
    # Which end is the front goes by the majority.
    track.facing = min(track.facing + math.copysign(1.0, math.cos(shape[3] - track.yaw.value)), MOST_FACING)
    if track.facing < 0.0:
        track.yaw.value, track.facing = track.yaw.value + math.pi, -track.facing
