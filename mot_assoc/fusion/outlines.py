"""How a camera sees an upright 3D box: as the image box x1, y1, x2, y2 around its eight corners."""

import math

from mot_assoc.arrays import Floats, Record
from mot_assoc.compiling.kernel import in_place_kernel

NEAREST_DEPTH = 0.1  # metres
# How far the outline of an object of unknown size and heading may be off, as shares of its width and height.
UNKNOWN_WIDTH, UNKNOWN_HEIGHT = 0.5, 0.2

Vector = tuple[float, float, float]


@in_place_kernel
def outline(
    camera: Record, position: Floats, shape: Floats, rotation: Floats, box: Floats, jacobian: Floats
) -> None:
    """Write the box, cut at the image's edges or NaN outside it, and its Jacobian by the position."""
    length, width, height, yaw = shape[0], shape[1], shape[2], shape[3]
    if math.isnan(length):
        length = width = _usual_side(camera)
        height, yaw = camera.object_size[2], 0.0
    cosine, sine = math.cos(yaw), math.sin(yaw)
    box[0] = box[1] = math.inf
    box[2] = box[3] = -math.inf
    for corner in range(8):
        along, across = ((corner & 1) - 0.5) * length, ((corner >> 1 & 1) - 0.5) * width
        offset = (
            cosine * along - sine * across,
            sine * along + cosine * across,
            ((corner >> 2) - 0.5) * height,
        )
        _widen(camera, _homogeneous(camera, _offset_point(position, offset, rotation)), box, jacobian)
    for edge in range(4):
        if not 0.0 < box[edge] < camera.image_size[edge & 1]:
            box[edge] = min(max(box[edge], 0.0), camera.image_size[edge & 1])
            jacobian[edge, 0] = jacobian[edge, 1] = jacobian[edge, 2] = 0.0
    depth = _homogeneous(camera, (position[0], position[1], position[2]))[2]
    if box[2] <= box[0] or box[3] <= box[1] or depth < NEAREST_DEPTH:
        box[0] = box[1] = box[2] = box[3] = math.nan


@in_place_kernel
def unknown_size_noise(box: Floats, noise: Floats) -> None:
    """Write the covariance of the edges, where the object may be larger or smaller than the usual one."""
    for axis, share in enumerate((UNKNOWN_WIDTH, UNKNOWN_HEIGHT)):
        variance = (0.5 * share * (box[axis + 2] - box[axis])) ** 2
        noise[axis, axis] = noise[axis + 2, axis + 2] = variance
        noise[axis, axis + 2] = noise[axis + 2, axis] = -variance


@in_place_kernel
def locate_box(camera: Record, box: Floats, place: Floats) -> None:
    """Write the point on the ray through the box's centre where an object of the usual height fills it."""
    inverse, u, v = camera.inverse, 0.5 * (box[0] + box[2]), 0.5 * (box[1] + box[3])
    per_pixel = math.sqrt(inverse[0, 1] ** 2 + inverse[1, 1] ** 2 + inverse[2, 1] ** 2)
    depth = camera.object_size[2] / ((box[3] - box[1]) * per_pixel) + 0.5 * _usual_side(camera)
    for axis in range(3):
        place[axis] = 0.0
        for col, value in enumerate((u * depth, v * depth, depth)):
            place[axis] += inverse[axis, col] * (value - camera.projection[col, 3])


@in_place_kernel
def is_in_image(camera: Record, position: Floats) -> bool:
    u, v, depth = _homogeneous(camera, (position[0], position[1], position[2]))
    return bool(0.0 < u < depth * camera.image_size[0] and 0.0 < v < depth * camera.image_size[1])


@in_place_kernel
def _usual_side(camera: Record) -> float:
    """Of a square footprint, since the heading is unknown."""
    return math.sqrt(camera.object_size[0] * camera.object_size[1])


@in_place_kernel
def _offset_point(position: Floats, offset: Vector, rotation: Floats) -> Vector:
    """The offset is in the world's axes, and the position and the result are in the sensor's."""
    x, y, z = offset
    return (
        position[0] + x * rotation[0, 0] + y * rotation[1, 0] + z * rotation[2, 0],
        position[1] + x * rotation[0, 1] + y * rotation[1, 1] + z * rotation[2, 1],
        position[2] + x * rotation[0, 2] + y * rotation[1, 2] + z * rotation[2, 2],
    )


@in_place_kernel
def _homogeneous(camera: Record, point: Vector) -> Vector:
    """The pixel times the depth, and the depth."""
    matrix, (x, y, z) = camera.projection, point
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@in_place_kernel
def _widen(camera: Record, corner: Vector, box: Floats, jacobian: Floats) -> None:
    """Let the box hold this corner. An edge moves as the corner that it touches does."""
    depth = max(corner[2], NEAREST_DEPTH)
    for edge in range(4):
        pixel = corner[edge & 1] / depth
        if pixel < box[edge] if edge < 2 else pixel > box[edge]:
            box[edge] = pixel
            for axis in range(3):
                jacobian[edge, axis] = (
                    camera.projection[edge & 1, axis] - pixel * camera.projection[2, axis]
                ) / depth
