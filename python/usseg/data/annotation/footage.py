"""What the camera saw."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from PIL import Image, ImageOps


class Shot(NamedTuple):
    """One frame."""

    time: float
    """Seconds on the camera's clock."""
    picture: Callable[[], Image.Image]
    """Makes the upright picture, which is slow enough to be worth skipping."""


def video_shots(path: Path) -> Iterator[Shot]:
    """A video's frames, timed by their own stamps from the first one. Its sound is never read."""
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise ValueError(f"{path} holds no video; give the camera's file, or a folder of PNG masks")
            stream, start = container.streams.video[0], None
            # AVI stamps frames in the order stored, which B-frames make another than the order shown.
            slots = iter(_stored_stamps(path) if container.format.name == "avi" else [])
            for frame in container.decode(stream):
                frame.pts = next(slots, frame.pts)
                if (time := frame.time) is None:
                    raise ValueError(f"{path} has no time stamps; put it in a container such as MP4")
                start = time if start is None else start
                yield Shot(time - start, partial(_as_shown, frame, float(stream.sample_aspect_ratio or 1)))
    except av.FFmpegError as error:
        raise ValueError(f"{path} cannot be read as video: {error.strerror}; save it as MP4") from error


def _stored_stamps(path: Path) -> list[int | None]:
    with path.open("rb") as file, av.open(file, "r") as container:
        return [packet.dts for packet in container.demux(video=0) if packet.size]


def _as_shown(frame: av.VideoFrame, pixel_width: float) -> Image.Image:
    """With square pixels, and turned and flipped as a player would."""
    picture = frame.to_image(width=round(frame.width * pixel_width))
    matrix: Any = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return picture
    # A stored (x, y) is shown at (a·x + c·y, b·x + d·y).
    (a, b), (c, d) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]
    if abs(b) > abs(a):
        picture, a, d = picture.transpose(Image.Transpose.TRANSPOSE), c, b
    picture = ImageOps.mirror(picture) if a < 0 else picture
    return ImageOps.flip(picture) if d < 0 else picture
