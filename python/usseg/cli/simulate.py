"""`usseg simulate`."""

import argparse
import os
from pathlib import Path

from usseg.cli.options import STORY_PREFIX, add_rig, chosen_dataset_rig, chosen_rig, positive_int
from usseg.simulate import Plan, StoryPlan, load_mocaps, write_dataset
from usseg.simulate.dataset import FORMATS
from usseg.simulate.presets import PRESETS
from usseg.simulate.story_plan import DEFAULT_PINGS

STORIES = "stories"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="a new or empty folder, or one that the same command began"
    )
    contents = parser.add_mutually_exclusive_group()
    contents.add_argument(
        "--preset",
        choices=[*PRESETS, STORIES],
        default="wide",
        help="wide: varied scenes to train on (default); paper: the paper's protocol; "
        "shifted: bodies and clothing that wide never has; "
        "wide+still: wide, with more moved furniture and people who only breathe; "
        "stories: random stories of about 30 s, with their whole truth",
    )
    contents.add_argument(
        "--story",
        action="append",
        default=[],
        metavar="NAME",
        help="a named story, such as fall,seed=3; may be repeated",
    )
    parser.add_argument(
        "--people",
        type=positive_int,
        metavar="N",
        help="different people in the dataset (default: 6 for paper, or else one for every 200 pings)",
    )
    defaults = ", ".join(
        f"{pings:,} for {name}" for name, pings in (PRESETS | {STORIES: DEFAULT_PINGS}).items()
    )
    parser.add_argument(
        "--pings",
        type=positive_int,
        metavar="N",
        help=f"pings in total, not per person (default: {defaults})",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the scenes (default: 0)")
    add_rig(parser)
    parser.add_argument(
        "--format", choices=FORMATS, default="compact", help="compact .usclip files (default) or 24-bit WAVs"
    )
    parser.add_argument(
        "--mocap",
        type=Path,
        metavar="DIR",
        help="BVH files that drive every third clip, all of shifted, or parts of stories",
    )
    parser.add_argument("--workers", type=positive_int, metavar="N", help="processes (default: one a core)")


def run(args: argparse.Namespace) -> None:
    plan = _story_plan(args) if args.story or args.preset == STORIES else _plan(args)
    write_dataset(args.folder, plan, format=args.format, workers=args.workers or os.process_cpu_count() or 1)
    print(
        f"{args.folder}: {plan.total_pings:,} simulated pings in {len(plan):,} clip{'s' * (len(plan) != 1)}"
    )


def _plan(args: argparse.Namespace) -> Plan:
    mocaps = load_mocaps(args.mocap) if args.mocap else ()
    return Plan(args.preset, args.people, args.pings, args.seed, chosen_rig(args), mocaps)


def _story_plan(args: argparse.Namespace) -> StoryPlan:
    if args.people:
        raise ValueError(
            "every story has its own people; leave out --people, or write --story daily,people=3"
        )
    named = tuple(text.removeprefix(STORY_PREFIX) for text in args.story)
    return StoryPlan(named, args.pings, args.seed, chosen_dataset_rig(args), args.mocap)
