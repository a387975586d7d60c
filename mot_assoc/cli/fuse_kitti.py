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
    """Track KITTI drives from lidar boxes, camera boxes or both, into KITTI's result format.

    Each folder holds a <sequence>.txt for each drive. Frames count from 0, at 10 Hz.

    --lidar rows are frame,type,x1,y1,x2,y2,score,h,w,l,x,y,z,ry,alpha. The type is 1 (pedestrian), 2 (car)
    or 3 (cyclist), and the score is a logit.

    --camera rows are frame,x1,y1,x2,y2,score, with a score from 0 to 1. Without --classes or --lidar, the
    folder's name, such as Car, gives the class.

    --calib needs P2. For oxts poses it also needs R_rect, Tr_velo_cam and Tr_imu_velo, or R0_rect,
    Tr_velo_to_cam and Tr_imu_to_velo.

    --poses has, for each frame, a 3 x 4 matrix from this camera to the first, or the 30 values of an oxts
    file. Without poses, tracks are relative to the car.

    Result rows are frame id type truncated occluded alpha x1 y1 x2 y2 h w l x y z ry score.
    """
    with progress("Fusing") as report:
        from mot_assoc.pipeline.kitti import fuse_kitti
        from mot_assoc.pipeline.workers import raise_failures

        run = fuse_kitti(
            calib, out, lidar=lidar, camera=camera, poses=poses, classes=classes, progress=report
        )
    if run.files:
        print(f"Wrote {len(run.files)} result file{'s' * (len(run.files) > 1)} to {out}", file=sys.stderr)
    raise_failures(run.failures)
