"""Where the image ends, so that a track that has left it is not mistaken for a hidden one."""

from mot_assoc.arrays import Record
from mot_assoc.association.overlap import intersection
from mot_assoc.kernel import in_place_kernel
from mot_assoc.tracking.filtering import track_box

FEW_TRACKS = 3
CORE = 1 / 6  # of a box, to each side of its centre. The rest may stick out of the image


@in_place_kernel
def learn_edges(image: Record, detection: Record) -> None:
    """Without an image size, the image is taken to reach as far as tracks have been followed."""
    if not image.is_given:
        x, y, across, along = detection.x, detection.y, CORE * detection.width, CORE * detection.height
        image.left, image.right = min(image.left, x - across), max(image.right, x + across)
        image.top, image.bottom = min(image.top, y - along), max(image.bottom, y + along)


@in_place_kernel
def outside_share(scene: Record, track: Record) -> float:
    """How much of the box is beyond the edges. Edges learned from few tracks count for little."""
    image, box = scene.image, track_box(track)
    trust = 1.0 if image.is_given else max(scene.last_id - FEW_TRACKS, 0) / (scene.last_id + 1.0)
    inside = intersection(box, (image.left, image.top, image.right, image.bottom))
    return float(trust * (1.0 - inside / (track.width.value * track.height.value)))
