"""Find a kind of step by its name: in this package, in a file beside the recipe, or by an entry point."""

import importlib
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import xxhash

from marian_wmt import steps
from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.step import Step

ENTRY_POINTS = "marian_wmt.steps"
_FOLDERS = ("data", "training", "decoding")
_PLANNERS_OWN = ("read", "candidates")
"""The files that hold only helper steps. Other helpers are in the file of the step that adds them."""


def names() -> list[str]:
    """List the kinds of step that every recipe can name: the built-in ones and those of other packages."""
    return sorted({*_built_in(), *_entry_points().names})


def find(kind: str, folders: Sequence[Path] = ()) -> type[Step[Any]]:
    """Find the class `SomeKind` for `do: some_kind`.

    It is built in, or else in the file `some_kind.py` in one of `folders`, or else an entry point.
    """
    class_name = kind.title().replace("_", "")
    if kind in _built_in():
        module = importlib.import_module(_built_in()[kind])
        found, origin = getattr(module, class_name, None), module.__file__
    elif path := own_file(kind, folders):
        found, origin = getattr(_load(path.resolve(), path.read_bytes()), class_name, None), str(path)
    elif kind in _entry_points().names:
        entry = _entry_points()[kind]
        try:
            found, origin = entry.load(), f"the entry point {entry.value}"
        except (ImportError, AttributeError) as error:
            raise UserError(f"the entry point {entry.value} fails: {error}. Reinstall its package.") from None
    else:
        own = (
            f" For a kind of your own, put {kind}.py beside the recipe."
            if folders and kind.isidentifier()
            else ""
        )
        raise UserError(f"there is no kind of step '{kind}'. {suggest(kind, names())}{own}")
    if not (isinstance(found, type) and issubclass(found, Step) and _kind(found) == kind):
        raise UserError(f"{origin} has no class {class_name} that derives from Step. Define it there.")
    return found


def own_file(kind: str, folders: Sequence[Path]) -> Path | None:
    """Find the user's file that defines a kind of step, in the first of `folders` that has it."""
    if kind in _built_in() or not kind.isidentifier():
        return None
    return next(filter(Path.is_file, (folder / f"{kind}.py" for folder in folders)), None)


def require_known(kind: str) -> None:
    """Raise UserError unless a plan can hold such a step. Helpers count, and so do users' loaded kinds."""
    if kind in _built_in():
        return
    for module in _modules().values():
        importlib.import_module(module)
    known = {*names(), *map(_kind, _subclasses(Step))}
    if kind not in known:
        raise UserError(
            f"there is no kind of step '{kind}'. {suggest(kind, filter(str.isidentifier, known))}"
        )


def _kind(step: type[Step[Any]]) -> str:
    return step.__new__(step).kind


def _subclasses(step: type[Step[Any]]) -> Iterator[type[Step[Any]]]:
    for subclass in step.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


@cache
def _modules() -> dict[str, str]:
    folders = [steps, *(importlib.import_module(f"{steps.__name__}.{name}") for name in _FOLDERS)]
    return {
        module.name: f"{folder.__name__}.{module.name}"
        for folder in folders
        for module in pkgutil.iter_modules(folder.__path__)
        if not module.ispkg and module.name != "kinds"
    }


@cache
def _built_in() -> dict[str, str]:
    return {kind: module for kind, module in _modules().items() if kind not in _PLANNERS_OWN}


def _entry_points() -> Any:
    from importlib.metadata import entry_points  # slow to import, and the built-in kinds do not need it

    return entry_points(group=ENTRY_POINTS)


@cache
def _load(path: Path, code: bytes) -> ModuleType:
    """Run a user's file as a module.

    The code's hash becomes the version of its steps, so an edit redoes them. They are pickled with their
    code, so a waiting Slurm job runs the code that was planned, and does not need the file.
    """
    import cloudpickle

    digest = xxhash.xxh3_64_intdigest(code)
    module = ModuleType(f"recipe_step_{path.stem}_{digest:x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(code, path, "exec"), vars(module))
    except Exception as error:
        frames = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        line = frames[-1] if frames else getattr(error, "lineno", 1)
        raise UserError(f"{path}, line {line}: {type(error).__name__}: {error}. Correct the file.") from None
    for step in _subclasses(Step):
        if step.__module__ == module.__name__:
            step.version = digest
    cloudpickle.register_pickle_by_value(module)
    return module
