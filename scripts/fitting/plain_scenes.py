"""Simple simulated scenes whose right tracks are beyond doubt. The tests require them, and so does the fit.

Boxes have 1 px of noise and score 0.8 to 0.92, at 30 frames a second, unless a scene says otherwise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from mot_assoc import Settings
from mot_assoc.tracking.replay import Recording, replay

IMAGE = (1920, 1080)
FALSE = -1  # who a false alarm belongs to
PERSON, CAR, TRUCK = 0, 2, 7


@dataclass
class Scene:
    """Add objects with `add`; then `faults` is 0 if each has one id of its own, and false alarms have
    none.
    """

    seed: int = 0
    settings: Settings = field(default_factory=Settings)
    parts: list[np.ndarray] = field(default_factory=list)
    patience: dict[int, int] = field(default_factory=dict)

    def add(self, who, x, y, size=(40, 100), first=1, score=(0.8, 0.92), label=-1, cut=None, patience=0):
        """`x` and `y` are the left and top in each frame. `patience` is how many boxes may go without an
        id.
        """
        rng = np.random.default_rng([self.seed, len(self.parts)])
        x, y = np.broadcast_arrays(x, y)
        boxes = np.column_stack([x, y, x + size[0], y + size[1]]) + rng.normal(0, 1, (len(x), 4))
        boxes = cut(boxes) if cut else boxes
        columns = np.broadcast_arrays(first + np.arange(len(x)), who, rng.uniform(*score, len(x)), label)
        rows = np.column_stack([*columns, boxes])
        self.parts.append(rows[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 4])
        self.patience[who] = max(patience, self.patience.get(who, 0))
        return self

    def bystanders(self, count, n_frames):
        for each in range(count):
            self.add(100 + each, np.full(n_frames, 200.0 + 150 * each), 900)
        return self

    def finished(self):
        rows = np.vstack(self.parts)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        frames, self.who, labels = (rows[:, column].astype(np.int64) for column in (0, 1, 3))
        self.recording = Recording(
            frames, rows[:, 4:].copy(), rows[:, 2].copy(), int(frames[-1]), classes=labels
        )
        return self

    def faults(self, model=None):
        ids = replay(self.recording, replace(self.settings, model=model or {})).outcomes["id"]
        pairs = set(zip(self.who[ids > 0].tolist(), ids[ids > 0].tolist(), strict=True))
        faults = 2 * len(pairs) - len({who for who, _ in pairs} - {FALSE}) - len({each for _, each in pairs})
        for who, patience in self.patience.items():
            if who != FALSE:
                faults += np.log1p(max((ids[self.who == who] < 0).sum() - patience, 0))
        return float(faults)


def steps(*legs):
    """The distance covered by each frame, for legs of (frames, distance a frame)."""
    return np.cumsum(np.concatenate([np.full(count, float(pace)) for count, pace in legs]))


def within_image(boxes):
    return np.clip(boxes, 0, IMAGE * 2)


def behind(left, right):
    """What shows of a box that passes behind something from `left` to `right`, if that is 25 px or more."""

    def cut(boxes):
        before = boxes[:, 0] + boxes[:, 2] < left + right
        boxes[before, 2], boxes[~before, 0] = (
            np.minimum(boxes[before, 2], left),
            np.maximum(boxes[~before, 0], right),
        )
        boxes[boxes[:, 2] - boxes[:, 0] < 25, 2] = -np.inf
        return boxes

    return cut


def scenes(seed: int = 0) -> dict[str, Scene]:
    return {name: scene.finished() for name, scene in _scenes(seed)}


def _scenes(seed: int) -> Iterator[tuple[str, Scene]]:
    def new(**settings):
        return Scene(seed, Settings(**settings))

    still = np.zeros(90)
    for others in (0, 6):
        crowd = f", {others} others"
        yield "a lamp post" + crowd, new().add(FALSE, still, 0, score=(0.05, 0.2)).bystanders(others, 90)
        yield "a short track" + crowd, new().add(1, steps((3, 2)), 0, first=60).bystanders(others or 1, 90)
        scores = np.where((np.arange(90) >= 30) & (np.arange(90) < 60), 0.15, 0.85)
        yield (
            "a weak stretch" + crowd,
            new().add(1, steps((90, 2)), 0, score=(scores, scores + 0.05)).bystanders(others, 90),
        )
        for gap in (15, 45):
            scene = new().add(1, steps((60, 2)), 0).add(1, 120 + 2 * gap + steps((20, 2)), 0, first=61 + gap)
            yield f"a gap of {gap}" + crowd, scene.bystanders(others, 80 + gap)
        for name, gap, x, y in (
            ("far away", 0, 500, 0),
            ("in the next lane", 0, 0, 70),
            ("later in the next lane", 10, 0, 70),
            ("later and far", 30, 400, 0),
        ):
            scene = new().add(1, steps((60, 5)), 0, (100, 50))
            scene.add(2, 300 + 5 * gap + x + steps((30, 5)), y, (100, 50), first=61 + gap, patience=1)
            yield f"a newcomer {name}" + crowd, scene.bystanders(others, 90 + gap)
        for size, pace in ((20, 30), (12, 50)):
            flight = steps((30, 0), (25, pace))
            scene = new().add(1, 0.8 * flight, 800 - 0.6 * flight, (size, size), patience=2)
            yield f"a ball kicked at {pace}" + crowd, scene.bystanders(others, 55)
        time = np.arange(50.0)
        scene = new().add(1, 25 * time, 800 - 40 * time + 0.8 * time**2, (20, 20), patience=2)
        yield "a thrown ball" + crowd, scene.bystanders(others, 50)
    yield "a middling score", new().add(1, steps((60, 2)), 0, score=(0.5, 0.6), patience=10)
    for scale, score in (("flags", (1, 1)), ("logits", (-3, -2)), ("percent", (80, 92))):
        yield (
            f"scores as {scale}",
            new()
            .add(1, steps((40, 2)), 0, score=score, patience=3)
            .add(2, still[:40], 300, score=score, patience=3),
        )
    yield "ranked low scores", new(score_scale="rank").add(1, steps((40, 2)), 0, score=(0.1, 0.2), patience=3)
    yield (
        "a bouncing ball",
        new().add(1, steps((60, 8)), steps(*[(10, 30), (10, -30)] * 3), (20, 20), patience=10),
    )
    for metric, pace, score in (
        ("iou", 25, 1),
        ("iou", 70, 0.85),
        ("euclidean", 25, 1),
        ("euclidean", 35, 0.85),
    ):
        for count in (1, 5):
            scene = new(metric=metric)
            for who in range(count):
                flight = steps((30, pace * (-1) ** who))
                scene.add(who, flight, 300 * who, (12, 12), 1 + 3 * who, (score, score), patience=6)
            yield f"{count} fast from the start, at {pace}, by {metric}", scene
    for count in (1, 2, 8):
        scene = new()
        for who in range(count):
            scene.add(who, 400 + 170 * who - steps((60, 0), (10, 30), (30, 0)), 50 * who, patience=2)
        yield f"a pan over {count}", scene
    for size in (None, IMAGE):
        for pace in (10, 15):
            scene = new(image_size=size).add(
                1, 500, 1080 - steps((50, pace)), (180, 240), cut=within_image, patience=1
            )
            yield f"entering at {pace}, image {size}", scene
    for pace, width in ((2, 60), (4, 90), (-3, 70)):
        walk = 570 - 60 * pace + steps((120, pace))
        scene = new().add(1, np.full(120, 600 - width / 2), 210, (width, 170))
        yield (
            f"passing behind at {pace}",
            scene.add(2, walk, 205, (60, 160), cut=behind(600 - width / 2, 600 + width / 2)),
        )
    labels = np.where(np.arange(180) % 60 >= 50, TRUCK, CAR)
    yield "a flickering label", new().add(1, np.zeros(180), 0, (120, 80), label=labels)
    scene = new().add(1, still, 0, (80, 100), label=PERSON).add(2, still, 0, (80, 100), first=121, label=CAR)
    yield "a car in a person's place", scene
    yield (
        "a rider",
        new().add(1, steps((60, 4)), 0, (50, 110), label=0).add(2, steps((60, 4)), 20, (55, 100), label=1),
    )
    yield "two who overlap", new().add(1, steps((60, 2)), 0).add(2, 14 + steps((60, 2)), 10, patience=3)
    for score in (0.85, 1.0):
        scene = new().add(1, steps((60, 2)), 0, score=(score, score), patience=60)
        scene.parts.append(scene.parts[0].copy())
        yield f"each box twice, scoring {score}", scene
