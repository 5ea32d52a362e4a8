"""Find a kind of step by its name. There is no registry: the file is the registration."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from marian_wmt import steps
from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.step import Step


@cache
def names() -> list[str]:
    return sorted({module.name for module in pkgutil.iter_modules(steps.__path__)} - {"artifacts", "kinds"})


def find(kind: str) -> type[Step[Any]]:
    """The class `SomeKind` in `steps/some_kind.py`."""
    if kind not in names():
        raise UserError(f"there is no kind of step '{kind}'. {suggest(kind, names())}")
    module = importlib.import_module(f"{steps.__name__}.{kind}")
    found: type[Step[Any]] = getattr(module, kind.title().replace("_", ""))
    return found
