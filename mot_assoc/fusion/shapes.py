"""The size and heading of a track's 3D box."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.motion.angles import turned_yaw, wrapped_in_kernel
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
def update_shape(track: Record, measurement: Floats, noise: Floats, pose: Floats) -> None:
    """The last four columns of the measurement are length, width, height, and yaw in the sensor's frame."""
    yaw, is_first = turned_yaw(measurement[-1], pose), math.isnan(track.yaw.value)
    for place, axis in enumerate((track.length, track.width, track.height)):
        if is_first:
            start_axis(axis, measurement[place - 4], noise[place - 4, place - 4], 0.0)
        else:
            update_axis(axis, measurement[place - 4], noise[place - 4, place - 4])
    if is_first:
        start_axis(track.yaw, yaw, noise[-1, -1], YAW_RATE_VARIANCE)
    else:  # a box turned by half a circle is the same box
        turn = wrapped_in_kernel(yaw - track.yaw.value, math.pi)
        update_axis(track.yaw, track.yaw.value + turn, noise[-1, -1])
    # Which end is the front goes by the majority.
    track.facing = min(track.facing + math.copysign(1.0, math.cos(yaw - track.yaw.value)), MOST_FACING)
    if track.facing < 0.0:
        track.yaw.value, track.facing = track.yaw.value + math.pi, -track.facing


@kernel
def shapes_of(records: Records) -> Floats:
    """Rows of length, width, height and yaw; NaN for a track that no sensor has seen as a box."""
    shapes = np.empty((len(records), 4), np.float64)
    for row in range(len(records)):
        track = records[row]
        for place, axis in enumerate((track.length, track.width, track.height, track.yaw)):
            shapes[row, place] = axis.value
    return shapes
