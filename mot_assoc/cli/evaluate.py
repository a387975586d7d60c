"""`mot-assoc eval`."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mot_assoc.cli.options import Columns, FrameRate, ImageSize, Scheduler, TruthColumns, parsed_size
from mot_assoc.cli.output import print_scores, print_side_by_side, progress
from mot_assoc.errors import InputError, choose

if TYPE_CHECKING:
    from mot_assoc.metrics.scores import Scores


def eval_command(
    truth: Annotated[Path, typer.Argument(help="Ground truth: a file, a folder or a zip.")],
    results: Annotated[
        list[Path], typer.Argument(help="For each tracker: a file, or a folder or zip of them.")
    ],
    protocol: Annotated[
        str, typer.Option(metavar="NAME", help="auto, MOT15, MOT16, MOT17, MOT20, KITTI, VisDrone or UAVDT.")
    ] = "auto",
    sequences: Annotated[
        str, typer.Option(metavar="GLOB", help="Score only these, such as '*-FRCNN'.")
    ] = "*",
    classes: Annotated[
        str | None, typer.Option(metavar="NAME", help="all, one class, or several with commas.")
    ] = None,
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="iou, iou_oriented, oks, mask, iou_3d or euclidean.")
    ] = "iou",
    threshold: Annotated[
        float | None,
        typer.Option(metavar="VALUE", help="The least IoU of a match (0.5), or its largest distance."),
    ] = None,
    sigmas: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="For oks: one, or one for each keypoint.")
    ] = None,
    columns: Columns = None,
    truth_columns: TruthColumns = None,
    frame_rate: FrameRate = None,
    image_size: ImageSize = None,
    backend: Annotated[
        str, typer.Option(metavar="NAME", help="Who counts: native or motmetrics.")
    ] = "native",
    as_json: Annotated[bool, typer.Option("--json", help="Print every field as JSON.")] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every field as CSV.")] = None,
    events: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every error as CSV.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page to explore.")] = None,
    over: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Images or videos, for crops in the report.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Score results against ground truth: HOTA, CLEAR and Identity, as TrackEval does.

    With --metric euclidean, rows may go by time, and the scores include GOSPA, RMSE and NEES.

    --json prints "protocol", "combined", "sequences" and perhaps "classes"; for several trackers, one such
    object under each name. --csv has a row for each tracker, class and sequence. Without a seqLength, a
    sequence ends at the last frame of either side. As in TrackEval, one with an empty side has CLR_Frames 0,
    and one without truth has MOTA 0.

    --backend motmetrics has no HOTA, and does not go with several classes, --events or --report.
    """
    by_motmetrics = choose("--backend", backend, {"native": False, "motmetrics": True})
    if by_motmetrics and (events or report):
        raise InputError("--events and --report explain the native backend's counts; leave out --backend")
    if over and not report:
        raise InputError("--over gives the report its crops; add --report FILE.html")
    with progress("Scoring") as on_progress:
        from mot_assoc.formats import score_tables
        from mot_assoc.pipeline.evaluation import PartlyScoredError, evaluate

        score_tables.check_outputs([truth, *results], [path for path in (csv, events, report) if path])
        run = partial(
            evaluate,
            protocol=protocol,
            sequences=sequences,
            classes=classes,
            metric=metric,
            threshold=threshold,
            sigmas=None if sigmas is None else _parsed_sigmas(sigmas),
            image_size=parsed_size(image_size),
            frame_rate=frame_rate,
            columns=columns,
            truth_columns=truth_columns,
        )
        trackers, keep = {}, by_motmetrics or bool(events or report)
        try:
            for name, path in _by_name(results).items():
                trackers[name] = run(truth, path, events=keep, scheduler=scheduler, progress=on_progress)
        except PartlyScoredError as error:
            if not (as_json or by_motmetrics):
                print_scores(error.scores, combined=False)  # a total of some would pass for that of all
            raise
    if by_motmetrics:
        from mot_assoc.adapters.motmetrics import rescore_with_motmetrics

        trackers = {name: rescore_with_motmetrics(scores) for name, scores in trackers.items()}
    _print(trackers, as_json)
    for target, write in (
        (csv, score_tables.write_fields),
        (events, score_tables.write_events),
        (report, partial(_write_report, over=over)),
    ):
        if target:
            write(target, trackers)
            print(f"Wrote {target}", file=sys.stderr)


def _parsed_sigmas(text: str) -> list[float]:
    try:
        return [float(each) for each in text.split(",")]
    except ValueError:
        raise InputError(f"--sigmas must be numbers with commas between; got {text!r}") from None


def _by_name(results: list[Path]) -> dict[str, Path]:
    """Each tracker goes by its file or folder, or by its whole path where those are alike."""
    short = {Path(os.path.normpath(path.absolute())).name: path for path in results}
    return short if len(short) == len(results) else {str(path): path for path in results}


def _print(trackers: dict[str, Scores], as_json: bool) -> None:
    first, *others = trackers.values()
    if as_json:
        print(
            json.dumps(
                {name: each.as_dict() for name, each in trackers.items()} if others else first.as_dict()
            )
        )
    elif others:
        print_side_by_side(trackers)
    else:
        print_scores(first)


def _write_report(path: Path, trackers: dict[str, Scores], over: Path | None) -> None:
    from mot_assoc.viz.report import write_report

    write_report(path, trackers, over)
