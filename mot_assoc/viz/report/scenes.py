"""One class of one sequence, as the page needs it: a view, and each tracker's paths and errors."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.formats.times import as_seconds
from mot_assoc.metrics.comparison import Side
from mot_assoc.metrics.events import Account
from mot_assoc.metrics.runs import Runs, error_runs, path_order
from mot_assoc.viz.outlines import Outlines, outlines_of
from mot_assoc.viz.report.packing import Blobs

USUAL_RATE = 30.0
MOST_FRAMES = 1_000_000  # a longer span is played by the frames that hold something
STEPS, STEPS_IN_REACH = 8192, 64  # of a stored coordinate, across the view; and in the distance of a match
FARTHEST, MISSING = 2**29, -(2**30)  # in steps
STRAY_SHARE, STRAY_BEYOND = 0.05, 3.0  # at most that share of boxes is stray, by as many sizes of the rest


@dataclass
class Scene:
    label: str
    sequence: str
    accounts: list[Account | None]  # for each tracker
    crops: dict[tuple[int, int], str] = field(default_factory=dict)  # by tracker and error, as data URLs

    @cached_property
    def given(self) -> list[Account]:
        return [each for each in self.accounts if each]

    @cached_property
    def errors(self) -> list[Runs | None]:
        return [error_runs(each) if each else None for each in self.accounts]

    @property
    def from_above(self) -> bool:
        return any(each.measure.metric in ("euclidean", "iou_3d") for each in self.given)

    def packed(self, blobs: Blobs) -> dict[str, Any]:
        about: dict[str, Any] = {"class": self.label, "sequence": self.sequence, "fromAbove": self.from_above}
        if not self.given:
            return about | {"home": [0, 0, 1, 1], "runs": [None] * len(self.accounts)}
        sides = [
            [
                outlines_of(side, account.measure.metric)
                for side in (account.comparison.truth, account.comparison.results)
            ]
            if account
            else []
            for account in self.accounts
        ]
        home, measure = self._home([each for each in sides if each]), self.given[0].measure
        unit = float((home[2:] - home[:2]).max()) / STEPS
        if measure.metric == "euclidean":
            unit = max(min(unit, measure.threshold / STEPS_IN_REACH), 8 * STEPS * unit / FARTHEST)
        runs = []
        for place, (account, errors) in enumerate(zip(self.accounts, self.errors, strict=True)):
            crops = {error: url for (tracker, error), url in self.crops.items() if tracker == place}
            runs.append(
                account
                and errors
                and self._run(account, errors, sides[place], home[:2], unit, blobs) | {"crops": crops}
            )
        return about | {"home": home.tolist(), "unit": unit, "runs": runs}

    def _home(self, sides: list[list[Outlines]]) -> Floats:
        """The image; or else what holds the truth, or failing that the results, but for a few strays."""
        if (size := self.given[0].clip.image_size) and not self.from_above:
            return np.array([0, 0, *size], float)
        for side in zip(*sides, strict=True):
            points = np.vstack([each.points for each in side])
            if len(points := points[np.isfinite(points).all(axis=1)]):
                low, high = np.quantile(points, [STRAY_SHARE, 1 - STRAY_SHARE], axis=0)
                reach = STRAY_BEYOND * (high - low).max()
                points = points[((points >= low - reach) & (points <= high + reach)).all(axis=1)]
                low, high = points.min(axis=0), points.max(axis=0)
                margin = 0.03 * (high - low).max() or 1.0
                return np.concatenate([low - margin, high + margin])
        return np.array([0.0, 0, 1, 1])

    def _run(
        self,
        account: Account,
        errors: Runs,
        outlines: list[Outlines],
        origin: Floats,
        unit: float,
        blobs: Blobs,
    ) -> dict[str, Any]:
        truth, results, matched = account.comparison.truth, account.comparison.results, account.matches.result
        frames, clock = self._clock(account)
        objects = np.full(len(results) + 1, -1)
        objects[matched] = truth.ids
        partners = (np.append(results.ids, -1)[matched], objects[:-1])
        packed = [
            _packed_side(side, frames, partner, shapes, origin, unit, blobs)
            for side, partner, shapes in zip((truth, results), partners, outlines, strict=True)
        ]
        listed = {name: blobs.add(column) for name, column in errors._asdict().items()}
        return {"clock": clock, "truth": packed[0], "results": packed[1], "errors": listed}

    def _clock(self, account: Account) -> tuple[Ints, dict[str, Any]]:
        """The frames to play; and their numbers or times, listed or as a range."""
        times, clip = account.comparison.times, account.clip
        if times is not None:
            are_dates = times.dtype.kind != "f"
            if are_dates:
                times = as_seconds(pd.to_datetime(times, utc=True))
            return np.arange(len(times)), {"kind": "date" if are_dates else "time", "values": times.tolist()}
        used = [
            side.frames for each in self.given for side in (each.comparison.truth, each.comparison.results)
        ]
        frames = np.unique(np.concatenate(used))
        if clip.counts_milliseconds:
            return frames, {"kind": "time", "values": (frames / 1000).tolist()}
        stride = int(np.gcd.reduce(np.diff(frames))) if len(frames) > 10 else 1
        ends = np.concatenate([frames, np.array(clip.frames or (), np.int64)])
        clock = {"kind": "frame", "rate": clip.frame_rate or USUAL_RATE}
        if len(ends) == 0 or np.ptp(ends) // stride >= MOST_FRAMES:
            return frames, clock | {"values": frames.tolist()}
        first = int(ends.min() + (frames[:1].sum() - ends.min()) % stride)
        frames = np.arange(first, ends.max() + 1, stride)
        return frames, clock | {"first": first, "stride": stride, "count": len(frames)}


def _packed_side(
    side: Side, frames: Ints, partners: Ints, outlines: Outlines, origin: Floats, unit: float, blobs: Blobs
) -> dict[str, Any]:
    """Path after path, so that neighbouring rows differ little."""
    order = path_order(side)
    outlines = outlines.at(order)
    steps = np.rint((outlines.points - origin) / unit).clip(-FARTHEST, FARTHEST)
    return {
        "labels": [str(label) for label in side.labels.tolist()],
        "kind": outlines.kind,
        "id": blobs.add(side.ids[order]),
        "tick": blobs.add(np.searchsorted(frames, side.frames[order])),
        "partner": blobs.add(partners[order]),
        "size": blobs.add(outlines.counts),
        "xy": blobs.add(np.nan_to_num(steps, nan=MISSING), 2 * outlines.usual_count),
    }
