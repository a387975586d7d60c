"""Write docs/reference.md from the docstrings of the public names.

python -m scripts.make_reference
"""

import inspect
import math
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs/reference.md"
INTRODUCTION = """# Reference

`python -m scripts.make_reference` makes this page from the docstrings. Names are in `mot_assoc` unless
a heading gives their module. For the options of a command, run it with `--help`."""

SECTIONS = {
    "Tracking": "Tracker Settings Pairs ClassicTracker track track_video track_offline pipeline.tuning.tune",
    "Results": "lifecycle.report.Report Tracks tracking.result.ShapeTracks fusion.FusionTracks",
    "Fusion": """FusionTracker fusion.FusionSettings fusion.Sensor fusion.Bodies
        fusion.PointSensor fusion.BoxSensor fusion.RadarSensor fusion.BearingSensor fusion.GeodeticSensor
        fusion.CameraSensor fusion.TrackSensor fusion.Motion fusion.Estimates fusion.InteractingModels
        fusion.ConstantVelocity fusion.ConstantAcceleration fusion.ConstantTurnRate
        pipeline.fuse_logs.fuse_logs pipeline.calibration.calibrate_rig pipeline.kitti.fuse_kitti""",
    "Scoring": "evaluate metrics.scores.Scores Accumulator gospa viz.report.write_report viz.video.render",
    "Assignment": "assign Matching associate pair_costs assign_batch k_best munkres_steps MunkresStep",
    "Adapters": """adapters.base.Adapter adapters.SupervisionTracker adapters.UltralyticsTracker
        adapters.SortTracker adapters.BoxmotTracker adapters.RosTracker adapters.RosFusionTracker
        adapters.CameraMotionEstimator adapters.FilterpyMotion adapters.linear_sum_assignment adapters.lapjv
        adapters.to_motmetrics adapters.motmetrics_solver""",
    "Errors": "InputError",
}
# The other methods of these are for the filter, or for those who write a model and so read its source.
ONLY_MEMBERS = {"Sensor": ("measure", "locate"), "Motion": ("start", "predict"), "Pairs": ()}
RETURNED = (
    "Report",
    "Tracks",
    "ShapeTracks",
    "FusionTracks",
    "Scores",
    "Matching",
    "Pairs",
)  # nobody builds these


def page() -> str:
    parts = [INTRODUCTION]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for name in names.split():
            parts += entry(name, pkgutil.resolve_name(f"mot_assoc.{name}"))
    return "\n\n".join(parts) + "\n"


def entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### `{name}`"
    call = "" if thing.__name__ in RETURNED else arguments(thing)
    yield (f"`{thing.__name__}({call})`\n\n" if call else "") + markdown(thing.__doc__)
    if inspect.isclass(thing) and (lines := list(members(thing))):
        yield "\n".join(lines)


def members(owner: type) -> Iterator[str]:
    """Those that the class adds. A property without a docstring says enough by its name."""
    seen, plain = [], []
    for name in ONLY_MEMBERS.get(owner.__name__, vars(owner)):
        member = getattr(owner, name, None)
        is_property = isinstance(member, property)
        if name.startswith("_") or member in seen or not (is_property or inspect.isroutine(member)):
            continue
        if any(hasattr(base, name) for base in owner.__bases__):
            continue
        seen.append(member)
        if member.__doc__:
            label = name if is_property else f"{name}({arguments(member)})"
            yield f"- `{label}`: " + re.sub(r"\n(?=.)", "\n  ", markdown(member.__doc__))
        elif is_property:
            plain.append(f"`{name}`")
    if plain:
        yield f"- Also {', '.join(plain)}."


def arguments(thing: Any) -> str:
    """Without types. The keywords that all sensors share are given for `Sensor` alone."""
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return ""
    bases = [base for base in getattr(thing, "__mro__", ())[1:] if base.__name__ == "Sensor"]
    shared = {name for base in bases for name in inspect.signature(base).parameters} - {"noise_std"}
    kept = [
        each.replace(annotation=each.empty)
        for name, each in inspect.signature(thing).parameters.items()
        if name != "self" and name not in shared
    ]
    text = str(inspect.Signature(kept))[1:-1] + (", ..." if shared else "")
    text = re.sub(r"<function (\w+) at \w+>", r"\1", text)
    return text.replace("<factory>", "{}").replace(repr(math.tau), "2*pi")


def markdown(docstring: str) -> str:
    """A section of arguments becomes a list, and each paragraph or item one line."""
    text, *listed = re.split(r"\n\n(?:Args|Attributes):\n", inspect.cleandoc(docstring))
    parts = [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]
    for section in listed:
        items = (" ".join(item.split()).split(": ", 1) for item in re.split(r"\n(?= {4}\S)", section))
        parts.append("\n".join(f"- `{names}`: {meaning}" for names, meaning in items))
    return "\n\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
