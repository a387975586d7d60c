"""`mot-assoc fuse log` and `mot-assoc demo --fusion`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from mot_assoc.cli.output import print_table, printable, progress


def fuse_log_command(
    rig: Annotated[Path, typer.Argument(metavar="RIG.toml", help="The sensors and their CSV logs.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file of tracks to write.")],
) -> None:
    """Fuse the CSV logs of a rig's sensors."""
    with progress("Fusing") as report:
        from mot_assoc.pipeline.fuse_logs import fuse_logs

        fused = fuse_logs(rig, out, report)
    summary = f"Wrote {fused.tracks['id'].nunique()} track(s) from {fused.n_scans} scan(s) to {out}"
    for line in (*fused.notes, summary):
        print(printable(line), file=sys.stderr)


def fusion_demo(seed: int, out: Path | None) -> None:
    with progress("Fusing a simulated drive") as report, tempfile.TemporaryDirectory() as scratch:
        from mot_assoc.pipeline.fuse_logs import fuse_logs
        from mot_assoc.pipeline.rig_simulation import matched_errors, simulate_rig

        name = f"simulated-drive-{seed}"
        folder = (out or Path(scratch)) / name
        truth = simulate_rig(folder, seed=seed)
        tracks = fuse_logs(folder / "rig.toml", folder / "tracks.csv", report).tracks
        errors = matched_errors(truth, tracks)
    counts = [str(table["id"].nunique()) for table in (truth, tracks)]
    rmse = [f"{value:.2f}" for value in (errors**2).mean(axis=0) ** 0.5]
    print_table(
        ["Scene", "Objects", "Tracks", "Recall", "RMSE x", "y", "vx", "vy"],
        [[name, *counts, f"{100 * len(errors) / len(truth):.1f}", *rmse]],
    )
