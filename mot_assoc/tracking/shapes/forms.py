"""What the step asks of a shape, in its order.

`forms` has a row for each track, which starts with its shape. Below those wait the frame's detections: the
`given` shapes. Keypoints and rectangles ride on the filter of their box, and points have their own.
"""

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.association.oriented import rectangle_iou
from mot_assoc.association.overlap import Box
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.life import REMOVED
from mot_assoc.lifecycle.report import NO_AREA, UNCONFIRMED
from mot_assoc.tracking.boxes import track_area
from mot_assoc.tracking.records import KEYPOINTS, N_NOTES, ORIENTED, POINT
from mot_assoc.tracking.shapes import keypoints, oriented, points
from mot_assoc.tracking.shapes.settling import ANCHOR_X, ANCHOR_Y, FIRST_GAIN, GAIN, OTHER_GAIN


@in_place_kernel
def shape_width(scene: Record, forms: Floats) -> int:
    return int((forms.shape[1] - N_NOTES) // (points.COPIES if scene.rules.shape == POINT else 2))


@in_place_kernel
def predict_forms(
    scene: Record, previous: Records, tracks: Records, forms: Floats, affine: Floats, time: float
) -> None:
    """Close the rows of removed tracks, and move the rest with the camera, if given, and to that time."""
    count, width = 0, shape_width(scene, forms)
    for index in range(len(previous)):
        if previous[index].life.event == REMOVED:
            continue
        form = forms[count]
        for column in range(len(form) if count < index else 0):
            form[column] = forms[index, column]
        if scene.rules.shape == POINT:
            if len(affine) > 0:
                points.transform(form, width, affine)
            points.predict(scene, tracks[count], form, width, time)
        elif len(affine) > 0 and scene.rules.shape == ORIENTED:
            oriented.transform(form, affine)
        elif len(affine) > 0:
            for at in range(0, width, 3):
                x, y = form[at] - form[ANCHOR_X], form[at + 1] - form[ANCHOR_Y]
                form[at] = form[ANCHOR_X] + affine[0, 0] * x + affine[0, 1] * y
                form[at + 1] = form[ANCHOR_Y] + affine[1, 0] * x + affine[1, 1] * y
        count += 1


@in_place_kernel
def follow_boxes(scene: Record, tracks: Records, forms: Floats, has_updated: bool) -> None:
    """Shift each form as far as its box has. Keypoints that were just measured stay where they are."""
    for index in range(len(tracks) if scene.rules.shape != POINT else 0):
        form, x, y = forms[index], tracks[index].x.centre, tracks[index].y.centre
        if scene.rules.shape == ORIENTED:
            form[0], form[1] = x, y
        elif not has_updated:
            for at in range(0, shape_width(scene, forms), 3):
                form[at], form[at + 1] = form[at] + x - form[ANCHOR_X], form[at + 1] + y - form[ANCHOR_Y]
        form[ANCHOR_X], form[ANCHOR_Y] = x, y


@in_place_kernel
def compare(
    scene: Record, track: Record, detection: Record, form: Floats, row: Floats, scratch: Floats
) -> tuple[Box, float]:
    """The centre and size that this track's filter would take in, and how alike the two are, from 0 to 1."""
    if scene.rules.shape == KEYPOINTS:
        return keypoints.compare(form, row, track_area(track))
    return (detection.x, detection.y, detection.width, detection.height), rectangle_iou(form, row, scratch)


@in_place_kernel
def update_forms(
    scene: Record, tracks: Records, detections: Records, forms: Floats, given: Floats, scratch: Floats
) -> None:
    """Correct the forms, and give each detection the box and the fit that it has for its track."""
    if scene.rules.shape == POINT:
        points.update_all(scene, tracks, forms, given)
        return
    for row in range(len(detections)):
        detection = detections[row]
        if detection.track >= 0:
            form = forms[detection.track]
            box, detection.fit = compare(scene, tracks[detection.track], detection, form, given[row], scratch)
            detection.x, detection.y, detection.width, detection.height = box
            if scene.rules.shape == ORIENTED:
                oriented.update(form, given[row])
            else:
                keypoints.update(form, given[row])
        elif detection.reason == UNCONFIRMED and keypoints.is_lone(detection.x, detection.y, detection.width):
            detection.reason = NO_AREA


@in_place_kernel
def start_forms(scene: Record, tracks: Records, n_old: int, forms: Floats, given: Floats) -> None:
    """For the tracks after the first `n_old`. None overwrites a detection that is still needed."""
    width = given.shape[1]
    for index in range(n_old, len(tracks)):
        form = forms[index]
        for column in range(len(form)):
            form[column] = given[tracks[index].detection, column] if column < width else 0.0
        if scene.rules.shape == POINT:
            points.start(form, width)
        else:
            form[GAIN] = form[OTHER_GAIN] = FIRST_GAIN
