"""`mot-assoc track` and `mot-assoc demo`."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mot_assoc.cli.fuse_log import fusion_demo
from mot_assoc.cli.options import Columns, FrameRate, ImageSize, Scheduler, parsed_size
from mot_assoc.cli.output import print_scores, progress
from mot_assoc.errors import InputError
from mot_assoc.files import refuse_to_overwrite

if TYPE_CHECKING:
    from mot_assoc.pipeline.run import Run
    from mot_assoc.tracking.settings import Settings


def track_command(
    path: Annotated[
        Path, typer.Argument(help="A split folder, a sequence folder, a detection file, a zip or a video.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for <sequence>.txt.")],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Write mot, csv, parquet, coco or cvat. Default: mot; for shapes or times, csv.",
        ),
    ] = None,
    shape: Annotated[
        str | None, typer.Option(metavar="NAME", help="box (the default), point, keypoints or oriented.")
    ] = None,
    max_distance: Annotated[
        float | None, typer.Option(metavar="D", help="For points: the longest step. Default: learned.")
    ] = None,
    columns: Columns = None,
    image_size: ImageSize = None,
    detector: Annotated[
        str | None, typer.Option(metavar="MODEL", help="For a video: a Hugging Face model's name or folder.")
    ] = None,
    video: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="For detections: their video or images, or a folder of those."),
    ] = None,
    reid: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="In place of colours: an ONNX file, or a Hugging Face model."),
    ] = None,
    render: Annotated[bool, typer.Option("--render", help="Also draw the tracks over the video.")] = False,
    solver: Annotated[str | None, typer.Option(metavar="NAME", help="auto, munkres or greedy.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Settings, as TOML.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="For recorded video: use hindsight.")] = False,
    classic: Annotated[
        bool, typer.Option("--classic", help="Use the textbook tracker: Kalman filters and Munkres.")
    ] = False,
    frame_rate: FrameRate = None,
    embeddings: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Appearance vectors: a .npy file, or a folder of them."),
    ] = None,
    camera_motion: Annotated[
        Path | None, typer.Option(metavar="PATH", help="An affine transform per frame: a file or a folder.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Track detections or a video, and print the scores where there is ground truth.

    --frame-rate and --image-size replace those of seqinfo.ini or the video, which replace those of --config.

    --video gives the frame rate, the size, the appearance and the camera motion. For several sequences, it
    is a folder with a video or a folder of images named as each.

    An --embeddings file is N x D, in the order of the detections. Or, as DeepSORT writes it, each vector
    follows the 7 or 10 columns of its detection, in any order of rows; frame, box and score must then agree
    to two decimals. A folder holds <sequence>.npy.

    A --camera-motion file has a row "frame - 1, a11, a12, tx, a21, a22, ty" for every frame, as BoT-SORT
    writes it, which maps the previous frame's pixels to this one's. A folder or zip holds <sequence>.txt; a
    name may start with GMC- and leave out the detector, so GMC-MOT17-05.txt serves MOT17-05-FRCNN.

    A --detector keeps boxes that score over 0.1, and of those that overlap by more than 0.8 IoU the best,
    whatever their classes. Models on a timm backbone need timm, except undilated ResNet-50 and ResNet-101.
    """
    from mot_assoc.tracking.settings import Settings

    video = _video_of(path, video, detector, columns, render)
    settings = Settings.load(config) if config else Settings()
    size = parsed_size(image_size)
    given: dict[str, Any] = {"solver": solver, "shape": shape, "max_distance": max_distance}
    settings = replace(settings, **{name: value for name, value in given.items() if value is not None})
    # Settings check themselves, which must happen before a detector has run for an hour.
    replace(settings, image_size=size, frame_rate=settings.frame_rate if frame_rate is None else frame_rate)
    if classic and (offline or solver or embeddings or camera_motion):
        raise InputError("--classic takes none of --offline, --solver, --embeddings and --camera-motion")
    if reid and (not video or embeddings or classic):
        raise InputError("--reid needs a video, and goes with neither --embeddings nor --classic")
    embedder = _embedder(reid)
    protected = tuple(filter(None, (config, embeddings, camera_motion)))
    drawn = out / f"{video.stem}.tracks.mp4" if video and render else None
    if video and drawn:
        refuse_to_overwrite([path, video, *protected], [drawn])
    if detector is not None:
        path = _detect(path, detector, out, format, settings, protected)
    options: dict[str, Any] = {
        "format": format,
        "columns": columns,
        "image_size": size,
        "offline": offline,
        "classic": classic,
        "scheduler": scheduler,
        "frame_rate": frame_rate,
        "embeddings": embeddings,
        "camera_motion": camera_motion,
        "protected": protected,
    }
    with progress("Tracking") as report:
        if video:
            from mot_assoc.pipeline.video import track_with_video

            run = track_with_video(path, video, out, settings, embedder=embedder, progress=report, **options)
        else:
            from mot_assoc.pipeline.run import track_files

            run = track_files(path, out, settings, progress=report, **options)
    if run.files:
        print(f"Wrote {len(run.files)} result file{'s' * (len(run.files) > 1)} to {out}", file=sys.stderr)
    if offline and run.scores:
        print("Offline: these scores use later frames, so compare them only with other offline results.")
    _show(run)
    if video and drawn:
        _draw(run, video, drawn, frame_rate)


