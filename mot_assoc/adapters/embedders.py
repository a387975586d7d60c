"""Re-identification networks, as functions from crops to appearance vectors. None runs remote code."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc.adapters.detectors import PACKAGES, load_weights, loading
from mot_assoc.arrays import Floats, as_floats
from mot_assoc.errors import InputError, require
from mot_assoc.files import PathLike
from mot_assoc.formats.source import existing
from mot_assoc.formats.video import Image
from mot_assoc.pictures.pixels import Pixels, as_8_bit

type Embed = Callable[[list[Image]], Any]
type Embedder = PathLike | Embed

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PERSON_SIZE = (256, 128)  # height and width, for a network that takes any


def open_embedder(embedder: Embedder) -> Embed:
    """An ONNX file, a model's name on the Hugging Face Hub or its folder, or a function."""
    if callable(embedder):
        return embedder
    if not isinstance(embedder, str | os.PathLike):
        raise InputError(
            f"the embedder must be a model's name, file or folder, or a function; got {embedder!r}"
        )
    return (
        _of_onnx(Path(embedder)) if Path(embedder).suffix.lower() == ".onnx" else _of_transformers(embedder)
    )


def embedded(embed: Embed, pixels: Pixels, boxes: Floats) -> Floats:
    """A row for each box. One that is outside the picture gets zeros; if all are, there are no columns."""
    height, width = pixels.shape[:2]
    corners = np.rint(boxes).clip(0, (width, height, width, height)).astype(int)
    is_inside = (corners[:, 2:] > corners[:, :2]).all(axis=1)
    crops = [
        as_8_bit(pixels[top:bottom, left:right], pixels) for left, top, right, bottom in corners[is_inside]
    ]
    found = as_floats(embed(crops), "the embedder's answer") if crops else np.empty((0, 0))
    if found.ndim != 2 or len(found) != len(crops) or not np.isfinite(found).all():
        raise InputError(f"the embedder must give a row of finite numbers for each of {len(crops)} crops")
    vectors = np.zeros((len(boxes), found.shape[1]))
    vectors[is_inside] = found
    return vectors


def _of_onnx(path: Path) -> Embed:
    """Its input is RGB, channels first, and normalised as for ImageNet. OpenCV runs it."""
    cv2, onnx = require("cv2", "opencv-python-headless"), require("onnx", "onnx")
    content = existing(path).read_bytes()  # from bytes, a model cannot name other files to read
    try:
        axes = [
            axis.dim_value
            for axis in onnx.load_from_string(content).graph.input[0].type.tensor_type.shape.dim
        ]
        network = cv2.dnn.readNetFromONNX(np.frombuffer(content, np.uint8))
    except Exception as error:  # protobuf and OpenCV have no error class in common
        raise InputError(f"{path} cannot be loaded as ONNX: {str(error).strip()}") from None
    if len(axes) != 4 or axes[1] != 3:
        raise InputError(f"{path} must take N x 3 x height x width; it takes {axes}")

    def embed(crop: Image) -> Any:
        network.setInput(_normalised(crop, axes[2] or PERSON_SIZE[0], axes[3] or PERSON_SIZE[1])[None])
        return network.forward().ravel().copy()

    return lambda crops: [embed(crop) for crop in crops]


def _of_transformers(model: PathLike) -> Embed:
    torch, transformers = require("torch", PACKAGES), require("transformers", PACKAGES)
    with loading(model, "an embedder") as name:
        network = load_weights(transformers.AutoModel, name, may_lack="pooler.")
    side = getattr(network.config, "image_size", 224)
    size = (min(side, 224),) * 2 if "dinov2" in network.config.model_type else (side, side)

    def embed(crops: list[Image]) -> Any:
        batch = torch.from_numpy(np.stack([_normalised(crop, *size) for crop in crops]))
        with torch.inference_mode():
            features = network(pixel_values=batch.to(network.device)).last_hidden_state
        # The mean over a convolutional network's map, or over a transformer's tokens.
        return features.mean((2, 3) if features.ndim == 4 else 1).cpu().numpy()

    return embed


def _normalised(crop: Image, height: int, width: int) -> Any:
    resized = require("cv2", "opencv-python-headless").resize(crop, (width, height))
    return np.ascontiguousarray(
        ((resized / 255 - IMAGENET_MEAN) / IMAGENET_STD).transpose(2, 0, 1), np.float32
    )
