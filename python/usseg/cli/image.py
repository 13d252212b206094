"""`usseg image`."""

import argparse
from pathlib import Path

from usseg.cli.options import add_rig, chosen_rig
from usseg.dsp import beamform, read_pings
from usseg.imaging import reference_heat
from usseg.io.frames import write_frames
from usseg.io.recordings import open_recording
from usseg.scaling import ultrasound_image


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="REC")
    parser.add_argument("--reference", type=Path, metavar="EMPTY", help="the empty room, to be subtracted")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="F", help=".npz, .gif, .mp4 or a folder of PNGs"
    )
    add_rig(parser)


def run(args: argparse.Namespace) -> None:
    rig = chosen_rig(args)
    source = open_recording(args.recording, rig)
    room = reference_heat(args.reference, rig) if args.reference else None
    frames = (
        (ping.time, ultrasound_image(beamform(ping.block, rig=source.rig), room))
        for ping in read_pings(source)
    )
    inputs = filter(None, (args.recording, args.reference, args.rig))
    count = write_frames(args.out, frames, name="images", frame_rate=1 / rig.ping_interval, inputs=inputs)
    print(f"wrote {count} image{'s' * (count != 1)} to {args.out}")
