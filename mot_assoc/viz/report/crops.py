"""Small pictures of the worst errors, cut from a sequence's images or video."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.video import VIDEO_SUFFIXES, Image, image_files, open_video, read_image
from mot_assoc.metrics.runs import FALSE_TRACK, path_order
from mot_assoc.viz.drawing import opencv
from mot_assoc.viz.report.scenes import Scene

BUDGET, MOST_ERRORS, MOST_OF_A_KIND = 2_000_000, 400, 20  # the first in bytes of the page
SIDE, CONTEXT, QUALITY = 112, 1.6, 70  # pixels; times the box's longer side; JPEG's
MARK = (255, 235, 59)


class Moment(NamedTuple):
    picture: int
    box: Floats


class Wish(NamedTuple):
    rank: int  # among the errors of its kind, in its tracker and scene
    scene: Scene
    key: tuple[int, int]  # the tracker and the error
    moments: list[Moment]  # when the object was last held, if it was; and the error


def add_crops(scenes: list[Scene], over: Path) -> None:
    """Every list gets its worst error, then every list its second worst, and so on within the budget."""
    if any(scene.from_above for scene in scenes):
        raise InputError("crops need boxes in the image, but these tracks are in the world")
    names = list(dict.fromkeys(scene.sequence for scene in scenes))
    sources = {name: source for name in names if (source := _source(over, name, len(names) == 1))}
    if not sources:
        raise InputError(
            f"{over} has no video or images for {names[0]}" + " or the others" * (len(names) > 1)
        )
    wishes = [
        wish
        for scene in scenes
        if scene.sequence in sources
        for wish in _wishes(scene, sources[scene.sequence])
    ]
    wishes = sorted(wishes, key=lambda wish: wish.rank)[:MOST_ERRORS]
    cut: dict[tuple[int, int], Image] = {}
    for name, source in sources.items():
        wanted = defaultdict(list)
        for place, wish in enumerate(wishes):
            for part, moment in enumerate(wish.moments if wish.scene.sequence == name else ()):
                wanted[moment.picture].append(((place, part), moment.box))
        for number, picture in _pictures(source, sorted(wanted)):
            cut |= {key: _cropped(picture, box) for key, box in wanted[number]}
    left, cv2 = BUDGET, opencv()
    for place, wish in enumerate(wishes):
        if (place, len(wish.moments) - 1) in cut:
            strip = np.hstack([cut[place, part] for part in range(len(wish.moments))])
            jpeg = cv2.imencode(".jpg", strip[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, QUALITY))[1]
            url = "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
            if (left := left - len(url)) >= 0:
                wish.scene.crops[wish.key] = url


def _source(over: Path, name: str, is_alone: bool) -> Path | list[Path] | None:
    """A video, or image files."""
    if not over.exists():
        raise InputError(f"{over} does not exist")
    if over.is_file():
        return over if is_alone or over.stem == name else None
    for path in sorted(over.iterdir()):
        if path.is_dir() and path.name == name:
            return image_files(path)
        if path.stem == name and path.suffix.lower() in VIDEO_SUFFIXES:
            return path
    return image_files(over) if is_alone or over.resolve().name == name else None


def _wishes(scene: Scene, source: Path | list[Path]) -> Iterator[Wish]:
    for tracker, (account, errors) in enumerate(zip(scene.accounts, scene.errors, strict=True)):
        if account is None or errors is None or account.clip.counts_milliseconds:
            continue
        sides = [(side, path_order(side)) for side in (account.comparison.truth, account.comparison.results)]
        for kind in np.unique(errors.kind):
            side, order = sides[int(kind == FALSE_TRACK)]
            pictures = side.frames[order] - account.clip.first_picture
            is_pictured = (
                (pictures[errors.row * (errors.kind == kind)] < len(source))
                if isinstance(source, list)
                else True
            )
            for rank, error in enumerate(
                np.flatnonzero((errors.kind == kind) & is_pictured)[:MOST_OF_A_KIND].tolist()
            ):
                rows = [
                    row
                    for row in (errors.last_held[error], errors.row[error])
                    if row >= 0 and pictures[row] >= 0
                ]
                if rows:
                    moments = [
                        Moment(int(pictures[row]), side.boxes[side.entries[order[row]]]) for row in rows
                    ]
                    yield Wish(rank, scene, (tracker, error), moments)


def _pictures(source: Path | list[Path], numbers: list[int]) -> Iterator[tuple[int, Image]]:
    if isinstance(source, list):
        return zip(numbers, (read_image(source[each]) for each in numbers), strict=True)
    pictures, wanted = (
        islice(open_video(source).pictures(), max(numbers, default=-1) + 1),
        set(numbers),
    )
    return (each for each in enumerate(pictures) if each[0] in wanted)


def _cropped(picture: Image, box: Floats) -> Image:
    cv2, scale = opencv(), SIDE / max(CONTEXT * (box[2:] - box[:2]).max(), 16.0)
    if scale < 1.0:  # or the warp would skip pixels
        shrink = max(scale, 2 / min(picture.shape[:2]))
        picture = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        box, scale = box * shrink, scale / shrink
    shift = SIDE / 2 - scale * (box[:2] + box[2:]) / 2
    crop: Image = cv2.warpAffine(picture, np.column_stack([scale * np.eye(2), shift]), (SIDE, SIDE))
    cv2.rectangle(crop, *np.rint(scale * box.reshape(2, 2) + shift).astype(int).tolist(), MARK)
    return crop
