"""`mot-assoc tune`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mot_assoc.cli.options import Columns, FrameRate, ImageSize, Scheduler, TruthColumns, parsed_size
from mot_assoc.cli.output import print_table, progress

if TYPE_CHECKING:
    from mot_assoc.metrics.tally import Fields

_FIELDS = ("HOTA", "MOTA", "IDF1")


def tune_command(
    path: Annotated[
        Path, typer.Argument(help="Sequences with detections and ground truth, or detections with --truth.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The settings file to write, for --config.")],
    truth: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Ground truth, as `eval` takes it.")
    ] = None,
    columns: Columns = None,
    truth_columns: TruthColumns = None,
    frame_rate: FrameRate = None,
    image_size: ImageSize = None,
    trials: Annotated[int, typer.Option(min=1, help="How many in all, with those of earlier runs.")] = 400,
    hold_out: Annotated[
        str | None, typer.Option(metavar="GLOB", help="Sequences not to fit to. Default: every third video.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Settings to start from.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Fit the offline pass instead.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """Fit the tracker's settings and constants to your own sequences. Run it again to resume.

    The settings tried are score_scale, camera, report_predicted, max_lost_seconds, min_score and
    class_matching, unless --config gives them. Sequences with the same truth are held out together. Trials
    are kept in FILE.trials, where those of other data, rules or code are left alone.
    """
    with progress("Tuning") as report:
        from mot_assoc.pipeline.tuning import tune
        from mot_assoc.tracking.settings import Settings

        settings, protected = (Settings.load(config), (config,)) if config else (Settings(), ())
        tuning = tune(
            path,
            out,
            settings,
            truth=truth,
            columns=columns,
            truth_columns=truth_columns,
            frame_rate=frame_rate,
            image_size=parsed_size(image_size),
            trials=trials,
            hold_out=hold_out,
            offline=offline,
            scheduler=scheduler,
            protected=protected,
            progress=report,
        )
    rows = []
    for part, after in tuning.after.items():
        before = tuning.before[part]
        rows += [
            [f"{name} ({part})", *_changes(before.sequences[name], new)]
            for name, new in after.sequences.items()
        ]
        rows.append([f"ALL {part.upper()}", *_changes(before.combined, after.combined)])
    print_table(["Sequence, offline" if offline else "Sequence", *_FIELDS], rows)
    if not tuning.is_better("fitted"):
        print("Found nothing better: the file has the settings that you started from.")
    elif "held out" not in tuning.after:
        print("With one video, none is held out: these gains may not carry over.", file=sys.stderr)
    elif not tuning.is_better("held out"):
        print("Found nothing better on the held-out sequences: keep the settings that you started from.")
    print(f"Wrote {out}", file=sys.stderr)


def _changes(before: Fields, after: Fields) -> list[str]:
    return [f"{100 * before[name]:.2f} -> {100 * after[name]:.2f}" for name in _FIELDS]
