"""COCO's JSON: lists of results, and data sets of videos as COCO-video and TAO have them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.files import atomic_path
from mot_assoc.formats import coco_keypoints
from mot_assoc.formats.coco_writing import ID_KEYS, NO_CATEGORY, coco_content
from mot_assoc.formats.format import Detections, Document, Part, Sequence
from mot_assoc.formats.masks.segmentations import as_column, decoded, extents
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.rows import Rows, box_columns
from mot_assoc.formats.source import Source, check_unique_names, safe_name
from mot_assoc.formats.table import class_name
from mot_assoc.formats.writing import as_json

_FRAME_KEYS = ("frame_index", "frame_id")
_OWN_KEYS = {*ID_KEYS, "id", "image_id", "video_id", "category_id", "bbox", "area", "iscrowd", "score"}


class CocoFormat(MotFormat):
    name: ClassVar[str] = "coco"
    suffix: ClassVar[str] = ".json"
    holds: ClassVar[tuple[str, ...]] = ("box", "keypoints")

    def recognises(self, document: Document) -> bool:
        return document.suffix == self.suffix

    def find_sequences(self, root: Path) -> list[Sequence]:
        return _sequences(Source(root)) if root.suffix.lower() == self.suffix and root.is_file() else []

    def read_rows(self, document: Document) -> Rows:
        video = document.data
        if not isinstance(video, Part):
            sequence, *others = _sequences(video)
            if others:
                raise InputError(f"{video} holds {len(others) + 1} videos; give that file by itself")
            video = sequence.truth
        with _explained(video):
            return coco_keypoints.rows_of_shape(video.table, document.shape)

    def write_tracks(self, path: Path, rows: Floats, detections: Detections, sequence: Sequence) -> None:
        with atomic_path(path) as scratch:
            scratch.write_text(as_json(coco_content(rows, detections, sequence)), "utf-8")


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{source} is nested too deeply to be COCO's JSON") from None
    except KeyError as error:
        raise InputError(f"{source} is not COCO's JSON: {error} is missing") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{source} is not COCO's JSON: {error}") from None


def _sequences(source: Source) -> list[Sequence]:
    stem = Path(str(source)).stem
    with _explained(source):
        content = json.loads(source.read_bytes())
        found = (
            _of_results(source, content, stem)
            if isinstance(content, list)
            else _of_data_set(source, content, stem)
        )
    sequences = [
        Sequence(
            safe_name(name), video := Part(source.path, source.member, table=rows), video, image_size=size
        )
        for name, rows, size in found
    ]
    check_unique_names((each.name, each.truth) for each in sequences)
    return sequences


_Found = list[tuple[str, Rows, tuple[int, int] | None]]


def _of_results(source: Source, entries: list[Any], stem: str) -> _Found:
    """With no truth to go by, an image's id is its frame."""
    videos = _grouped(_column(entries, "video_id")) if entries and "video_id" in entries[0] else {}
    videos = videos if len(videos) > 1 else {None: np.arange(len(entries))}
    found: _Found = []
    for video, places in videos.items():
        own = entries if video is None else [entries[place] for place in places.tolist()]
        rows = _rows(source, own, places, _column(own, "image_id"), {})
        rows = replace(rows, counts_by="image", origin={"video_id": own[0].get("video_id") if own else None})
        found.append((stem if video is None else f"{stem}-{video}", rows, None))
    return found


