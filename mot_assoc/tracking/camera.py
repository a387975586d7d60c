"""Camera motion: as the caller gives it, and as the detections show it."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.fetching import listed_at, row_at
from mot_assoc.tracking.filtering import measurement_noise, square
from mot_assoc.tracking.records import Candidates

# A steady track's residual to its likeliest detection, and the variances of that residual.
WITNESS = np.dtype([(name, "f8") for name in ("x", "y", "noise_x", "noise_y")])
ROUNDS = 2
LEAST_SHAKE = 0.01  # box sizes a frame
SHAKE_RATE = 0.3  # the weight of the latest shift in the camera's variance
SHARED_DOUBT = 0.3  # how much of the shift's variance each track takes on
AFFINE_DOUBT = 0.03  # of its squared shift: near objects move differently from the background


@in_place_kernel
def apply_affine(camera: Record, tracks: Records, affine: Floats) -> None:
    """Move the tracks by a 2 x 3 transform from the previous frame to this one."""
    xx, xy, yx, yy = affine[0, 0], affine[0, 1], affine[1, 0], affine[1, 1]
    zoom_x, zoom_y = math.sqrt(xx * xx + yx * yx), math.sqrt(xy * xy + yy * yy)
    for index in range(len(tracks)):
        track = tracks[index]
        x, y = track.x, track.y
        new_x, new_y = xx * x.value + xy * y.value + affine[0, 2], yx * x.value + yy * y.value + affine[1, 2]
        camera.pan_x += (new_x - x.value) / len(tracks)
        camera.pan_y += (new_y - y.value) / len(tracks)
        x.variance += AFFINE_DOUBT * square(new_x - x.value)
        y.variance += AFFINE_DOUBT * square(new_y - y.value)
        x.value, y.value = new_x, new_y
        x.velocity, y.velocity = xx * x.velocity + xy * y.velocity, yx * x.velocity + yy * y.velocity
        track.width.value *= zoom_x
        track.height.value *= zoom_y


@kernel
def follow_camera(scene: Record, tracks: Records, detections: Records, candidates: Candidates) -> None:
    """Shift all tracks, lost ones too, by what the residuals of the steady ones have in common."""
    model, camera = scene.model, scene.camera
    witnesses = np.empty(len(tracks), WITNESS)
    count, scale = _find_witnesses(scene, tracks, detections, candidates, witnesses)
    if count == 0 or model.camera_gain < 1e-9:
        return
    prior_x = model.camera_gain * camera.variance_x + square(LEAST_SHAKE) * scale
    prior_y = model.camera_gain * camera.variance_y + square(LEAST_SHAKE) * scale
    shift_x, shift_y, doubt_x, doubt_y = 0.0, 0.0, prior_x, prior_y
    for _ in range(ROUNDS):  # reweighted least squares, pulled towards no motion by the prior
        weight_x, weight_y, sum_x, sum_y = 1.0 / prior_x, 1.0 / prior_y, 0.0, 0.0
        for index in range(count):
            witness = witnesses[index]
            misfit = square(witness.x - shift_x) / (witness.noise_x + doubt_x)
            misfit += square(witness.y - shift_y) / (witness.noise_y + doubt_y)
            distrust = 1.0 + model.camera_outlier * misfit
            along_x, along_y = 1.0 / (distrust * witness.noise_x), 1.0 / (distrust * witness.noise_y)
            weight_x, sum_x = weight_x + along_x, sum_x + along_x * witness.x
            weight_y, sum_y = weight_y + along_y, sum_y + along_y * witness.y
        doubt_x, doubt_y = 1.0 / weight_x, 1.0 / weight_y
        shift_x, shift_y = sum_x * doubt_x, sum_y * doubt_y

    for index in range(len(tracks)):
        x, y = tracks[index].x, tracks[index].y
        x.value, x.variance = x.value + shift_x, x.variance + SHARED_DOUBT * doubt_x
        y.value, y.variance = y.value + shift_y, y.variance + SHARED_DOUBT * doubt_y
    camera.pan_x, camera.pan_y = camera.pan_x + shift_x, camera.pan_y + shift_y
    camera.variance_x += SHAKE_RATE * (shift_x * shift_x - camera.variance_x)
    camera.variance_y += SHAKE_RATE * (shift_y * shift_y - camera.variance_y)


@in_place_kernel
def _find_witnesses(
    scene: Record, tracks: Records, detections: Records, candidates: Candidates, witnesses: Records
) -> tuple[int, float]:
    """Returns their number, and their mean squared size."""
    count, total_scale = 0, 0.0
    for index in range(len(tracks)):
        track = row_at(tracks, index)
        if (track.life.misses > 0) | ((track.life.id == NO_ID) & (track.rank < 0.5)):
            continue
        best, least = -1, np.inf
        for pair in range(candidates.starts[index], candidates.starts[index + 1]):
            detection = listed_at(detections, candidates.detections, pair)
            distance = square(detection.x - track.x.value) + square(detection.y - track.y.value)
            distance += square(detection.width - track.width.value) + square(
                detection.height - track.height.value
            )
            best = candidates.detections[pair] if distance * detection.noise < least else best
            least = min(least, distance * detection.noise)
        if best >= 0:
            witness, detection = witnesses[count], detections[best]
            noise = measurement_noise(scene, track, detection.noise)
            witness.x, witness.y = detection.x - track.x.value, detection.y - track.y.value
            witness.noise_x, witness.noise_y = track.x.variance + noise[0], track.y.variance + noise[1]
            count, total_scale = count + 1, total_scale + track.scale_x
    return count, total_scale / max(count, 1)
