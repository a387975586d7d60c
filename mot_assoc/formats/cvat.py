"""CVAT's XML for video. Its frames count from 0, and ours from 1."""

import io
import re
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

import defusedxml.ElementTree
import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.files import atomic_path
from mot_assoc.formats.format import RESULT_DECIMALS, Detections, Document, Sequence
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.rows import Rows, box_columns
from mot_assoc.formats.source import Source, is_zip, safe_name, zip_members
from mot_assoc.formats.table import is_set
from mot_assoc.formats.vocabulary import has_role

EXPORTED = "annotations.xml"
UNNAMED_CLASS = "object"
MAX_FRAMES = 100_000_000
_FRAMES_TO_SHOW_A_STEP = 5
_NUMBERS = itemgetter("frame", "outside", "xtl", "ytl", "xbr", "ybr")
_RETURN = {"\r": "&#13;"}  # a parser would read it as a line feed
_TEXT = "<mutable>True</mutable><input_type>text</input_type><default_value/><values/>"


class CvatFormat(MotFormat):
    name: ClassVar[str] = "cvat"
    suffix: ClassVar[str] = ".xml"

    def recognises(self, document: Document) -> bool:
        return document.suffix == self.suffix

    def find_sequences(self, root: Path) -> list[Sequence]:
        if not (is_zip(root) and EXPORTED in zip_members(root)):
            return []
        return [Sequence(safe_name(root.stem), source := Source(root, EXPORTED), source)]

    def read_rows(self, document: Document) -> Rows:
        source, content = document.data, document.data.read_bytes()
        try:
            # Entities are declared before the root, so from there on the faster parser is safe.
            next(defusedxml.ElementTree.iterparse(io.BytesIO(content), ["start"], forbid_dtd=True))
            return _rows(source, ElementTree.fromstring(content))
        except defusedxml.DefusedXmlException:
            raise InputError(
                f"{source} declares a document type or entities, which CVAT never does"
            ) from None
        except KeyError as error:
            raise InputError(f"{source} is not CVAT's XML: the attribute {error} is missing") from None
        except (ElementTree.ParseError, ValueError, LookupError, OverflowError) as error:
            raise InputError(f"{source} is not CVAT's XML for video: {error}") from None

    def write_tracks(self, path: Path, rows: Floats, detections: Detections, sequence: Sequence) -> None:
        """Every box is a key frame, and one marked as outside ends each run, or CVAT would carry it on."""
        first, task = detections.first_frame, _task(detections, sequence)
        rows = rows[((rows[:, 0] - first - task.start) % task.step == 0) & (rows[:, 0] - first < task.stop)]
        rows = rows[np.lexsort((rows[:, 0], rows[:, 1]))]
        names = [_label(name) for name in detections.named(rows[:, 7])]
        attributes = list(
            map(_attributes, rows[:, 6].tolist(), detections.others_of(rows[:, 8]), strict=True)
        )
        declared = "".join(
            f"<attribute><name>{escape(key)}</name>{_TEXT}</attribute>"
            for key in dict.fromkeys(chain.from_iterable(attributes))
        )
        labels = "".join(
            f"<label><name>{escape(name)}</name><attributes>{declared}</attributes></label>"
            for name in dict.fromkeys(names)
        )
        step, size = f"step={task.step}" if task.step > 1 else "", ""
        if extent := sequence.image_size or detections.origin.get("image_size"):
            size = "<original_size><width>{}</width><height>{}</height></original_size>".format(*extent)
        lines = [
            '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>',
            f"<meta><task><name>{escape(_text(sequence.name))}</name><size>{len(task)}</size>"
            f"<mode>interpolation</mode><start_frame>{task.start}</start_frame>"
            f"<stop_frame>{task.stop - 1}</stop_frame><frame_filter>{step}</frame_filter>"
            f"<labels>{labels}</labels>{size}</task><first_frame>{first}</first_frame></meta>",
        ]
        for track, group in groupby(
            zip(rows.tolist(), names, attributes, strict=True), lambda each: each[0][1]
        ):
            boxes, own_names, own_attributes = zip(*group, strict=True)
            lines.append(f'<track id="{track:.0f}" label={quoteattr(own_names[-1])} source="auto">')
            for box, texts, later in zip(
                boxes, own_attributes, [*(each[0] for each in boxes[1:]), None], strict=True
            ):
                lines.append(_box(box, texts, box[0] - first, False))
                if later != (after := box[0] + task.step) and after - first < task.stop:
                    lines.append(_box(box, texts, after - first, True))
            lines.append("</track>")
        with atomic_path(path) as scratch:
            scratch.write_text("\n".join([*lines, "</annotations>\n"]), "utf-8")


