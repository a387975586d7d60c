"""`mot-assoc render`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mot_assoc.cli.options import Columns, FrameRate, ImageSize, parsed_size
from mot_assoc.cli.output import progress


def render_command(
    results: Annotated[Path, typer.Argument(help="A result file of `track`, `fuse kitti` or `fuse log`.")],
    out: Annotated[Path, typer.Option(metavar="FILE.mp4", help="The video to write.")],
    over: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A sequence folder, a folder of images, or a video.")
    ] = None,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    image_size: ImageSize = None,
    birds_eye: Annotated[bool, typer.Option("--birds-eye", help="Show KITTI's 3D boxes from above.")] = False,
    shape: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="point, keypoints or oriented, if the file does not say."),
    ] = None,
) -> None:
    """Draw boxes, shapes or masks, with ids and two seconds of trail, as a video.

    The video ends at the last frame of the results, at most a million. The output of `fuse log` is seen from
    above, with one frame for each time. Seventeen keypoints get COCO's skeleton. Where no input has a frame
    rate, it is 30, or 10 for KITTI.
    """
    with progress("Drawing") as report:
        from mot_assoc.viz.video import render

        render(
            results,
            out,
            over=over,
            frame_rate=frame_rate,
            birds_eye=birds_eye,
            shape=shape,
            columns=columns,
            image_size=parsed_size(image_size),
            progress=report,
        )
    print(f"Wrote {out}", file=sys.stderr)
