"""Options that several commands share."""

import argparse
from pathlib import Path

from usseg.rig import PAPER_RIG, Rig


def add_rig(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rig", type=Path, metavar="FILE", help="a rig's TOML file (default: the paper's rig)"
    )


def chosen_rig(args: argparse.Namespace) -> Rig:
    return Rig.load(args.rig) if args.rig else PAPER_RIG


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)
