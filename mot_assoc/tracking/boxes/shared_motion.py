"""What all tracks share: the camera's shift and zoom, and time that a stream has lost without saying so.

Tracks that were just seen vote, each with its innovation to the nearest detection. Lost tracks move too.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.existence import REPORTED_ABOVE
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.motion.span import position_variance, shift_span, size_variance
from mot_assoc.tracking.boxes.cuts import HIGH, LOW, NEITHER
from mot_assoc.tracking.boxes.filtering import measurement_noise, predict_box
from mot_assoc.tracking.boxes.geometry import centre, length, square, track_area
from mot_assoc.tracking.model import RECENT_RATE

# For each setting: how many tracks must agree on the camera's motion, and a factor on its least shake.
CAMERAS = {"auto": (3.0, 1.0), "fixed": (np.inf, 0.0), "moving": (1.0, 5.0)}
# Those two; all shifts so far; and the recent squares of the shift and the zoom.
CAMERA = np.dtype(record_fields("f8", "quorum shakiness pan_x pan_y recent_x recent_y recent_zoom"))

MOST_VOTES = 24
FARTHEST_VOTE = 10.0  # the sum of the edges' squared distances, in box sizes
ROUNDS = 2  # of reweighted least squares
OUTLIER = 5.0  # the squared misfit at which a vote counts half
WRONG_VOTE = 25.0  # the squared misfit from which a vote is taken to be of another object
LONGEST_LOSS = 1.0  # seconds
LOSS_SPACING = 3  # frames. Tracks that are ahead of the clock again within these have become faster
RECENT_MARGIN = 4.0  # the squared shift that is expected, over the recent ones
PAN_SECONDS = 0.25  # in which a steady shift becomes the tracks' own velocity
SHARED_VARIANCE = 0.3  # how much of the shift's variance each track takes on
PARALLAX = 0.2  # of a squared shift: near objects move differently from the background

_AXIS_VOTE = np.dtype(
    record_fields("f8", "place size velocity velocity_variance moved variance grown growth_weight")
)
_VOTE = np.dtype([*record_fields(_AXIS_VOTE, "x y"), ("distance", "f8"), ("detection", "i8")])


@in_place_kernel
def apply_affine(camera: Record, tracks: Records, affine: Floats, dt: float) -> None:
    """Move the tracks by the caller's 2 x 3 transform from the previous frame to this one."""
    xx, xy, yx, yy = affine[0, 0], affine[0, 1], affine[1, 0], affine[1, 1]
    zoom_x, zoom_y = math.sqrt(xx * xx + yx * yx) - 1.0, math.sqrt(xy * xy + yy * yy) - 1.0
    for index in range(len(tracks)):
        x, y = tracks[index].x, tracks[index].y
        shift_x = (xx - 1.0) * centre(x) + xy * centre(y) + affine[0, 2]
        shift_y = yx * centre(x) + (yy - 1.0) * centre(y) + affine[1, 2]
        camera.pan_x += shift_x / len(tracks)
        camera.pan_y += shift_y / len(tracks)
        x.velocity, y.velocity = xx * x.velocity + xy * y.velocity, yx * x.velocity + yy * y.velocity
        for span, shift, zoom in ((x, shift_x, zoom_x), (y, shift_y, zoom_y)):
            _move(span, shift, PARALLAX * square(shift), zoom)
            span.carried = shift / dt if dt > 0.0 else 0.0


@kernel
def follow_shared_motion(scene: Record, tracks: Records, detections: Records) -> None:
    """Move all tracks by what the innovations of the steady ones have in common."""
    votes = np.empty(MOST_VOTES, _VOTE)
    votes = votes[: _collect_votes(scene, tracks, detections, votes)]
    clock, seconds = scene.clock, 0.0
    if clock.n_frames > clock.last_loss + LOSS_SPACING:
        seconds = _lost_time(votes, scene.model.lost_time, LONGEST_LOSS / scene.rules.time_scale)
    if seconds > 0.0:
        clock.last_loss = clock.n_frames
        for index in range(len(tracks)):
            predict_box(scene, tracks[index], seconds)
        votes = votes[: _collect_votes(scene, tracks, detections, votes)]
    if len(votes) >= scene.camera.quorum:
        _follow_camera(scene, tracks, votes)


