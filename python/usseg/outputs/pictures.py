"""Images and masks as PNGs and video."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

_ENCODERS = {"gif": ("gif", "pal8", {}), "mp4": ("libx264", "yuv420p", {"preset": "veryfast"})}
_GIF_TICKS, _SHORTEST_GIF_FRAME = 100, 2
"""A GIF counts hundredths of a second, and browsers stretch a frame of one hundredth to ten."""


def colourise(image: np.ndarray) -> np.ndarray:
    """An image from 0 to 1 in heat colours, as uint8 (rows, columns, 3)."""
    return _heat_colours().take(_levels(image), axis=0)


def write_pngs(folder: Path, frames: Iterable[tuple[float, np.ndarray]]) -> int:
    """Make `folder`, with numbered PNGs and their times in `times.csv`."""
    folder.mkdir()
    with (folder / "times.csv").open("w") as table:
        table.write("file,time\n")
        for index, (time, array) in enumerate(frames):
            _picture(array).save(folder / f"{index:06d}.png", compress_level=1)
            table.write(f"{index:06d}.png,{time:.7f}\n")
    return index + 1


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]], kind: str, frame_rate: float) -> int:
    """Write a `gif` or `mp4`. A frame stays up over any missing ones, so that the video keeps time.

    A GIF shows at most 50 frames a second, and leaves out the rest.
    """
    import av

    rate = Fraction(_GIF_TICKS if kind == "gif" else frame_rate).limit_denominator(1000)
    codec, pixels, options = _ENCODERS[kind]
    with av.open(str(path), "w", format=kind) as container:
        stream = container.add_stream(codec, rate, options=options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.pix_fmt = pixels
        tick = count = 0
        for time, array in frames:
            if count == 0:
                start = time
                # H.264 needs even sides.
                encoder.height, encoder.width = (
                    side + side % 2 * (kind == "mp4") for side in array.shape[:2]
                )
            elif kind == "mp4":
                tick = max(round((time - start) * rate), tick + 1)
            elif (due := round((time - start) * rate)) >= tick + _SHORTEST_GIF_FRAME:
                tick = due
            else:
                continue
            picture = _picture(array)
            if kind == "gif":
                frame = av.VideoFrame.from_ndarray(_indexed(picture), format="pal8")
            else:
                frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = tick, 1 / rate
            for packet in stream.encode(frame):
                if kind == "gif":  # only the last frame's counts
                    packet.duration = max(round(rate / frame_rate), _SHORTEST_GIF_FRAME)
                container.mux(packet)
            count += 1
        container.mux(stream.encode())
    return count


@cache
def _heat_colours() -> np.ndarray:
    from matplotlib import colormaps

    return colormaps["inferno"](np.arange(256), bytes=True)[:, :3].copy()


def _levels(image: np.ndarray) -> np.ndarray:
    return (np.clip(image, 0, 1) * 255 + 0.5).astype(np.uint8)


def _picture(array: np.ndarray) -> Image.Image:
    if array.ndim == 3:
        return Image.fromarray(array)
    picture = Image.fromarray(_levels(array))
    if array.dtype != bool:
        picture.putpalette(_heat_colours().tobytes())
    return picture


def _indexed(picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """Palette indices, and 256 colours as ARGB."""
    picture = (
        picture.quantize(method=Image.Quantize.FASTOCTREE) if picture.mode == "RGB" else picture.convert("P")
    )
    colours = np.reshape(picture.getpalette() or [], (-1, 3))
    palette = np.full((256, 4), 255, np.uint8)
    palette[: len(colours), 1:] = colours
    return np.asarray(picture), palette
