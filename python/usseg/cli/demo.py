"""`usseg demo`: simulate a scene, segment it and score the masks."""

import argparse
from pathlib import Path

import numpy as np

from usseg.cli.model_options import add_model, chosen_model
from usseg.io.frames import write_frames
from usseg.learn.metrics import count_pixels, describe, summarise
from usseg.models.catalogue import model_name
from usseg.panels import side_by_side
from usseg.segmenter import Segmenter
from usseg.simulate import demo_clip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default="usseg-demo", metavar="DIR", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="picks the person and the room")
    add_model(parser)


def run(args: argparse.Namespace) -> None:
    model = chosen_model(args)
    clip = demo_clip(args.seed, model.rig)
    segmenter = Segmenter(model, rig=model.rig, reference=clip.reference)
    frames = segmenter.process(clip.signal) + segmenter.finish()
    truths = clip.masks[[np.abs(clip.mask_times - frame.time).argmin() for frame in frames]]

    name, path = model_name(model.network), args.out / "demo.gif"
    pictures = (
        (
            frame.time,
            side_by_side({"ultrasound image": frame.image, name: frame.mask, "simulated truth": truth}),
        )
        for frame, truth in zip(frames, truths, strict=True)
    )
    write_frames(path, pictures, name="pictures", frame_rate=1 / model.rig.ping_interval, inputs=[])
    print(f"{name} on a simulated scene:")
    print(describe(summarise(count_pixels(np.stack([frame.mask for frame in frames]), truths))))
    print(f"wrote {path}")
