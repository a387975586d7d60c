"""Tracks as COCO's JSON. What came as COCO keeps its form, and its image, video and category ids."""

import zlib
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.formats import coco_keypoints
from mot_assoc.formats.format import Detections, Sequence
from mot_assoc.formats.masks.segmentations import are_masks
from mot_assoc.formats.table import class_name

type Entry = dict[str, Any]

ID_KEYS = ("track_id", "instance_id")


def category_id(label: object) -> int:
    """The same in every video: a class's own number, or else a checksum. To COCO's readers, 0 is no class."""
    name = class_name(label)
    return (
        int(name)
        if name.isdecimal() and int(name) > 0
        else 1 + zlib.crc32(name.encode(errors="replace")) // 2
    )


NO_CATEGORY = category_id(-1)


def coco_content(rows: Floats, detections: Detections, sequence: Sequence) -> Entry | list[Entry]:
    """A list of results where the detections were one, and otherwise a data set."""
    labels = np.unique(rows[:, 7]).astype(int).tolist()
    names = dict(zip(labels, detections.named(np.array(labels, int)).tolist(), strict=True))
    if "video_id" in detections.origin:
        video = detections.origin["video_id"]
        images = {frame: {"id": frame, "video_id": video} for frame in detections.frames.tolist()}
        ids = {
            label: name if isinstance(name, str) or name >= 0 else NO_CATEGORY
            for label, name in names.items()
        }
        return _annotations(rows, detections, images, ids)
    content = detections.origin.get("data_set") or _new_data_set(rows, detections, sequence)
    categories = {class_name(each["name"]): each for each in content.get("categories", ())}
    for name in names.values():
        categories.setdefault(class_name(name), _new_category(name, detections))
    ids = {label: categories[class_name(name)]["id"] for label, name in names.items()}
    return content | {
        "images": list(content["images"].values()),
        "categories": list(
            {each["id"]: each for each in [*content.get("categories", ()), *categories.values()]}.values()
        ),
        "annotations": _annotations(rows, detections, content["images"], ids),
    }


def _new_data_set(rows: Floats, detections: Detections, sequence: Sequence) -> Entry:
    """Its images are by frame."""
    first = detections.first_frame
    frames = range(first, max((sequence.length or 0) + first - 1, int(rows[:, 0].max(initial=0))) + 1)
    listed = (
        frames if len(frames) <= 10 * (len(rows) + 10_000) else np.unique(rows[:, 0]).astype(int).tolist()
    )
    size = dict(zip(("width", "height"), sequence.image_size or (), strict=False))
    images = {
        frame: {
            "id": frame,
            "video_id": 1,
            "frame_id": frame - first,
            "file_name": f"{sequence.name}/{frame:06d}.jpg",
            **size,
        }
        for frame in listed
    }
    return {
        "info": {"first_frame": first},
        "videos": [{"id": 1, "name": sequence.name, **size}],
        "images": images,
    }


def _new_category(name: object, detections: Detections) -> Entry:
    category = {"id": category_id(name), "name": "object" if name == -1 else str(name)}
    return (
        category | {"keypoints": detections.keypoint_names, "skeleton": []}
        if detections.shape == "keypoints"
        else category
    )


def _annotations(
    rows: Floats, detections: Detections, images: dict[int, Entry], category_ids: dict[int, Any]
) -> list[Entry]:
    """Of the rows whose frame has an image."""
    rows = rows[np.isin(rows[:, 0], list(images))]
    annotations: list[Entry] = []
    for (frame, track, *box, score, label), extra in zip(
        rows[:, :8].tolist(), _extras(rows, detections), strict=True
    ):
        image = images[frame]
        video = {} if image.get("video_id") is None else {"video_id": image["video_id"]}
        ids = {
            "id": len(annotations) + 1,
            "image_id": image["id"],
            **video,
            **dict.fromkeys(ID_KEYS, int(track)),
        }
        values = {
            "category_id": category_ids[label],
            "bbox": box,
            "area": box[2] * box[3],
            "iscrowd": 0,
            "score": score,
        }
        annotations.append(extra | ids | values)
    return annotations


def _extras(rows: Floats, detections: Detections) -> list[Entry]:
    """The other columns and the mask of each row's detection, and the row's keypoints."""
    extras = detections.others_of(rows[:, 8])
    if detections.masks is not None and are_masks(detections.masks).any():
        masks = np.append(detections.masks[detections.order], [None])[rows[:, 8].astype(np.int64)]
        extras = [cells | {"segmentation": mask or []} for cells, mask in zip(extras, masks, strict=True)]
    if detections.shape == "keypoints":
        extras = [each | own for each, own in zip(extras, coco_keypoints.entries(rows[:, 9:]), strict=True)]
    return extras
