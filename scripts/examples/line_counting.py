"""Count the objects that cross a line in a simulated video, with a detector of your own.

    pip install ".[video,supervision]" && python scripts/examples/line_counting.py

Two bright squares drive down and one drives up, and a threshold stands in for the detector. The tracks' boxes
are filtered, so they jitter less across a line than a detector's do.
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import supervision as sv

from mot_assoc import track_video
from mot_assoc.formats.video import write_video


def picture(step: int) -> np.ndarray:
    image = np.zeros((240, 320, 3), np.uint8)
    for left, top in [(40, 10 + 3 * step), (140, 30 + 3 * step), (240, 200 - 3 * step)]:
        image[top : top + 30, left : left + 30] = 255
    return image


def detector(image: np.ndarray) -> tuple[list, None, None]:
    """Boxes, scores and classes of an RGB picture. For a model that wants BGR, pass `image[..., ::-1]`."""
    blobs = cv2.connectedComponentsWithStats(np.uint8(image[..., 0] > 128))[2][1:]
    return [(x, y, x + w, y + h) for x, y, w, h, _ in blobs], None, None


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "road.mp4")
        write_video(video, map(picture, range(55)), frame_rate=30)
        tracks = track_video(video, detector)
    line = sv.LineZone(sv.Point(0, 120), sv.Point(320, 120))
    for _, rows in tracks.groupby("frame"):
        boxes = rows[["x1", "y1", "x2", "y2"]].to_numpy()
        line.trigger(sv.Detections(boxes, tracker_id=rows["id"].to_numpy()))
    print(f"{line.in_count} up, {line.out_count} down")


if __name__ == "__main__":
    main()
