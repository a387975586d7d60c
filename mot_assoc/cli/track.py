"""`mot-assoc track` and `mot-assoc demo`."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mot_assoc.cli.fuse_log import fusion_demo
from mot_assoc.cli.options import Scheduler
from mot_assoc.cli.output import print_scores, progress

if TYPE_CHECKING:
    from mot_assoc.pipeline.run import Run


def track_command(
    path: Annotated[
        Path, typer.Argument(help="A split folder, a sequence folder, a detection file or a zip.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for <sequence>.txt.")],
    solver: Annotated[str | None, typer.Option(metavar="NAME", help="auto, munkres or greedy.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Settings, as TOML.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="For recorded video: use hindsight.")] = False,
    frame_rate: Annotated[
        float | None, typer.Option(metavar="FPS", help="Default: from seqinfo.ini, or else 30.")
    ] = None,
    embeddings: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Appearance vectors: a .npy file, or a folder of them."),
    ] = None,
    camera_motion: Annotated[
        Path | None, typer.Option(metavar="PATH", help="An affine transform per frame: a file or a folder.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Track detections in MOTChallenge format, and print the scores where there is ground truth."""
    with progress("Tracking") as report:
        from mot_assoc.pipeline.run import track_files
        from mot_assoc.tracking.settings import Settings

        settings = Settings.load(config) if config else Settings()
        settings = replace(settings, solver=solver or settings.solver)
        run = track_files(
            path,
            out,
            settings,
            offline=offline,
            scheduler=scheduler,
            frame_rate=frame_rate,
            embeddings=embeddings,
            camera_motion=camera_motion,
            protected=(config,) if config else (),
            progress=report,
        )
    if run.files:
        print(f"Wrote {len(run.files)} result file{'s' * (len(run.files) > 1)} to {out}", file=sys.stderr)
    if offline and run.scores:
        print("Offline: these scores use later frames, so compare them only with other offline results.")
    _show(run)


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


def _show(run: "Run") -> None:
    from mot_assoc.pipeline.workers import raise_failures

    if run.scores:
        print_scores(run.scores, combined=not run.failures)
    raise_failures(run.failures)
