"""`usseg image`."""

import argparse
from pathlib import Path

from usseg.cli.options import add_recording, add_rig, chosen_reference, chosen_rig, chosen_source
from usseg.dsp import beamform, read_pings
from usseg.imaging import EmptyRoom
from usseg.io.frames import write_frames
from usseg.scaling import ultrasound_image


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument("--reference", type=Path, metavar="EMPTY", help="the empty room, to be subtracted")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="F", help=".npz, .gif, .mp4 or a folder of PNGs"
    )
    add_rig(parser)


def run(args: argparse.Namespace) -> None:
    source, reference = chosen_source(args), chosen_reference(args)
    rig = source.rig
    room = None if reference is None else EmptyRoom(reference, chosen_rig(args))
    frames = (
        (ping.time, room.image(ping) if room else ultrasound_image(beamform(ping.block, rig=ping.rig)))
        for ping in read_pings(source)
    )
    inputs = filter(None, (args.recording, args.reference, args.rig))
    count = write_frames(args.out, frames, name="images", frame_rate=1 / rig.ping_interval, inputs=inputs)
    print(f"wrote {count} image{'s' * (count != 1)} to {args.out}")
