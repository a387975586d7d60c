"""One self-contained HTML page: the scores, and where and why each tracker went wrong."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, atomic_path, refuse_to_overwrite
from mot_assoc.metrics.scores import Scores
from mot_assoc.metrics.tally import Fields
from mot_assoc.viz.report.crops import add_crops
from mot_assoc.viz.report.packing import Blobs
from mot_assoc.viz.report.scenes import Scene

_HERE = Path(__file__).parent
_SHOWN = "HOTA DetA AssA MOTA IDF1 sMOTSA GOSPA RMSE CLR_FP CLR_FN IDSW Frag GT_Dets Dets HOTA_curve"


def write_report(path: PathLike, trackers: Mapping[str, Scores], over: PathLike | None = None) -> None:
    """`trackers` holds, by name, what `evaluate(..., events=True)` returned.

    With `over`, the worst events get crops. It is a video or a folder of images, or a folder that has one of
    those, or a sequence folder, under each sequence's name.
    """
    if not trackers:
        raise InputError("there is no tracker to report on")
    every = list(trackers.values())
    classes = list(dict.fromkeys(name for scores in every for name in scores.classes))
    sequences = list(dict.fromkeys(name for scores in every for name in scores.sequences))
    scenes = [
        Scene(
            label,
            sequence,
            [part.account(sequence) if part and sequence in part.sequences else None for part in parts],
        )
        for label in classes or [""]
        for parts in [[scores.classes.get(label) if label else scores for scores in every]]
        for sequence in sequences
    ]
    if over is not None:
        refuse_to_overwrite([Path(over)], [Path(path)])
        add_crops(scenes, Path(over))
    blobs = Blobs()
    data = {
        "trackers": [
            {"name": name, "rules": scores.rules, "scores": _scores(scores)}
            for name, scores in trackers.items()
        ],
        "classes": classes,
        "sequences": sequences,
        "scenes": [scene.packed(blobs) for scene in scenes],
        "blobs": blobs.texts,
    }
    before, rest = (_HERE / "page.html").read_text("utf-8").split("/*STYLE*/")
    page = before + (_HERE / "style.css").read_text("utf-8") + rest.replace("/*MODULES*/", _import_map())
    # With no "<" left, no name can end the element. The script only ever sets names as text.
    with atomic_path(path) as scratch:
        scratch.write_text(page.replace("/*DATA*/", json.dumps(data).replace("<", "\\u003c")), "utf-8")


def _scores(whole: Scores) -> list[dict[str, Any]]:
    """The class "" is all of them, and the sequence None is all combined."""
    return [
        {"class": label, "sequence": sequence, "fields": _shown(fields)}
        for label, scores in {"": whole, **whole.classes}.items()
        for sequence, fields in [(None, scores.combined), *scores.sequences.items()]
    ]


def _shown(fields: Fields) -> Fields:
    return {name: fields[name] for name in _SHOWN.split() if fields.get(name) is not None}


def _import_map() -> str:
    """Each module as a data URL, so that they import each other inside one file."""
    return json.dumps(
        {
            "imports": {
                file.stem: "data:text/javascript;base64," + base64.b64encode(file.read_bytes()).decode()
                for file in sorted((_HERE / "script").glob("*.js"))
            }
        }
    )