def _task(detections: Detections, sequence: Sequence) -> range:
    """CVAT's numbers of the frames to label: those of the input's task, or those that the detector took."""
    frames = np.unique(detections.frames) - detections.first_frame
    step = int(np.gcd.reduce(np.diff(frames))) if len(frames) >= _FRAMES_TO_SHOW_A_STEP else 1
    start, stop = int(frames[0]) % step if step > 1 else 0, int(frames.max(initial=0)) + 1
    return detections.origin.get("task") or range(start, max(sequence.length or 0, stop), step)


def _label(name: object) -> str:
    return UNNAMED_CLASS if name == -1 else _text(name)


def _text(value: object) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", str(value))


def _attributes(score: float, others: dict[str, Any]) -> dict[str, str]:
    """The score comes first, where readers look for it. Nested cells, such as masks, are no attributes."""
    plain = {
        key: cell for key, cell in others.items() if key != "score" and not isinstance(cell, dict | list)
    }
    return {"score": str(score)} | {_text(key): _text(cell) for key, cell in plain.items()}


def _box(row: list[float], attributes: dict[str, str], frame: float, is_outside: bool) -> str:
    left, top, width, height = row[2:6]
    texts = (
        f"<attribute name={quoteattr(key)}>{escape(text, _RETURN)}</attribute>"
        for key, text in attributes.items()
    )
    right, bottom = (round(each, RESULT_DECIMALS) for each in (left + width, top + height))
    return (
        f'<box frame="{frame:.0f}" keyframe="1" outside="{is_outside:d}" occluded="0" '
        f'xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}" z_order="0">'
        f"{''.join(texts)}</box>"
    )


def _rows(source: Source, root: ElementTree.Element) -> Rows:
    """A box that is `outside` marks an absence. One that is `occluded` is still there, and counts."""
    if root.tag != "annotations" or root.find("image") is not None or root.find("meta/project") is not None:
        raise ValueError("export one task or job as 'CVAT for video'")
    tracks = root.findall("track")
    boxes = [track.findall("box") for track in tracks]
    every = [box for own in boxes for box in own]
    if any(float(box.get("rotation", 0)) for box in every if "rotation" in box.attrib):
        raise ValueError("it has rotated boxes")
    if not every and any(len(track) for track in tracks):
        raise ValueError(
            f"its tracks hold no boxes, but {next(track[0].tag for track in tracks if len(track))}s"
        )
    values = np.array([_NUMBERS(box.attrib) for box in every], float).reshape(-1, 6)
    others = pd.DataFrame(
        [{each.get("name"): each.text or "" for each in box} for box in every], dtype=object
    )
    scores = _popped_scores(others)
    counts, first = [len(own) for own in boxes], int(root.findtext("meta/first_frame") or 1)
    ids = np.repeat(np.array([int(track.attrib["id"]) for track in tracks], np.int64), counts)
    labels = np.repeat(np.array([track.attrib["label"] for track in tracks], object), counts)
    extents = (*values[:, 2:4].T, *(values[:, 4:] - values[:, 2:4]).T)
    has_classes = any(track.attrib["label"] != UNNAMED_CLASS for track in tracks)
    columns = box_columns(values[:, 0] + first, ids, extents, scores, labels if has_classes else None)
    task, size = (
        _task_of(root),
        [root.findtext(f"meta//original_size/{each}") for each in ("width", "height")],
    )
    flags = [is_set(others[name].to_numpy()) for name in others if has_role(str(name), "ignore")]
    rows = Rows(
        str(source),
        columns,
        locate=partial(_locate, ids, values[:, 0]),
        labelled_frames=None if task is None else np.arange(task.start, task.stop, task.step) + first,
        is_region=flags[0] if flags else None,
        others=others,
        origin={"task": task, "first_frame": first, "image_size": [int(each) for each in size if each]},
    )
    return rows.only(values[:, 1] == 0)


def _popped_scores(attributes: pd.DataFrame) -> Floats:
    """From the first attribute that is named as a score and holds numbers. One such as "high" stays text."""
    for name in [name for name in attributes if has_role(str(name), "score")]:
        scores = pd.to_numeric(attributes[name].fillna("1").replace("", "1"), errors="coerce")
        if scores.notna().all():
            del attributes[name]
            return np.asarray(scores, float)
    return np.ones(len(attributes))


def _task_of(root: ElementTree.Element) -> range | None:
    """A task may start late and take every Nth frame. Its boxes keep the video's frame numbers."""
    start, stop = (root.findtext(f"meta/*/{end}_frame") for end in ("start", "stop"))
    step = re.search(r"step\s*=\s*([1-9]\d*)", root.findtext("meta/*/frame_filter") or "")
    if not (start and stop):
        return None
    if int(stop) - int(start) > MAX_FRAMES:
        raise ValueError(f"it has over {MAX_FRAMES:,} frames")
    return range(int(start), int(stop) + 1, int(step[1]) if step else 1)


def _locate(ids: Ints, frames: Floats, row: int) -> str:
    return f"track {ids[row]}, frame {frames[row]:.0f}"
