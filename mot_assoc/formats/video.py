"""Video files through PyAV, and folders of images, a picture at a time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mot_assoc.errors import InputError, require
from mot_assoc.files import PathLike, atomic_path
from mot_assoc.formats.source import existing
from mot_assoc.pictures.pixels import as_8_bit

type Image = NDArray[np.uint8]  # height x width x RGB

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".3gp"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".hevc", ".gif"),
)
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_BT709, _LIMITED_RANGE = 1, 1  # FFmpeg's numbers for the usual colours of video


@dataclass(frozen=True)
class Video:
    path: Path
    size: tuple[int, int]  # width and height, as a player shows it
    frame_rate: float | None
    length: int | None  # from the header, and so only an estimate
    files: tuple[Path, ...] = ()  # where it is a folder of images

    def pictures(self) -> Iterator[Image]:
        for number, image in enumerate(
            map(read_image, self.files) if self.files else _decoded(self.path), start=1
        ):
            _check_size(image, self.size, f"frame {number} of {self.path}")
            yield image


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def open_video(path: PathLike) -> Video:
    file = existing(Path(path))
    if not file.is_file():
        raise InputError(f"{file} must be a video file")
    first = next(_decoded(file), None)
    if first is None:
        raise InputError(f"{file} holds no pictures")
    with _opened(file) as (container, stream):
        # A bare stream has no timestamps to average, and FFmpeg then says 25.
        declared = stream.codec_context.framerate if container.format.name in ("h264", "hevc") else None
        rate = float(declared or stream.average_rate or stream.guessed_rate or 0)
        length = stream.frames or round((container.duration or 0) / _pyav().time_base * rate)
    return Video(file, (first.shape[1], first.shape[0]), rate or None, length or None)


def image_files(folder: Path) -> list[Path]:
    """Those in the folder, or in its `img1`, with 2 before 10."""
    folder = folder / "img1" if (folder / "img1").is_dir() else folder
    files = [
        file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and file.name[0] != "."
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def open_pictures(path: Path) -> Video:
    """A video file, or a folder of images."""
    if not path.is_dir():
        return open_video(path)
    if not (files := image_files(path)):
        raise InputError(f"{path} holds no images")
    height, width = read_image(files[0]).shape[:2]
    return Video(path, (width, height), None, len(files), tuple(files))


def read_image(file: Path) -> Image:
    cv2 = require("cv2", "opencv-python-headless")
    image = cv2.imread(str(file), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise InputError(f"{file} cannot be read as an image")
    return as_8_bit(image, image)


def write_video(path: PathLike, pictures: Iterable[Image], frame_rate: float) -> None:
    """H.264 in MP4, with the index at the front, so that a browser can start before it has it all."""
    av, stream = _pyav(), None
    with atomic_path(path) as scratch:
        try:
            with av.open(
                str(scratch.absolute()), "w", "mp4", options={"movflags": "+faststart"}
            ) as container:
                for number, image in enumerate(pictures):
                    if stream is None:
                        size = image.shape[1], image.shape[0]
                        stream = _add_h264(container, size, frame_rate)
                    _check_size(image, size, f"picture {number + 1}")  # PyAV would stretch it
                    frame = av.VideoFrame.from_ndarray(image, format="rgb24")
                    frame = frame.reformat(format=stream.codec_context.pix_fmt, dst_colorspace="ITU709")
                    frame.pts = number
                    container.mux(stream.encode(frame))
                if stream is None:
                    raise InputError(f"there are no pictures to write to {path}")
                container.mux(stream.encode())
        except av.FFmpegError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from None


def _add_h264(container: Any, size: tuple[int, int], frame_rate: float) -> Any:
    if "libx264" not in _pyav().codecs_available:
        raise InputError("this build of PyAV cannot write H.264; install the one from pip")
    rate = Fraction(frame_rate).limit_denominator(1001)  # NTSC's 30000/1001 stays exact
    stream = container.add_stream("libx264", rate, options={"preset": "veryfast", "crf": "20"})
    codec = stream.codec_context
    codec.width, codec.height = size
    # Every browser plays 4:2:0, but it shares a colour among 2 x 2 pixels, and so has no odd sizes.
    codec.pix_fmt = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
    # Without these, each player makes its own guess.
    codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
    codec.color_range = _LIMITED_RANGE
    return stream


def _decoded(path: Path) -> Iterator[Image]:
    with _opened(path) as (container, stream):
        end = 0.0  # of what any stream has held so far, in seconds
        for packet in container.demux():
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index != stream.index:
                continue
            if packet.is_corrupt:
                raise InputError(f"{path} is damaged or cut short")
            for frame in packet.decode():
                # A phone stores its pictures as the sensor lay, with the turn that a player must make.
                yield np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)).copy()
        # Matroska has no index of its packets, so only its stated duration shows that some are missing.
        duration = (container.duration or 0) / _pyav().time_base
        if "matroska" in container.format.name and end < duration - 2 / float(stream.guessed_rate or 1):
            raise InputError(f"{path} is damaged or cut short: it ends at {end:.2f} s of {duration:.2f}")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    av = _pyav()
    try:
        # FFmpeg would take a name with a colon as an address, and follow those in a playlist.
        options = {"protocol_whitelist": "file"}
        with av.open(str(path.absolute()), options=options) as container:
            if not container.streams.video or container.format.name == "tty":  # it shows text as a film
                raise InputError(f"{path} holds no video")
            yield container, container.streams.best("video")
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a video: {error.strerror}") from None


def _check_size(image: Image, size: tuple[int, int], name: str) -> None:
    if image.shape[1::-1] != size:
        raise InputError(f"{name} is not {size[0]} x {size[1]}, as the first is")


def _pyav() -> Any:
    return require("av", "av opencv-python-headless")  # every job on video needs both
