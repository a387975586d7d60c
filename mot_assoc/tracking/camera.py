"""Camera motion: as the caller gives it, and as the detections show it."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.existence import REPORTED_ABOVE
from mot_assoc.tracking.boxes import square, track_area
from mot_assoc.tracking.filtering import measurement_noise
from mot_assoc.tracking.records import Candidates

# For each setting: how many tracks must agree on a shift, and its least standard deviation in box sizes.
CAMERAS = {"auto": (3.0, 0.01), "fixed": (np.inf, 0.0), "moving": (1.0, 0.05)}
# Those two, all shifts so far, and the recent squared shifts.
CAMERA = np.dtype(record_fields("f8", "quorum least_shake pan_x pan_y variance_x variance_y"))

# A steady track's innovation to its likeliest detection, and the variances of that.
_VOTE = np.dtype(record_fields("f8", "x y noise_x noise_y"))
ROUNDS, MOST_VOTES = 2, 64
SHAKE_RATE = 0.3  # the weight of the latest shift in the camera's variance
SHAKE_MARGIN = 4.0  # the squared shift expected, as a multiple of the recent ones
OUTLIER_WEIGHT = 0.2  # how fast a track loses its say with its squared misfit
PAN_SECONDS = 0.25  # in which a steady shift becomes the tracks' own velocity
SHARED_VARIANCE = 0.3  # how much of the shift's variance each track takes on
PARALLAX = 0.03  # of a squared shift: near objects move differently from the background


@in_place_kernel
def apply_affine(camera: Record, tracks: Records, affine: Floats, dt: float) -> None:
    """Move the tracks by a 2 x 3 transform from the previous frame to this one."""
    xx, xy, yx, yy = affine[0, 0], affine[0, 1], affine[1, 0], affine[1, 1]
    zoom_x, zoom_y = math.sqrt(xx * xx + yx * yx), math.sqrt(xy * xy + yy * yy)
    for index in range(len(tracks)):
        x, y = tracks[index].x, tracks[index].y
        shift_x = (xx - 1.0) * x.centre + xy * y.centre + affine[0, 2]
        shift_y = yx * x.centre + (yy - 1.0) * y.centre + affine[1, 2]
        camera.pan_x, camera.pan_y = (
            camera.pan_x + shift_x / len(tracks),
            camera.pan_y + shift_y / len(tracks),
        )
        x.velocity, y.velocity = xx * x.velocity + xy * y.velocity, yx * x.velocity + yy * y.velocity
        for extent, shift, zoom in ((x, shift_x, zoom_x), (y, shift_y, zoom_y)):
            extent.centre, extent.size = extent.centre + shift, extent.size * zoom
            extent.cc += PARALLAX * square(shift)
            extent.carried = shift / dt if dt > 0.0 else 0.0


@kernel
def follow_camera(scene: Record, tracks: Records, detections: Records, candidates: Candidates) -> None:
    """Shift all tracks, lost ones too, by what the innovations of the steady ones have in common."""
    camera = scene.camera
    if len(tracks) < camera.quorum:
        return
    votes = np.empty(2 * MOST_VOTES, _VOTE)
    count, box_area = _collect_votes(scene, tracks, detections, candidates, votes)
    if count < camera.quorum:
        return
    prior_x = SHAKE_MARGIN * camera.variance_x + square(camera.least_shake) * box_area
    prior_y = SHAKE_MARGIN * camera.variance_y + square(camera.least_shake) * box_area
    shift_x, shift_y, variance_x, variance_y = 0.0, 0.0, prior_x, prior_y
    for _ in range(ROUNDS):  # reweighted least squares, pulled towards no motion by the prior
        weight_x, weight_y, sum_x, sum_y = 1.0 / prior_x, 1.0 / prior_y, 0.0, 0.0
        for index in range(count):
            vote = votes[index]
            misfit = square(vote.x - shift_x) / (vote.noise_x + variance_x)
            misfit += square(vote.y - shift_y) / (vote.noise_y + variance_y)
            distrust = 1.0 + OUTLIER_WEIGHT * misfit
            along_x, along_y = 1.0 / (distrust * vote.noise_x), 1.0 / (distrust * vote.noise_y)
            weight_x, sum_x = weight_x + along_x, sum_x + along_x * vote.x
            weight_y, sum_y = weight_y + along_y, sum_y + along_y * vote.y
        variance_x, variance_y = 1.0 / weight_x, 1.0 / weight_y
        shift_x, shift_y = sum_x * variance_x, sum_y * variance_y

    # A shift that persists is a velocity. Left out of the tracks' own, it would hide that they have stopped.
    to_velocity = scene.rules.tempo / (PAN_SECONDS + scene.clock.dt * scene.rules.tempo)
    for index in range(len(tracks)):
        for extent, shift, variance in (
            (tracks[index].x, shift_x, variance_x),
            (tracks[index].y, shift_y, variance_y),
        ):
            extent.centre += shift
            extent.velocity += to_velocity * shift
            extent.cc += SHARED_VARIANCE * variance
    camera.pan_x, camera.pan_y = camera.pan_x + shift_x, camera.pan_y + shift_y
    camera.variance_x += SHAKE_RATE * (shift_x * shift_x - camera.variance_x)
    camera.variance_y += SHAKE_RATE * (shift_y * shift_y - camera.variance_y)


@in_place_kernel
def _collect_votes(
    scene: Record, tracks: Records, detections: Records, candidates: Candidates, votes: Records
) -> tuple[int, float]:
    """Returns their number, and the mean area of their boxes."""
    count, total_area = 0, 0.0
    for index in range(0, len(tracks), max(len(tracks) // MOST_VOTES, 1)):
        track = tracks[index]
        if (track.life.misses > 0) | (track.life.existence < REPORTED_ABOVE):
            continue
        x, y, best, least = track.x, track.y, -1, np.inf
        for pair in range(candidates.starts[index], candidates.starts[index + 1]):
            detection = detections[candidates.detections[pair]]
            distance = square(detection.x - x.centre) + square(detection.y - y.centre)
            distance += square(detection.width - x.size) + square(detection.height - y.size)
            best = candidates.detections[pair] if distance * detection.noise < least else best
            least = min(least, distance * detection.noise)
        if best >= 0:
            vote, detection = votes[count], detections[best]
            vote.x, vote.y = detection.x - x.centre, detection.y - y.centre
            vote.noise_x = x.cc + measurement_noise(scene.noise.x, x, detection.noise)[0]
            vote.noise_y = y.cc + measurement_noise(scene.noise.y, y, detection.noise)[0]
            count, total_area = count + 1, total_area + track_area(track)
    return count, total_area / max(count, 1)
