"""`mot-assoc warmup`."""

import sys

from mot_assoc.cli.output import progress


def warmup_command() -> None:
    """Compile all code now, in up to five processes, so that no later run waits."""
    print("Compiling all that is not yet kept.", file=sys.stderr)
    with progress("Compiling") as report:
        from mot_assoc.pipeline.warmup import warmup

        warmup(report)
    print("Everything is compiled and kept.", file=sys.stderr)
