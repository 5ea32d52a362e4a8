"""A training's checkpoints: find them, resume only from a whole one, prune and average."""

import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing
from marian_wmt.engine import weights
from marian_wmt.engine.training_options import MODEL

_PARTS = ("", ".progress.yml", ".optimizer.npz")
"""What follows the name of a save's weights, in the order in which Marian writes them."""

Keep = Callable[[dict[int, Path]], Iterable[int]]
"""Given the saved weights by update, it picks the updates that are still needed."""


def numbered(folder: Path) -> dict[int, Path]:
    """The saved weights by update, oldest first."""
    names = (re.fullmatch(r"model\.iter(\d+)\.npz", path.name) for path in folder.iterdir())
    return dict(sorted((int(name[1]), folder / name[0]) for name in names if name))


def saved_update(model: Path) -> int | None:
    """The update at which `model` and its training state were saved, unless the save was cut short."""
    _, progress, optimizer = parts = _parts(model)
    try:
        state = yaml.safe_load(progress.read_bytes())
        whole = "seed-corpus" in state and zipfile.is_zipfile(model) and zipfile.is_zipfile(optimizer)
    except (FileNotFoundError, TypeError, yaml.YAMLError):
        return None
    if model.name == MODEL and whole:  # overwritten by each save, so it may be a mix of two
        times = [part.stat().st_mtime_ns for part in parts]
        whole = times == sorted(times)
    return int(state["batches"]) if whole else None


def restore(folder: Path) -> int:
    """Make the newest sound save the one that Marian resumes from, and return its update (0 for none)."""
    latest = folder / MODEL
    saves = {update: path for path in (latest, *numbered(folder).values()) if (update := saved_update(path))}
    update = next((update for update in sorted(saves, reverse=True) if is_finite(saves[update])), 0)
    for later, path in numbered(folder).items():
        if later > update or not zipfile.is_zipfile(path):
            _delete(path, "*")
    if not update:
        _delete(latest, "*")
    elif saves[update] != latest:
        for saved, part in zip(_parts(saves[update]), _parts(latest), strict=True):
            with replacing(part) as partial:
                shutil.copyfile(saved, partial)
    return update


def prune(folder: Path, resumed: int, before: int, keep: Keep) -> None:
    """Of the saves before update `before`, leave the weights that `keep` picks and the last training state.

    The last is checked first, if it was made since the training `resumed`.
    """
    updates = {update: path for update, path in numbered(folder).items() if update < before}
    saves = list(updates.values())
    if max(updates, default=0) > resumed and saved_update(saves[-1]) is None:
        raise UserError(f"Marian did not write all of {saves[-1]}. Check the disk and run the command again.")
    for path in saves[:-1]:
        _delete(path, ".*")
    thin_out(updates, keep)


def thin_out(saves: dict[int, Path], keep: Keep) -> None:
    for update in saves.keys() - keep(saves):
        saves[update].unlink()


def is_finite(model: Path) -> bool:
    """Whether `model` reads to its end with no NaN or infinity."""
    try:
        return sum(1 for _ in weights.tensors(model)) > 0
    except UserError:
        return False


def average(models: Sequence[Path], output: Path) -> None:
    """Write the mean of `models`, holding one model and one tensor in memory."""
    import numpy as np

    if not models:
        raise UserError("there is no checkpoint to average. Delete the training's folder to have it redone.")
    mean = {name: tensor.astype(np.float32) / len(models) for name, tensor in weights.tensors(models[0])}
    for model in models[1:]:
        for name, tensor in weights.tensors(model):
            mean[name] += tensor.astype(np.float32) / len(models)
    with np.load(models[-1]) as last, replacing(output) as partial:
        np.savez(partial, **mean, **{weights.CONFIG: last[weights.CONFIG]})


def _parts(model: Path) -> list[Path]:
    return [model.with_name(model.name + ending) for ending in _PARTS]


def _delete(model: Path, ending: str) -> None:
    for path in model.parent.glob(model.name + ending):
        path.unlink()
