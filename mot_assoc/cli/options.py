"""Options that several commands share."""

import re
from typing import Annotated

import typer

from mot_assoc.errors import InputError

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster. Default: all local cores.")
]
Columns = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="The input's columns, as in frame,x1,y1,x2,y2,score.")
]
TruthColumns = Annotated[str | None, typer.Option(metavar="A,B,...", help="The truth's columns.")]
FrameRate = Annotated[
    float | None, typer.Option(metavar="FPS", help="Default: from seqinfo.ini or the video, or else 30.")
]
ImageSize = Annotated[str | None, typer.Option(metavar="WxH", help="Default: from seqinfo.ini or the video.")]


def parsed_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([1-9]\d{0,8})[xX]([1-9]\d{0,8})", text.strip())
    if not match:
        raise InputError(
            f"--image-size must be a width and a height in pixels, as in 1920x1080; got {text!r}"
        )
    return int(match[1]), int(match[2])