def _of_data_set(source: Source, content: dict[str, Any], stem: str) -> _Found:
    images, entries = content["images"], content["annotations"]
    names = {each["id"]: str(each["name"]) for each in content.get("categories", ())}
    parts = coco_keypoints.names_in(content.get("categories", ()))
    names = {number: "-1" if number == NO_CATEGORY else name for number, name in names.items()}
    videos = {each["id"]: each for each in content.get("videos", ())}
    image_ids, frames = _column(images, "id"), _frames(images, content.get("info") or {})
    has_frame_key = bool(images) and any(key in images[0] for key in _FRAME_KEYS)
    image_of = pd.Index(image_ids).get_indexer(_column(entries, "image_id"))
    if (image_of < 0).any():
        raise InputError(
            f"{source}, annotation {image_of.argmin() + 1}: its image_id is not among the images"
        )
    video_of = np.array([each.get("video_id", 0) for each in images])
    entries_of, found = _grouped(video_of[image_of]), []
    for video, own_images in (_grouped(video_of) or {0: np.empty(0, np.int64)}).items():
        places = entries_of.get(video, np.empty(0, np.int64))
        own = entries if len(places) == len(entries) else [entries[place] for place in places.tolist()]
        rows = replace(_rows(source, own, places, frames[image_of[places]], names), keypoint_names=parts)
        first = images[own_images[0]] if len(own_images) else {}
        size = (
            (int(first["width"]), int(first["height"]))
            if first.get("width") and first.get("height")
            else None
        )
        entry = videos.get(video, {})
        title = entry.get("name") or entry.get("file_name")
        title = title or (stem if len(own_images) == len(images) else f"{stem}-{video}")
        by_frame = dict(zip(frames[own_images].tolist(), (images[each] for each in own_images), strict=True))
        rows = replace(
            rows,
            counts_by="frame" if has_frame_key or (frames != image_ids).any() else "image",
            labelled_frames=frames[own_images],
            image_ids=image_ids[own_images],
            origin={
                "data_set": content
                | {"videos": [entry] if entry else [], "images": by_frame, "annotations": []}
            },
        )
        found.append((str(title), rows, size))
    return found


def _frames(images: list[Any], info: dict[str, Any]) -> Ints:
    """From 1. TAO's `frame_index` counts from 0, and `frame_id` from 0 or 1, as the file's maker chose."""
    key = next((key for key in _FRAME_KEYS if images and key in images[0]), "id")
    frames = _column(images, key).astype(np.int64)
    return frames + int(info.get("first_frame", key == "frame_index" or frames.min(initial=1) == 0))


def _rows(source: Source, entries: list[Any], places: Ints, frames: Any, names: dict[Any, str]) -> Rows:
    first = entries[0] if entries else {}
    located = Rows(str(source), [], locate=partial(_locate, places))
    masks, bboxes = (
        as_column(each.get("segmentation") for each in entries),
        [each.get("bbox") for each in entries],
    )
    are_bare = bool(entries) and not any(bboxes) and all(each.get("keypoints") for each in entries)
    if are_bare:
        bboxes = [[0, 0, 0, 0]] * len(entries)  # until the keypoints are read
    elif not all(bboxes):
        outlines = extents(decoded(masks, located.error)).tolist()
        bboxes = [
            box or (each["bbox"] if mask is None else outline)
            for each, box, mask, outline in zip(entries, bboxes, masks, outlines, strict=True)
        ]
    boxes = np.array(bboxes, float).reshape(len(entries), -1 if entries else 4)
    if boxes.shape[1] != 4:
        raise InputError(f"{source}: a bbox must be [left, top, width, height]")
    ids = next((_column(entries, key) for key in ID_KEYS if key in first), None)
    scores, classes = (_column(entries, key) if key in first else None for key in ("score", "category_id"))
    if classes is not None and names:
        codes, numbers = pd.factorize(classes)
        classes = np.array([names.get(number, str(number)) for number in numbers.tolist()], object)[codes]
    is_one_object = np.array([each.get("iscrowd") or 0 for each in entries], float) == 0
    columns = box_columns(frames, ids, boxes.T, scores, classes)
    taken = set(map(class_name, names.values()))  # a number that is some category's name stands for that one
    aliases = {str(number): class_name(name) for number, name in names.items() if str(number) not in taken}
    keys = [key for key in dict.fromkeys(chain.from_iterable(entries)) if key not in _OWN_KEYS]
    others = pd.DataFrame({key: [each.get(key) for each in entries] for key in keys}, range(len(entries)))
    rows = replace(located, columns=columns, aliases=aliases, others=others, masks=masks)
    if "keypoints" in keys:
        areas = np.array([each.get("area") for each in entries], float)
        rows = replace(rows, areas=areas, has_own_boxes=not are_bare, has_scores="score" in first)
    return rows.with_regions(~is_one_object)


def _column(entries: list[Any], key: str) -> np.ndarray:
    values = np.array(list(map(itemgetter(key), entries)))
    if values.ndim != 1 or values.dtype.kind not in "ifU":
        raise ValueError(f"each {key} must be one number or name")
    return values.astype(object) if values.dtype.kind == "U" else values


def _grouped(keys: np.ndarray) -> dict[Any, Ints]:
    return {key: np.asarray(rows) for key, rows in pd.Series(keys).groupby(keys).indices.items()}


def _locate(places: Ints, row: int) -> str:
    return f"annotation {places[row] + 1}"
