"""Object detectors of the transformers library, as functions from a picture to boxes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError, require
from mot_assoc.files import PathLike
from mot_assoc.formats.source import existing
from mot_assoc.formats.video import Image

MIN_SCORE = 0.1  # low, because the tracker judges scores itself, and weak boxes carry a track through a gap
SAME_OBJECT_IOU = (
    0.8  # DETR often gives one vehicle as a car and as a truck; a rider and bicycle overlap less
)
PACKAGES = "torch transformers pillow"
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


class TransformersDetector:
    """A model by its name on the Hugging Face Hub, or from a folder. It runs on a GPU if there is one."""

    def __init__(self, model: PathLike) -> None:
        self._torch, transformers = require("torch", PACKAGES), require("transformers", PACKAGES)
        require("PIL", PACKAGES)
        with loading(model, "a detector") as name:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            options: dict[str, Any] = {"key_mapping": _without_timm(transformers, config), "config": config}
            self._network = load_weights(transformers.AutoModelForObjectDetection, name, **options)
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        if not hasattr(self._processor, "post_process_object_detection"):
            raise InputError(f"{name} cannot be loaded as a detector: its image processor gives no boxes")

    def __call__(self, image: Image) -> tuple[Floats, Floats, list[str]]:
        """The boxes (x1, y1, x2, y2), scores and class names in an RGB picture."""
        height, width = image.shape[:2]
        inputs = self._processor(images=image, input_data_format="channels_last", return_tensors="pt")
        with self._torch.inference_mode():
            outputs = self._network(**inputs.to(self._network.device))
        (found,) = self._processor.post_process_object_detection(
            outputs, threshold=MIN_SCORE, target_sizes=[(height, width)]
        )
        boxes = np.reshape(found["boxes"].tolist(), (-1, 4)).clip(0, (width, height, width, height))
        scores, labels = np.array(found["scores"].tolist()), found["labels"].tolist()
        kept = _best_of_each_object(boxes, scores)
        return boxes[kept], scores[kept], [self._network.config.id2label[labels[row]] for row in kept]


def _best_of_each_object(boxes: Floats, scores: Floats) -> Ints:
    rectangles = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    cv2 = require("cv2", "opencv-python-headless")
    return np.array(cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0, SAME_OBJECT_IOU), np.int64)


@contextmanager
def loading(model: PathLike, role: str) -> Iterator[str]:
    """Yields the model's name, and turns whatever goes wrong into an error that names it."""
    name = os.fspath(model)
    if name.startswith(".") or Path(name).is_absolute():  # a folder, and no name on the hub
        existing(Path(name))
    try:
        with _quiet(require("transformers", PACKAGES).logging):
            yield name
    except Exception as error:  # the hub, transformers and safetensors have no error class in common
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} cannot be loaded as {role}: {cause}") from error


def load_weights(kind: Any, name: str, may_lack: str | None = None, **options: Any) -> Any:
    """A network of one of transformers' Auto classes, ready to run. Weights under `may_lack` are unused."""
    network, report = kind.from_pretrained(
        name,
        use_safetensors=True,  # other weights are pickles, which run code
        trust_remote_code=False,
        attn_implementation="eager",  # or else the model's config could name a kernel to download
        dtype="float32",
        output_loading_info=True,
        **options,
    )
    missing = sorted(key for key in report["missing_keys"] if not (may_lack and key.startswith(may_lack)))
    if missing:  # transformers would fill them with random numbers
        raise InputError(f"it has no weights for {missing[0]}")
    return network.to("cuda" if require("torch", PACKAGES).cuda.is_available() else "cpu").eval()


def _without_timm(transformers: Any, config: Any) -> dict[str, str] | None:
    """Put transformers' own ResNet in the place of timm's, and say how its weights are named there.

    The two are the same network, and DETR then needs neither timm nor a torchvision that matches torch.
    """
    backbone = getattr(config, "backbone_config", None)
    depths = _RESNET_DEPTHS.get(getattr(backbone, "backbone", ""))
    if backbone is None or depths is None or backbone.output_stride not in (None, 32):  # ours cannot dilate
        return None
    config.backbone_config = transformers.ResNetConfig(depths=depths, out_indices=list(backbone.out_indices))
    names = {"conv1": "embedder.embedder.convolution", "bn1": "embedder.embedder.normalization"}
    for stage, depth in enumerate(depths):
        for block in range(depth):
            old, new = f"layer{stage + 1}.{block}", f"encoder.stages.{stage}.layers.{block}"
            for layer in range(3):
                names[f"{old}.conv{layer + 1}"] = f"{new}.layer.{layer}.convolution"
                names[f"{old}.bn{layer + 1}"] = f"{new}.layer.{layer}.normalization"
            names[f"{old}.downsample.0"] = f"{new}.shortcut.convolution"
            names[f"{old}.downsample.1"] = f"{new}.shortcut.normalization"
    return {f".model.{old}.": f".model.{new}." for old, new in names.items()}


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Its notes on loading are for those who train models, and its bars would garble ours."""
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
