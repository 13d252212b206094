"""--model. Torch takes seconds to import, so the help and the other inputs are dealt with first."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from usseg.models import TrainedModel


def add_model(parser: argparse.ArgumentParser) -> None:
    """Add --model."""
    parser.add_argument(
        "--model", metavar="NAME_OR_FILE", help="range-net (the default), clpu-net or a model file"
    )


def chosen_model(args: argparse.Namespace) -> "TrainedModel":
    """Load --model."""
    import torch

    from usseg.models import load_model

    # One image at a time gains nothing from threads, and they stall each other on a busy machine.
    torch.set_num_threads(1)
    return load_model(args.model)
