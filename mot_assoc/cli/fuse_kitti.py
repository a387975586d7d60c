"""`mot-assoc fuse kitti`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mot_assoc.cli.output import progress


def kitti_command(
    calib: Annotated[Path, typer.Option(metavar="DIR", help="Calibration: <sequence>.txt for each drive.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for <sequence>.txt.")],
    lidar: Annotated[Path | None, typer.Option(metavar="DIR", help="3D detections of one class.")] = None,
    camera: Annotated[Path | None, typer.Option(metavar="DIR", help="Image boxes of that class.")] = None,
    poses: Annotated[Path | None, typer.Option(metavar="DIR", help="3 x 4 matrices, or oxts files.")] = None,
    classes: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="car, pedestrian or cyclist. Default: the lidar files' type."),
    ] = None,
) -> None:
    """Track KITTI drives from lidar boxes, camera boxes or both, into KITTI's result format."""
    with progress("Fusing") as report:
        from mot_assoc.pipeline.kitti import fuse_kitti
        from mot_assoc.pipeline.workers import raise_failures

        run = fuse_kitti(
            calib, out, lidar=lidar, camera=camera, poses=poses, classes=classes, progress=report
        )
    if run.files:
        print(f"Wrote {len(run.files)} result file{'s' * (len(run.files) > 1)} to {out}", file=sys.stderr)
    raise_failures(run.failures)
