"""What the step asks of boxes, besides their reading and their gate. See `shapes.Shape`."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.compiling.kernel import called_kernel, in_place_kernel, kernel
from mot_assoc.lifecycle.existence import DROPPED_BELOW
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.motion.span import position_variance, size_variance
from mot_assoc.tracking.boxes.filtering import measurement_noise, predict_box, start_box, update_box
from mot_assoc.tracking.boxes.gating import FARTHEST, compare_boxes, precisions_of
from mot_assoc.tracking.boxes.geometry import centre, detection_box, square, track_area, track_box
from mot_assoc.tracking.boxes.image import outside_share, widen_image
from mot_assoc.tracking.boxes.noise import learn_noise
from mot_assoc.tracking.boxes.occlusion import measure_occlusion
from mot_assoc.tracking.boxes.shared_motion import apply_affine, follow_shared_motion
from mot_assoc.tracking.costs import DETECTION, MOTION, N_TERMS, OVERLAP, SCORE
from mot_assoc.tracking.existence import USUAL_DETECTION, birth_rate_log
from mot_assoc.tracking.model import MOST_COUNT, RECENT_RATE
from mot_assoc.tracking.records import GatedPairs

DEGREES_OF_FREEDOM = 5.0  # of Student's t
USUAL_SPREAD, USUAL_FRAME_RATE = 0.1, 30.0  # where the terms of the cost are 0
LEARNING_TRACKS = 8  # in each frame, once the scene's noise has settled


@kernel
def predict_boxes(
    scene: Record, tracks: Records, states: Floats, detections: Records, camera_motion: Floats
) -> Floats:
    for index in range(len(tracks)):
        predict_box(scene, tracks[index], scene.clock.dt)
        if len(detections) > 0:  # with nothing new, the camera is taken to go on as it did
            tracks[index].x.carried = tracks[index].y.carried = 0.0
    if len(camera_motion) > 0:
        apply_affine(scene.camera, tracks, camera_motion, scene.clock.dt)
    if len(detections) > 0:
        follow_shared_motion(scene, tracks, detections)
    return states


@kernel
def box_terms(scene: Record, tracks: Records, detections: Records, pairs: GatedPairs) -> Floats:
    model, terms = scene.model, np.empty((len(pairs.cols), N_TERMS), np.float64)
    # Where objects appear often, or frames are few, a stray detection is less likely someone lost.
    if_lost = model.pair_lost + model.pair_births * birth_rate_log(scene.rates)
    if_lost += math.log(max(scene.clock.dt * scene.rules.time_scale * USUAL_FRAME_RATE, 1.0))
    for index in range(len(tracks)):
        track = tracks[index]
        if pairs.starts[index] == pairs.starts[index + 1]:
            continue
        spread = model.pair_spread * _log_spread(scene, track)
        seen = _cost_of_being_seen(model, track) + (if_lost + model.pair_hidden * track.hidden) * (
            track.life.misses > 0
        )
        for pair in range(pairs.starts[index], pairs.starts[index + 1]):
            detection, distance = detections[pairs.cols[pair]], pairs.distances[pair]
            # -log p(z) = c + (n + 4) / 2 log(1 + d^2 / n): Student's t, for the Mahalanobis distance d
            terms[pair, MOTION] = spread + model.pair_distance * math.log(1.0 + distance / DEGREES_OF_FREEDOM)
            terms[pair, OVERLAP], terms[pair, DETECTION] = -model.pair_overlap * pairs.overlaps[pair], seen
            terms[pair, SCORE] = detection.clutter - model.pair_quality * detection.quality
    return terms


@in_place_kernel
def _log_spread(scene: Record, track: Record) -> float:
    """log(sqrt(det S) / pd): how widely the track expects its detection, and how little it counts on one."""
    determinant, unit = 1.0, square(USUAL_SPREAD) * track_area(track)
    for span, noise in ((track.x, scene.noise.x), (track.y, scene.noise.y)):
        low, high = measurement_noise(noise, span, 1.0)
        # A cut edge will not be measured, so its variance, which is that of the size, does not count.
        of_size = low + high if span.low.is_cut | span.high.is_cut else size_variance(span, low, high)
        determinant *= position_variance(span, low, high) * of_size / square(unit)
    return 0.5 * math.log(determinant / square(track.chance + 2.0 * DROPPED_BELOW))


@in_place_kernel
def _cost_of_being_seen(model: Record, track: Record) -> float:
    life = track.life
    if track.is_waiting:  # it stands in for a lost track
        return float(-model.pair_any - model.pair_confirmed)
    weight = model.pair_existence if life.id != NO_ID else model.pair_tentative
    cost = -model.pair_any - model.pair_confirmed * (life.id != NO_ID)
    if life.existence < USUAL_DETECTION:
        cost -= weight * math.log(max(life.existence, DROPPED_BELOW) / USUAL_DETECTION)
    return float(cost + math.log(1.0 + life.misses) if life.misses > 0 else cost)


@called_kernel
def update_boxes(
    scene: Record, tracks: Records, _states: Floats, detections: Records, _: Floats, pairs: GatedPairs
) -> None:
    for index in range(len(tracks)):
        tracks[index].is_sharing = False
    measure_occlusion(scene, tracks, detections, pairs)
    # The scene's noise is learned from every track at first. Later a few in each frame, in turn, are enough.
    stride = 1 + len(tracks) // LEARNING_TRACKS if scene.noise.weight > RECENT_RATE * MOST_COUNT else 1
    learner = scene.scores.n_frames % stride
    for index in range(len(tracks)):
        track, learns = tracks[index], index == learner
        learner += stride * learns
        if track.detection < 0:
            track.outside = outside_share(scene.image, scene.last_id, track_box(track))
        elif not track.is_sharing:
            _update_track(scene, track, detections[track.detection], learns)
    learn_noise(scene.noise)


@in_place_kernel
def _update_track(scene: Record, track: Record, detection: Record, learns: bool) -> None:
    distance, detection.fit, cuts = compare_boxes(
        scene, track, precisions_of(scene, track), detection, detection_box(detection)
    )
    if not distance <= FARTHEST:  # only a caller's `pair_costs` can make such a pair
        start_box(scene, track, detection)
        return
    update_box(scene, track, detection, cuts, learns)
    widen_image(scene.image, detection)
    if not track.has_moved:
        x, y = _place_in_scene(scene, track)
        track.has_moved = square(x - track.first_x) + square(y - track.first_y) > 0.5 * track_area(track)


@kernel
def start_boxes(scene: Record, tracks: Records, states: Floats, detections: Records, _: Floats) -> Floats:
    for index in range(len(tracks)):
        track = tracks[index]
        if track.previous < 0:
            start_box(scene, track, detections[track.detection])
            track.first_x, track.first_y = _place_in_scene(scene, track)
            if detections[track.detection].evidence > 0.0:
                widen_image(scene.image, detections[track.detection])
    return states


@in_place_kernel
def _place_in_scene(scene: Record, track: Record) -> tuple[float, float]:
    """The track's centre, less the camera's shifts so far."""
    return centre(track.x) - scene.camera.pan_x, centre(track.y) - scene.camera.pan_y
