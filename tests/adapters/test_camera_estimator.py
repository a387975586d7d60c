import cv2
import numpy as np
import pytest

from mot_assoc import InputError
from mot_assoc.adapters import CameraMotionEstimator
from mot_assoc.formats.camera_motion import read_camera_motion
from mot_assoc.formats.source import Source

IDENTITY = np.eye(2, 3)


def texture(width=640, height=360, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (45, 80), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def warped(image, motion):
    return cv2.warpAffine(image, np.array(motion, float), image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def between(first, second, boxes=()):
    estimator = CameraMotionEstimator()
    assert np.array_equal(estimator.update(first, boxes), IDENTITY)
    return estimator.update(second, boxes)


def disagreement(motion, other, image):
    """The mean distance, in pixels, between where the two transforms take a grid over the image."""
    height, width = image.shape[:2]
    grid = [(x, y, 1) for x in np.linspace(0, width, 5) for y in np.linspace(0, height, 5)]
    return np.linalg.norm(grid @ (motion - other).T, axis=1).mean()


@pytest.mark.parametrize(("width", "height", "channels"), [(320, 240, 1), (1001, 563, 4), (1920, 1080, 3)])
@pytest.mark.parametrize(("degrees", "zoom", "shift"), [(0, 1, (12, -7)), (1.5, 1.02, (-3, 4))])
def test_known_warps(width, height, channels, degrees, zoom, shift):
    image, motion = np.dstack([texture(width, height)] * channels), np.zeros((2, 3))
    motion[:, 2] = shift
    motion += cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    assert disagreement(between(image, warped(image, motion)), motion, image) < 0.3


def test_boxes_hide_a_large_moving_object():
    first = texture()
    second = first.copy()
    second[:, :480] = warped(first, [[1, 0, 6], [0, 1, 0]])[:, :480]
    assert between(first, second)[0, 2] == pytest.approx(6, abs=0.5)
    boxes = [[-50, -50, 490, 1e9], [np.nan] * 4]
    assert disagreement(between(first, second, boxes), IDENTITY, first) < 0.3


def test_no_features_or_a_cut_give_the_identity():
    blank, dot = np.zeros((360, 640), np.uint8), np.zeros((1, 1), np.uint8)
    for pair in [(blank, texture()), (texture(), blank), (texture(), texture(seed=1)), (dot, dot)]:
        assert np.array_equal(between(*pair), IDENTITY)
    assert np.array_equal(between(texture(), texture(), [[0, 0, 640, 360]]), IDENTITY)


def test_a_reused_buffer_and_refused_images_leave_the_previous_one_intact():
    estimator, buffer = CameraMotionEstimator(), texture()
    estimator.update(buffer)
    for bad in (None, buffer / 255, buffer[:100], np.dstack([buffer] * 2), buffer[0]):
        with pytest.raises(InputError, match="image"):
            estimator.update(bad)
    buffer[:] = warped(buffer, [[1, 0, 5], [0, 1, 0]])
    assert estimator.update(buffer)[0, 2] == pytest.approx(5, abs=0.2)
    estimator.reset()
    assert np.array_equal(estimator.update(buffer[:100]), IDENTITY)


@pytest.mark.parametrize("video", ["MOT17-05", "MOT17-11", "MOT17-13"])
def test_real_frames_agree_with_published_motion(real_data, video):
    images = [cv2.imread(str(file)) for file in sorted(real_data.glob(f"frames/{video}-*/img1/*.jpg"))]
    published = read_camera_motion(Source(real_data / f"camera-motion/MOT17/GMC-{video}.txt"))
    estimator = CameraMotionEstimator()
    pairs = [(estimator.update(image), motion) for image, motion in zip(images, published, strict=False)][1:]
    error = np.mean([disagreement(ours, motion, images[0]) for ours, motion in pairs])
    movement = np.mean([disagreement(IDENTITY, motion, images[0]) for _, motion in pairs])
    assert error < min(0.0015 * images[0].shape[1], 0.5 * movement)  # both are estimates
