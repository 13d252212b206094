"""`usseg segment`: a recording's person masks."""

import argparse
from pathlib import Path

from tqdm import tqdm

from usseg.cli.model_options import add_model, chosen_model
from usseg.cli.options import add_recording, add_rig, chosen_reference, chosen_source
from usseg.io.frames import write_frames
from usseg.models.files import model_path
from usseg.segmenter import Segmenter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument("--reference", type=Path, metavar="EMPTY", help="a recording of the empty room")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="F",
        help="an .npz, .gif or .mp4 file, or a folder for PNGs",
    )
    add_model(parser)
    add_rig(parser)


def run(args: argparse.Namespace) -> None:
    source = chosen_source(args)
    segmenter = Segmenter(chosen_model(args), rig=source.rig, reference=chosen_reference(args))
    pings = source.length and source.length // source.rig.block_length
    frames = tqdm(segmenter.read(source), "segmenting", pings, unit="ping", disable=None, leave=False)
    count = write_frames(
        args.out,
        ((frame.time, frame.mask) for frame in frames),
        name="masks",
        frame_rate=1 / source.rig.ping_interval,
        inputs=[path for path in (args.recording, args.reference, args.rig, model_path(args.model)) if path],
    )
    print(f"wrote {count:,} masks to {args.out}")
