"""Read Marian's `.npz` weight files. NumPy is imported only to read tensors."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from marian_wmt.core.errors import UserError

CONFIG = "special:model.yml"


def architecture(path: Path) -> dict[str, Any]:
    """The options that fix a model's shape, under Marian's names."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        _, _, text = archive.read(f"{CONFIG}.npy").partition(b"\n")  # an .npy header ends in a newline
        return dict(yaml.load(text.rstrip(b"\0"), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each tensor with its name, refusing the NaN weights that Marian would decode with."""
    import numpy as np

    with _reading(path), path.open("rb") as file, np.load(file) as archive:
        for name in archive.files:
            if name.startswith("special:"):
                continue
            tensor = archive[name]
            if not np.isfinite(tensor).all():
                raise UserError(
                    f"{path}: the weights of {name} are not numbers, so its training diverged. "
                    "Use an earlier checkpoint, or train again with a lower learning rate."
                )
            yield name, tensor


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, yaml.YAMLError, EOFError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} is damaged, or is not a Marian model ({error}). Copy or download it again."
        ) from error
