"""The `usseg` command. Each module in `COMMANDS` has `add_arguments(parser)` and `run(args)`."""

import argparse
import atexit
import gc
import re
import signal
import sys
import warnings
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import NoReturn

import usseg

COMMANDS = {
    "demo": "simulate a scene, segment it and write an animation; or show the live page",
    "image": "turn a recording into ultrasound images",
    "ranges": "draw a recording's echoes against range and time",
    "segment": "turn a recording into person masks, or a table of people",
    "summary": "draw a recording's paths, postures and breathing",
    "simulate": "write a simulated dataset",
    "train": "train or fine-tune a model",
    "evaluate": "score a model on a dataset",
    "crossval": "run the paper's experiment, holding out one person or room at a time",
    "doctor": "check a rig's recording for faults",
    "calibrate": "measure each channel's gain, delay and place, and write a rig file",
    "pulse": "write the rig's pulse train, for any player",
    "record": "store the ultrasound band of a device or stream",
    "annotate": "turn a clip's video into masks, and add it to a dataset",
    "live": "follow people as a stream arrives, for a page, MQTT or a pipe",
    "export": "write a model's network as ONNX",
}
_NO_MEMORY = r"(?i)out of memory|allocate memory|not enough memory|bad_alloc|ALLOC_FAILED"
"""PyTorch and ONNX Runtime raise errors of their own, which only their words tell from the rest."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def build_parser(loaded: Collection[str] = COMMANDS) -> argparse.ArgumentParser:
    """The parser, with the arguments of the `loaded` commands."""
    parser = _Parser(prog="usseg", description="People's outlines from airborne ultrasound.")
    version = f"usseg {usseg.__version__} ({usseg.instruction_set()})"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in loaded:
            import_module(f"usseg.cli.{name}").add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if argv is None:
        _own_the_process()
    argv = sys.argv[1:] if argv is None else list(argv)
    try:
        # Only the chosen command is imported, so that none pays for another's libraries.
        args = build_parser([word for word in argv if word in COMMANDS][:1]).parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            return import_module(f"usseg.cli.{args.command}").run(args) or 0
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, ImportError) as error:
        _say(str(error))
    except Exception as error:
        if not isinstance(error, MemoryError) and not re.search(_NO_MEMORY, str(error)):
            raise
        _say("out of memory; free some, or use a smaller image_size, batch size or number of workers")
    except KeyboardInterrupt:
        return 130
    return 2


def _own_the_process() -> None:
    # A scheduler's SIGTERM then clears half-written outputs away, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Torch's import makes a great many lasting objects, which the collector would walk again and again.
    gc.set_threshold(100_000)
    # Triton, which its optimisers load, prints all that is left uncollected.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())


def _say(message: str) -> None:
    print("usseg:", *message.split(), file=sys.stderr)
