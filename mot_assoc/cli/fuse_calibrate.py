"""`mot-assoc fuse calibrate`."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from mot_assoc.cli.output import print_table, printable, progress

_SHOWN_IN = {
    **dict.fromkeys(("roll", "pitch", "yaw"), (" (degrees)", math.degrees(1))),
    "clock_offset": (" (ms)", 1000.0),
}


def calibrate_command(
    rig: Annotated[Path, typer.Argument(metavar="RIG.toml", help="The sensors and their CSV logs.")],
    out: Annotated[Path, typer.Option(metavar="FIXED.toml", help="The corrected rig file to write.")],
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="SENSOR",
            help="The one whose mounting and clock are right. Default: the first that measures positions.",
        ),
    ] = None,
) -> None:
    """Estimate each sensor's mounting, clock offset and noise from the logs, with no truth."""
    with progress("Calibrating") as report:
        from mot_assoc.pipeline.calibration import calibrate_rig

        estimates = calibrate_rig(rig, out, reference, report).estimates
    rows = []
    for sensor, quantity, stated, value, std in estimates[estimates["why_unchanged"] == ""].to_numpy()[:, :5]:
        unit, factor = _SHOWN_IN.get(quantity, ("", 1.0))
        decimals = max(1 - math.floor(math.log10(std * factor)), 0)
        figures = [f"{each * factor:.{decimals}f}" for each in (stated, value, std)]
        rows.append([f"{sensor} {quantity}{unit}", *figures])
    print_table(["Quantity", "Stated", "Estimate", "Std"], rows)
    for (sensor, why), group in estimates.groupby(["sensor", "why_unchanged"], sort=False):
        if why:
            print(printable(f"{sensor}: {', '.join(group['quantity'])} left unchanged: {why}"))
    print(printable(f"Wrote {out}"), file=sys.stderr)
