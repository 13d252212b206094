"""Training, scoring and cross-validation in one call each, as the commands do them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from usseg import learn
from usseg.data import Dataset
from usseg.data.clips import read_clips, read_rig
from usseg.data.dataset import find_names, list_names
from usseg.data.labels import tells_story
from usseg.rig import Rig, rig_or_default
from usseg.runtime import ModelLike, open_model

if TYPE_CHECKING:
    from usseg.models import TrainedModel

PathLike = str | os.PathLike[str]


def train(
    model: str,
    data: PathLike,
    out: PathLike,
    *,
    hold_out: str | Sequence[str] = (),
    by: str = "person",
    size: str = "small",
    overwrite: bool = False,
    **settings: Any,
) -> TrainedModel:
    """Train a built-in or registered model on a dataset folder, and write the model file `out`.

    The people in `hold_out` (or rooms, with by="room") are scored for the curves, and not trained on.
    `settings` are `steps`, `batch_size`, `learning_rate`, `seed` and `mixed_precision`. A killed run resumes.
    """
    from usseg._util.overwriting import check_output
    from usseg.learn.train import TrainConfig, train
    from usseg.models import build_model

    _check_names([model])
    config = TrainConfig(**settings)
    network = build_model(model, seed=config.seed, size=size)
    dataset, validation = Dataset(data, front_end=network.front_end), None
    check_output(Path(out), dataset.files, overwrite=overwrite)
    if hold_out:
        dataset, validation = dataset.split(by, hold_out)
    return train(network, dataset, Path(out), config, validation=validation)


def evaluate(
    model: ModelLike,
    data: PathLike,
    *,
    only: str | Sequence[str] = (),
    by: str = "person",
    rig: Rig | None = None,
    reference: bool = True,
) -> dict[str, Any]:
    """The scores of `usseg evaluate --json` on a dataset folder, or on `only` some of its people or rooms.

    `rig` stands in for the folder's own. Without `reference`, the model gets no recording of the empty room.
    """
    opened, folder = open_model(model), Path(data)
    # Refuse a wrong folder or rig before preprocessing, which may take minutes.
    clips, rig = read_clips(folder), read_rig(folder) if rig is None else rig_or_default(rig)
    opened.check_rig(rig)
    if not reference or any(tells_story(clip.masks) for clip in clips):
        from usseg.learn.story_evaluate import evaluate_clips

        names = find_names(only, list_names(clips, by), by, folder) if only else None
        chosen = [clip for clip in clips if names is None or names.intersection(clip.names(by))]
        return evaluate_clips(opened, chosen, rig, reference=reference)
    dataset = Dataset(data, front_end=opened.front_end, rig=rig)
    return learn.evaluate(opened, dataset.split(by, only)[1] if only else dataset)


def cross_validate(
    data: PathLike,
    out: PathLike,
    models: Sequence[str],
    *,
    by: str = "person",
    size: str = "small",
    validation: PathLike | None = None,
    rig: Rig | None = None,
    workers: int | None = 1,
    **settings: Any,
) -> str:
    """Train and score each model with each person or room held out, and return the table as Markdown.

    Tables, figures and models go in the folder `out`, where a rerun resumes. `validation` is a dataset of
    other people, for the curves, and `settings` are as for `train`. Several `workers` (None is one a core)
    each import your script again, so register at its top level and run under `if __name__ == "__main__":`.
    """
    from filelock import FileLock, Timeout

    from usseg.learn.crossval import finished_models, plan_trials, run_trials
    from usseg.learn.report import write_tables
    from usseg.learn.train import TrainConfig
    from usseg.outputs.plots import write_figures

    out, folds = Path(out), Path(out, "folds")
    asked = [models] if isinstance(models, str) else list(models)
    _check_names(asked)
    if not asked:
        raise ValueError("name at least one model to cross-validate")
    if out.exists() and not folds.is_dir() and any(out.iterdir()):
        raise ValueError(f"{out} holds other files than a cross-validation's; choose a new folder")
    # The new tables must not lose an earlier run's rows.
    models = [name for name in finished_models(folds) if name not in asked] + asked
    watched, config = Path(validation) if validation else None, TrainConfig(**settings)
    trials = plan_trials(Path(data), folds, models, config, by=by, size=size, validation=watched, rig=rig)
    folds.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folds / "lock", timeout=0):
            run_trials(trials, workers)
            table = write_tables(trials, out)
            write_figures(trials, out)
    except Timeout as error:
        raise ValueError(f"another cross-validation is running in {out}; wait for it to end") from error
    return table


def _check_names(models: Sequence[object]) -> None:
    if not all(isinstance(model, str) for model in models):
        raise TypeError('name the model; for your own, first call usseg.models.register("my-net", MyNet)')
