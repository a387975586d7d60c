"""Track KITTI drives, from folders to files."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from mot_assoc.errors import InputError, choose
from mot_assoc.files import PathLike, refuse_file_as_folder, refuse_to_overwrite
from mot_assoc.formats import kitti
from mot_assoc.formats.kitti.rig import read_calibration, read_poses
from mot_assoc.formats.sequences import find_files
from mot_assoc.formats.source import Source
from mot_assoc.pipeline.kitti.drive import Drive, track_drive
from mot_assoc.pipeline.kitti.settings import CLASSES
from mot_assoc.pipeline.run import Run
from mot_assoc.pipeline.workers import Workers, raise_failures

_NO_BOXES = kitti.Detections(np.empty(0, np.int64), np.empty((0, 7)), np.empty(0))


def fuse_kitti(
    calib: PathLike,
    out: PathLike,
    *,
    lidar: PathLike | None = None,
    camera: PathLike | None = None,
    poses: PathLike | None = None,
    classes: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Run:
    """Track one class in each drive that has detections, into `out/<sequence>.txt`."""
    folders = {"calib": calib, "lidar": lidar, "camera": camera, "poses": poses}
    tables = {kind: find_files(folder) for kind, folder in folders.items() if folder is not None}
    names = sorted({*tables.get("lidar", ()), *tables.get("camera", ())})
    if not names:
        raise InputError("no detections: give --lidar, --camera or both, as folders of <sequence>.txt")
    refuse_file_as_folder(out)
    targets = {name: Path(out) / f"{name}.txt" for name in names}
    refuse_to_overwrite([each.path for found in tables.values() for each in found.values()], targets.values())
    object_class = classes.lower() if classes else _only_class(tables.get("lidar", {}), lidar or camera)
    settings = choose("classes", object_class, CLASSES)

    def track_one(name: str) -> Path:
        for kind, found in tables.items():
            if name not in found:
                raise InputError(f"{folders[kind]} has no {name}.txt")
        drive = load_drive({kind: found[name] for kind, found in tables.items()}, object_class)
        kitti.write_results(targets[name], track_drive(drive, settings), object_class)
        return targets[name]

    files, failures = Workers().run_each(track_one, names, progress)
    return Run(files, None, failures)


def load_drive(sources: dict[str, Source], object_class: str) -> Drive:
    """From its "calib" file, and whichever of "lidar", "camera" and "poses" it has."""
    calibration, sensors = read_calibration(sources["calib"]), {}
    if "lidar" in sources:
        sensors["lidar"] = kitti.read_lidar(sources["lidar"]).get(object_class, _NO_BOXES)
    if "camera" in sources:
        sensors["camera"] = kitti.read_camera(sources["camera"])
    n_frames = 1 + max(int(found.frames.max(initial=-1)) for found in sensors.values())
    poses = read_poses(sources["poses"], calibration) if "poses" in sources else None
    if poses is not None and len(poses) < n_frames:
        raise InputError(
            f"{sources['poses']} has {len(poses)} poses, but the detections span {n_frames} frames"
        )
    return Drive(
        calibration.projection(),
        calibration.image_size(),
        sensors,
        poses,
        n_frames if poses is None else len(poses),
    )


def _only_class(lidar: dict[str, Source], folder: PathLike | None) -> str:
    """The type in the lidar files. Camera files have none, but their folder may be named after one."""
    detections, failures = Workers().run_each(lambda name: kitti.read_lidar(lidar[name]), list(lidar))
    found = sorted({name for classes in detections.values() for name in classes})
    if len(found) > 1:
        raise InputError(f"{folder} holds {' and '.join(found)} detections; pick one class with --classes")
    if not found:
        raise_failures(failures)
    name = found[0] if found else Path(folder or "").resolve().name.lower()
    if name not in CLASSES:
        raise InputError(f"{folder} does not say which class it holds; name it with --classes")
    return name
