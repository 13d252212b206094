"""--model. Torch takes seconds to import, so the help and the other inputs are dealt with first."""

import argparse
import warnings
from typing import TYPE_CHECKING

from usseg.room import WARM_UP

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
    from threadpoolctl import threadpool_limits

    from usseg.models import load_model

    # One image at a time gains nothing from threads, and they stall each other on a busy machine.
    torch.set_num_threads(1)
    threadpool_limits(1)
    return load_model(args.model)


def warn_of_no_reference(args: argparse.Namespace) -> None:
    """Say what doing without --reference costs."""
    if not args.reference:
        warnings.warn(
            f"with no --reference, the first {WARM_UP:g} s stand in for the empty room; "
            "their masks are unreliable, and anyone who keeps still through them is missed until they move",
            stacklevel=1,
        )
