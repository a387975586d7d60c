"""Options that several commands share."""

from typing import Annotated

import typer

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster. Default: all local cores.")
]