@in_place_kernel
def _collect_votes(scene: Record, tracks: Records, detections: Records, votes: Records) -> int:
    """Fill in votes from an even sample of the tracks, and return their number."""
    count = 0
    for index in range(0, len(tracks), 1 + len(tracks) // (2 * MOST_VOTES)):
        track = tracks[index]
        is_steady = (
            (track.life.misses == 0) & (track.life.existence > REPORTED_ABOVE) & (track.is_sharing == 0)
        )
        row, distance = (
            _nearest_detection(track, detections) if is_steady & (count < len(votes)) else (-1, 0.0)
        )
        place = 0  # of two tracks with the same detection, only the nearer votes
        while place < count and votes[place].detection != row:
            place += 1
        if row < 0 or (place < count and votes[place].distance < distance):
            continue
        vote, detection, count = votes[place], detections[row], max(count, place + 1)
        vote.detection, vote.distance = row, distance
        for cast, span, seen, noise in (
            (vote.x, track.x, detection.x, scene.noise.x),
            (vote.y, track.y, detection.y, scene.noise.y),
        ):
            errors = measurement_noise(noise, span, detection.noise)
            low, high = seen.low - span.low.place, seen.high - span.high.place
            cut = LOW if seen.at_low > seen.at_high else HIGH if seen.at_high > seen.at_low else NEITHER
            cast.place, cast.size = centre(span), length(span)
            cast.velocity, cast.velocity_variance = span.velocity, span.velocity_variance
            cast.moved = high if cut == LOW else low if cut == HIGH else 0.5 * (low + high)
            cast.variance = position_variance(span, errors[0], errors[1])
            of_size = size_variance(span, errors[0], errors[1])
            cast.grown, cast.growth_weight = (
                high - low,
                (cut == NEITHER) / (of_size + square(high - low) / OUTLIER),
            )
            if cut == NEITHER:  # where the edges disagree, either may be the one that is right
                cast.variance += max(square(high - low) / OUTLIER - of_size, 0.0)
    return count


@in_place_kernel
def _nearest_detection(track: Record, detections: Records) -> tuple[int, float]:
    """Its row, or -1 if none is near; and the squared distances of its edges, more for a weak one."""
    x, y, best, least = track.x, track.y, -1, FARTHEST_VOTE * track_area(track)
    for row in range(len(detections)):
        detection = detections[row]
        distance = square(detection.x.low - x.low.place) + square(detection.x.high - x.high.place)
        distance += square(detection.y.low - y.low.place) + square(detection.y.high - y.high.place)
        if (detection.reason == UNCONFIRMED) & (distance * detection.noise < least):
            best, least = row, distance * detection.noise
    return best, least


@in_place_kernel
def _lost_time(votes: Records, cost: float, longest: float) -> float:
    """The seconds by which the tracks are ahead of the clock, or 0 unless that explains more than it costs.

    Each track that is off its prediction proposes the time that would take it there.
    """
    best, least = 0.0, _misfit_after(votes, 0.0) - cost
    for index in range(len(votes) if least > 0.0 else 0):
        x, y = votes[index].x, votes[index].y
        along = x.moved * x.velocity / x.variance + y.moved * y.velocity / y.variance
        seconds = along / (square(x.velocity) / x.variance + square(y.velocity) / y.variance)
        if (along * seconds > OUTLIER) & (0.0 < seconds < longest):
            misfit = _misfit_after(votes, seconds)
            if misfit < least:
                best, least = seconds, misfit
    return best


@in_place_kernel
def _misfit_after(votes: Records, seconds: float) -> float:
    """Minus twice the log likelihood of the votes, if the tracks had gone on for that much longer."""
    total = 0.0
    for index in range(len(votes)):
        misfit, widening = 0.0, 1.0
        for vote in (votes[index].x, votes[index].y):
            variance = vote.variance + square(seconds) * vote.velocity_variance
            misfit += square(vote.moved - seconds * vote.velocity) / variance
            misfit += square(vote.grown) * vote.growth_weight
            widening *= variance / vote.variance
        total += min(misfit + (math.log(widening) if seconds > 0.0 else 0.0), WRONG_VOTE)
    return total


@in_place_kernel
def _follow_camera(scene: Record, tracks: Records, votes: Records) -> None:
    """Fit a shift, and a zoom about the votes' middle. The prior is a camera as calm as it has been."""
    camera, middle_x, middle_y, box_area = scene.camera, 0.0, 0.0, 0.0
    for index in range(len(votes)):
        middle_x += votes[index].x.place / len(votes)
        middle_y += votes[index].y.place / len(votes)
        box_area += votes[index].x.size * votes[index].y.size / len(votes)
    least = square(camera.shakiness * scene.model.shake) * box_area
    prior_x, prior_y = RECENT_MARGIN * camera.recent_x + least, RECENT_MARGIN * camera.recent_y + least
    prior_zoom = RECENT_MARGIN * camera.recent_zoom + square(camera.shakiness * scene.model.zoom)
    shift_x, shift_y, zoom, variance_x, variance_y = 0.0, 0.0, 0.0, prior_x, prior_y
    for _ in range(ROUNDS):
        weight_x, weight_y, weight_zoom = 1.0 / prior_x, 1.0 / prior_y, 1.0 / prior_zoom
        sum_x = sum_y = sum_zoom = 0.0
        for index in range(len(votes)):
            x, y = votes[index].x, votes[index].y
            away_x, away_y = x.place - middle_x, y.place - middle_y
            left_x, left_y = x.moved - zoom * away_x, y.moved - zoom * away_y
            misfit = square(left_x - shift_x) / (x.variance + variance_x + prior_zoom * square(away_x))
            misfit += square(left_y - shift_y) / (y.variance + variance_y + prior_zoom * square(away_y))
            trust = 1.0 / (1.0 + misfit / OUTLIER)
            along_x, along_y = trust / x.variance, trust / y.variance
            weight_x, sum_x = weight_x + along_x, sum_x + along_x * left_x
            weight_y, sum_y = weight_y + along_y, sum_y + along_y * left_y
            for vote, along, away, shift in ((x, along_x, away_x, shift_x), (y, along_y, away_y, shift_y)):
                weight_zoom += along * square(away) + trust * vote.growth_weight * square(vote.size)
                sum_zoom += (
                    along * away * (vote.moved - shift) + trust * vote.growth_weight * vote.size * vote.grown
                )
        variance_x, variance_y = 1.0 / weight_x, 1.0 / weight_y
        shift_x, shift_y, zoom = sum_x * variance_x, sum_y * variance_y, max(sum_zoom / weight_zoom, -0.5)

    # A shift that persists is a velocity. Left out of the tracks' own, it would hide that they have stopped.
    to_velocity = scene.rules.time_scale / (PAN_SECONDS + scene.clock.dt * scene.rules.time_scale)
    for index in range(len(tracks)):
        for span, shift, variance, middle in (
            (tracks[index].x, shift_x, variance_x, middle_x),
            (tracks[index].y, shift_y, variance_y, middle_y),
        ):
            moved = shift + zoom * (centre(span) - middle)
            _move(span, moved, SHARED_VARIANCE * variance, zoom)
            span.velocity += to_velocity * moved
    camera.pan_x, camera.pan_y = camera.pan_x + shift_x, camera.pan_y + shift_y
    camera.recent_x += RECENT_RATE * (square(shift_x) - camera.recent_x)
    camera.recent_y += RECENT_RATE * (square(shift_y) - camera.recent_y)
    camera.recent_zoom += RECENT_RATE * (square(zoom) - camera.recent_zoom)


@in_place_kernel
def _move(span: Record, shift: float, variance: float, zoom: float) -> None:
    """Shift a span, and let it grow by the share `zoom`."""
    growth = 0.5 * zoom * length(span)
    shift_span(span, shift, variance)
    for edge, outward in ((span.low, -1.0), (span.high, 1.0)):
        edge.place, edge.beyond = edge.place + outward * growth, edge.beyond * (1.0 + zoom)
