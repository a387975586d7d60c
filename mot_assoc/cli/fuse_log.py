"""`mot-assoc fuse log` and `mot-assoc demo --fusion`."""

import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from mot_assoc.cli.output import figure, print_table, printable, progress


def fuse_log_command(
    rig: Annotated[Path, typer.Argument(metavar="RIG.toml", help="The sensors and their CSV logs.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file of tracks to write.")],
    offline: Annotated[bool, typer.Option("--offline", help="Use hindsight: smooth, and fill gaps.")] = False,
) -> None:
    """Fuse the CSV logs of a rig's sensors."""
    with progress("Fusing") as report:
        from mot_assoc.pipeline.fuse_logs import fuse_logs

        fused = fuse_logs(rig, out, report, offline=offline)
    rows = [
        [
            f"{sensor} {column}".strip(),
            *(f"{each:.3g}".replace("nan", "-") for each in (mean, spread, stated)),
            f"{joined:.0%}",
            f"{chance:.2f}",
            f"{clutter:.1f}",
        ]
        for sensor, column, mean, spread, stated, joined, chance, clutter in fused.residuals.to_numpy()
    ]
    with redirect_stdout(sys.stderr):  # the tracks may be going there
        print_table(["Residuals", "Mean", "Spread", "Stated", "Joined", "Pd", "Clutter"], rows)
    summary = f"Wrote {fused.tracks['id'].nunique()} track(s) from {fused.n_scans} scan(s) to {out}"
    for line in (*fused.notes, summary):
        print(printable(line), file=sys.stderr)


def fusion_demo(seed: int, out: Path | None) -> None:
    with progress("Fusing a simulated drive") as report, tempfile.TemporaryDirectory() as scratch:
        from mot_assoc.pipeline.evaluation import evaluate
        from mot_assoc.pipeline.fuse_logs import fuse_logs
        from mot_assoc.pipeline.rig_simulation import MATCH_DISTANCE, simulate_rig

        name = f"simulated-drive-{seed}"
        folder = (out or Path(scratch)) / name
        truth = simulate_rig(folder, seed=seed)
        fuse_logs(folder / "rig.toml", folder / "tracks.csv", report)
        fields = evaluate(truth, folder / "tracks.csv", metric="euclidean", threshold=MATCH_DISTANCE).combined
    errors = [figure(fields[key]) for key in ("GOSPA", "RMSE", "RMSE_velocity")]
    print_table(
        ["Scene", "Objects", "Tracks", "Recall", "GOSPA", "RMSE", "RMSE vel"],
        [[name, str(fields["GT_IDs"]), str(fields["IDs"]), f"{100 * fields['CLR_Re']:.1f}", *errors]],
    )
