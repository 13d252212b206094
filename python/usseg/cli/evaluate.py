"""`usseg evaluate`: a model's scores on a dataset or on stories."""

import argparse
import json
from pathlib import Path
from typing import Any

from usseg.cli.model_options import add_model, chosen_model
from usseg.cli.options import add_rig, chosen_dataset_rig, positive_int
from usseg.experiments import evaluate
from usseg.learn.metrics import describe
from usseg.learn.story_evaluate import evaluate_stories
from usseg.learn.story_report import describe_stories
from usseg.simulate.stories import RECIPES, Story, benchmark, parse_story, tuning_set

SETS = {"benchmark": benchmark, "tuning": tuning_set}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a dataset folder, story:NAME, story:benchmark or story:tuning")
    add_rig(parser, default="the folder's rig.toml, or the story's own")
    add_model(parser)
    add("--json", action="store_true", help="print the scores as JSON")
    add("--no-reference", action="store_true", help="give the model no recording of the empty room")
    add("--keep", type=Path, metavar="DIR", help="keep each simulated story's sums here, to resume from")
    add("--workers", type=positive_int, default=1, metavar="N", help="simulated stories at once (default: 1)")


def run(args: argparse.Namespace) -> None:
    if args.folder.startswith("story:"):
        options = {"reference": not args.no_reference, "keep": args.keep, "workers": args.workers}
        scores = evaluate_stories(chosen_model(args), _stories(args), **options)
    else:
        scores = _score_folder(Path(args.folder), args)
    print(
        json.dumps(scores, indent=2)
        if args.json
        else (describe_stories if "kinds" in scores else describe)(scores)
    )


def _stories(args: argparse.Namespace) -> tuple[Story, ...]:
    name = args.folder.removeprefix("story:").strip().lower()
    if name in SETS:
        if args.rig:
            raise ValueError(f"story:{name} has rigs of its own; leave out --rig")
        return SETS[name]()
    try:
        return (parse_story(name, rig=chosen_dataset_rig(args)),)
    except ValueError as error:
        sets = f" (whole sets: {', '.join(SETS)})" * (name.split(",")[0] not in RECIPES)
        raise ValueError(f"{error}{sets}") from None


def _score_folder(folder: Path, args: argparse.Namespace) -> dict[str, Any]:
    if args.keep or args.workers > 1:
        raise ValueError("--keep and --workers are for story:NAME; leave them out for a folder")
    return evaluate(chosen_model(args), folder, rig=chosen_dataset_rig(args), reference=not args.no_reference)
