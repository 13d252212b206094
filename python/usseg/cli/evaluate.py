"""`usseg evaluate`: a model's scores on a dataset."""

import argparse
import json
from pathlib import Path

from usseg.cli.model_options import add_model, chosen_model
from usseg.data import Dataset
from usseg.data.clips import read_clips, read_rig
from usseg.learn import evaluate
from usseg.learn.metrics import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a dataset folder")
    add_model(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(args: argparse.Namespace) -> None:
    model = chosen_model(args)
    # Refuse a wrong folder or rig before preprocessing, which may take minutes.
    read_clips(args.folder)
    model.check_rig(read_rig(args.folder))
    summary = evaluate(model, Dataset(args.folder, front_end=model.network.front_end))
    print(json.dumps(summary, indent=2) if args.json else describe(summary))
