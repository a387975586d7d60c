"""What a video's pictures say about its detections: their appearance, and the camera's motion."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from mot_assoc.adapters.embedders import Embedder, embedded, open_embedder
from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.video import Image
from mot_assoc.pictures.camera_motion import CameraMotionEstimator
from mot_assoc.pictures.colours import colour_histograms
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES

type Describe = Callable[[Image, Floats], Floats]  # a vector for each box in a picture


def describer(settings: Settings, embedder: Embedder | None) -> Describe | None:
    if settings.appearance != "off" and SHAPES[settings.shape].has_size:
        return colour_histograms if embedder is None else partial(embedded, open_embedder(embedder))
    if embedder is not None:
        raise InputError('an embedder goes neither with points nor with appearance = "off"')
    return None


def read_pictures(
    pictures: Iterable[tuple[int, Image]], frames: Ints, boxes: Floats, describe: Describe | None, camera: str
) -> tuple[Floats | None, Floats]:
    """A vector for each detection, if any; and the motions, of which entry k leads into frame k + 1."""
    estimator, motions, vectors = CameraMotionEstimator(), [], None
    for frame, image in pictures:
        rows = slice(*np.searchsorted(frames, (frame, frame + 1)))
        motions.append(np.eye(2, 3) if camera == "fixed" else estimator.update(image, boxes[rows]))
        if describe and (found := describe(image, boxes[rows])).size:
            vectors = np.zeros((len(boxes), found.shape[1])) if vectors is None else vectors
            if found.shape[1] != vectors.shape[1]:
                raise InputError(f"the embedder's vectors change their length in frame {frame}")
            vectors[rows] = found
    return vectors, np.array(motions)
