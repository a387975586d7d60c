"""Add a file format, a sensor and a motion model of your own, from outside the package.

python scripts/examples/own_parts.py
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from filterpy.kalman import KalmanFilter

from mot_assoc import FusionTracker, evaluate
from mot_assoc.adapters import FilterpyMotion
from mot_assoc.formats import registry
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.table import as_table
from mot_assoc.fusion import Sensor


class Toy(MotFormat):
    """A format of boxes needs only these two methods."""

    name, suffix = "toy", ".toy"

    def recognises(self, document):
        return document.suffix == self.suffix

    def read_rows(self, document):
        rows = [[each["frame"], each["id"], *each["box"]] for each in json.loads(document.data.read_bytes())]
        return as_table(rows, str(document.data))


class Mirror(Sensor):
    """For rig files, add it to `fusion.saving.SENSORS`. Its `columns` are the headings of its log."""

    columns = ("minus_x", "minus_y")

    def measure(self, bodies):
        return -bodies.positions

    def locate(self, measurements, rotation):
        return -measurements


def own_motion() -> FilterpyMotion:
    """The filter's H and R are not used. With a fixed `step`, a gap counts as 1,000 steps at most."""
    mine = KalmanFilter(dim_x=4, dim_z=2)  # x, vx, y, vy
    mine.F, mine.Q, mine.P = np.kron(np.eye(2), [[1, 0.1], [0, 1]]), 0.01 * np.eye(4), 100 * np.eye(4)
    return FilterpyMotion(mine, positions=(0, 2), velocities=(1, 3), step=0.1)


def main() -> None:
    registry.FORMATS.insert(0, Toy())  # before those that read any table
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "walk.toy")
        path.write_text('[{"frame": 1, "id": 7, "box": [0, 0, 40, 100]}]')
        print("HOTA", evaluate(path, path).combined["HOTA"])
    registry.FORMATS.pop(0)

    tracker = FusionTracker({"mirror": Mirror((0.1, 0.1))}, motion=own_motion())
    print("Position", *tracker.update("mirror", [[3, 4]], timestamp=0).all_tracks.positions[0].round(3))


if __name__ == "__main__":
    main()
