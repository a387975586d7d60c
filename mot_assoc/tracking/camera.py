"""Camera motion: as the caller gives it, and as the detections show it."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.filtering import measurement_noise
from mot_assoc.tracking.records import Candidates

# A steady track, its residual to the likeliest detection, and the variances of that residual.
WITNESS = np.dtype(
    [(name, "f8") for name in ("x", "y", "shift_x", "shift_y", "noise_x", "noise_y", "weight")]
)
ROUNDS = 3


@in_place_kernel
def apply_affine(tracks: Records, affine: Floats) -> None:
    """Move the tracks by a 2 x 3 transform from the previous frame to this one."""
    xx, xy, yx, yy = affine[0, 0], affine[0, 1], affine[1, 0], affine[1, 1]
    zoom_x, zoom_y = math.sqrt(xx * xx + yx * yx), math.sqrt(xy * xy + yy * yy)
    for index in range(len(tracks)):
        x, y = tracks[index].x, tracks[index].y
        x.value, y.value = (
            xx * x.value + xy * y.value + affine[0, 2],
            yx * x.value + yy * y.value + affine[1, 2],
        )
        x.velocity, y.velocity = xx * x.velocity + xy * y.velocity, yx * x.velocity + yy * y.velocity
        tracks[index].width.value *= zoom_x
        tracks[index].height.value *= zoom_y


@in_place_kernel
def continue_pan(camera: Record, tracks: Records, dt: float) -> None:
    for index in range(len(tracks)):
        tracks[index].x.value += dt * camera.velocity_x
        tracks[index].y.value += dt * camera.velocity_y


@kernel
def follow_camera(
    scene: Record, tracks: Records, detections: Records, candidates: Candidates, dt: float
) -> None:
    """Shift and zoom all tracks by what their residuals have in common."""
    model, camera = scene.model, scene.camera
    persistence = math.exp(-dt * model.camera_damping)
    camera.velocity_x *= persistence
    camera.velocity_y *= persistence
    witnesses = np.empty(len(tracks), WITNESS)
    count, scale = _find_witnesses(scene, tracks, detections, candidates, witnesses)
    if count == 0 or dt < 0.1 * scene.rules.frame_period:
        return
    floor = model.camera_floor**2 * scale
    prior_x = model.camera_gain * camera.variance_x + floor
    prior_y = model.camera_gain * camera.variance_y + floor
    shift_x, shift_y, doubt_x, doubt_y = 0.0, 0.0, prior_x, prior_y
    for _ in range(ROUNDS):  # reweighted least squares, pulled towards no motion by the prior
        weight_x, weight_y, sum_x, sum_y = 1.0 / prior_x, 1.0 / prior_y, 0.0, 0.0
        for index in range(count):
            witness = witnesses[index]
            misfit = (witness.shift_x - shift_x) ** 2 / (witness.noise_x + doubt_x)
            misfit += (witness.shift_y - shift_y) ** 2 / (witness.noise_y + doubt_y)
            witness.weight = 1.0 / (1.0 + model.camera_outlier * misfit)
            along_x, along_y = witness.weight / witness.noise_x, witness.weight / witness.noise_y
            weight_x, sum_x = weight_x + along_x, sum_x + along_x * witness.shift_x
            weight_y, sum_y = weight_y + along_y, sum_y + along_y * witness.shift_y
        doubt_x, doubt_y = 1.0 / weight_x, 1.0 / weight_y
        shift_x, shift_y = sum_x * doubt_x, sum_y * doubt_y

    for index in range(len(tracks)):
        track = tracks[index]
        track.x.value += shift_x
        track.y.value += shift_y
        track.x.variance += model.camera_doubt * doubt_x
        track.y.variance += model.camera_doubt * doubt_y
    camera.velocity_x += model.camera_follow * shift_x / dt
    camera.velocity_y += model.camera_follow * shift_y / dt
    camera.variance_x += (1.0 - model.camera_memory) * (shift_x * shift_x - camera.variance_x)
    camera.variance_y += (1.0 - model.camera_memory) * (shift_y * shift_y - camera.variance_y)


@in_place_kernel
def _find_witnesses(
    scene: Record, tracks: Records, detections: Records, candidates: Candidates, witnesses: Records
) -> tuple[int, float]:
    """Returns their number, and their mean squared size."""
    count, total_scale = 0, 0.0
    for index in range(len(tracks)):
        track = tracks[index]
        if track.life.id == NO_ID or track.life.misses > 0:
            continue
        best, least = -1, np.inf
        for pair in range(candidates.starts[index], candidates.starts[index + 1]):
            detection = detections[candidates.detections[pair]]
            distance = (detection.x - track.x.value) ** 2 + (detection.y - track.y.value) ** 2
            distance += (detection.width - track.width.value) ** 2 + (
                detection.height - track.height.value
            ) ** 2
            best = candidates.detections[pair] if distance * detection.noise < least else best
            least = min(least, distance * detection.noise)
        if best >= 0:
            witness, detection = witnesses[count], detections[best]
            noise = measurement_noise(scene, track, detection.noise)
            witness.shift_x, witness.shift_y = detection.x - track.x.value, detection.y - track.y.value
            witness.noise_x, witness.noise_y = track.x.variance + noise[0], track.y.variance + noise[1]
            count, total_scale = count + 1, total_scale + track.scale_x
    return count, total_scale / max(count, 1)