def demo_command(
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another scene.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the sequence and its result here.")
    ] = None,
    fusion: Annotated[bool, typer.Option("--fusion", help="Fuse a simulated lidar and radar.")] = False,
) -> None:
    """Track and score a simulated sequence. It needs no download."""
    if fusion:
        fusion_demo(seed, out)
        return
    with progress("Tracking a simulated sequence") as report, tempfile.TemporaryDirectory() as scratch:
        from mot_assoc.pipeline.run import track_files
        from mot_assoc.pipeline.simulation import simulate

        folder = out or Path(scratch)
        sequence = folder / f"simulated-{seed}"
        simulate(seed=seed).write(sequence)
        run = track_files(sequence, folder, progress=report)
    _show(run)


def _video_of(
    path: Path, video: Path | None, detector: str | None, columns: str | None, render: bool
) -> Path | None:
    """The video of this run, if it has one. Raises if the options do not go together."""
    from mot_assoc.formats.video import image_files, is_video

    if detector is not None:
        if video or columns:
            option = "--video" if video else "--columns"
            raise InputError(f"{option} goes with a file of detections, and --detector with a video")
        return path
    if is_video(path):
        raise InputError(f"{path} is a video, so it needs --detector, such as facebook/detr-resnet-50")
    if render and not video:
        raise InputError("--render needs a video to draw over: give --video FILE, or use `mot-assoc render`")
    if render and video and video.is_dir() and not image_files(video):
        raise InputError("--render draws one video; for several, use `mot-assoc render` on each")
    return video


def _embedder(model: str | None) -> Any:
    """Loaded now, and not after a detector has run."""
    if model is None:
        return None
    from mot_assoc.adapters.embedders import open_embedder

    return open_embedder(model)


def _detect(
    video: Path,
    detector: str,
    out: Path,
    format: str | None,
    settings: Settings,
    protected: tuple[Path, ...],
) -> Path:
    with progress("Detecting") as report:
        from mot_assoc.pipeline.video import check_detected_shape, detect_to_file

        check_detected_shape(settings)
        detections = detect_to_file(video, detector, out, format=format, protected=protected, progress=report)
    print(f"Wrote {detections}", file=sys.stderr)
    return detections


def _draw(run: Run, video: Path, target: Path, frame_rate: float | None) -> None:
    with progress("Drawing") as report:
        from mot_assoc.viz.video import render

        (tracks,) = run.files.values()
        render(tracks, target, over=video, frame_rate=frame_rate, to_end=True, progress=report)
    print(f"Wrote {target}", file=sys.stderr)


def _show(run: Run) -> None:
    from mot_assoc.pipeline.workers import raise_failures

    if run.scores:
        print_scores(run.scores, combined=not run.failures)
    raise_failures(run.failures)
