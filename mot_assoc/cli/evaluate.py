"""`mot-assoc eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mot_assoc.cli.output import print_scores, progress


def eval_command(
    truth: Annotated[Path, typer.Argument(help="Ground truth: a file, a folder or a zip.")],
    results: Annotated[Path, typer.Argument(help="A result file, or a folder or zip of <sequence>.txt.")],
    protocol: Annotated[
        str,
        typer.Option(metavar="NAME", help="Ground-truth rules: auto, MOT15, MOT16, MOT17, MOT20 or KITTI."),
    ] = "auto",
    sequences: Annotated[
        str, typer.Option(metavar="GLOB", help="Score only these sequences, such as '*-FRCNN'.")
    ] = "*",
    classes: Annotated[
        str | None, typer.Option(metavar="NAME", help="For KITTI: car (the default) or pedestrian.")
    ] = None,
    metric: Annotated[str, typer.Option(metavar="NAME", help="iou, iou_3d or euclidean.")] = "iou",
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="VALUE", help="The least IoU of a match (default 0.5), or its largest distance."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every field as JSON.")] = False,
) -> None:
    """Score results against ground truth: HOTA, CLEAR and Identity, as TrackEval does."""
    with progress("Scoring") as report:
        from mot_assoc.pipeline.evaluation import evaluate

        scores = evaluate(
            truth,
            results,
            protocol=protocol,
            sequences=sequences,
            classes=classes,
            metric=metric,
            threshold=threshold,
            progress=report,
        )
    if as_json:
        print(json.dumps(scores.as_dict()))
    else:
        print_scores(scores)
