"""The models that a recipe takes from outside the run: `--model`, their paths and their languages."""

from dataclasses import replace
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.model.folder import SUBFOLDER, ModelFolder
from marian_wmt.recipe.extending import RecipeFile
from marian_wmt.recipe.tree import Tree

IMPORT = "import_model"
VARIABLE = "model"
NO_MODEL = "the recipe needs a model to start from. Give --model MODEL."
_PAIR_WITHOUT_MODEL = {"source": "cs", "target": "en"}
"""Lets a recipe be planned before its model is given, as it can be before its data is."""


def model_setting(file: RecipeFile, model: Path) -> tuple[str, Tree]:
    """Turn `--model` into the change that sets the variable `$model`."""
    if VARIABLE not in file.variables:
        raise UserError(
            f"--model: the recipe {file.path.stem} takes no model. Run fine-tune or distill, "
            f"or give yours a step `{{do: {IMPORT}, path: ${VARIABLE}}}`."
        )
    return VARIABLE, Tree("--model", str(model), folder=Path.cwd())


def _imports(steps: Tree) -> dict[str, Tree]:
    return {name: s for name, s in steps.entries().items() if s.is_mapping and s.get("do").value == IMPORT}


def with_model_paths(steps: Tree) -> Tree:
    """Resolve the `path` of each `import_model` step against the file in which it is written."""
    resolved = dict(steps.entries())
    for name, step in _imports(steps).items():
        if isinstance((path := step.get("path")).value, str):
            absolute = Path(path.folder or "", Path(path.value).expanduser()).absolute()
            resolved[name] = step.merged(replace(path, value=str(absolute)).under("path"))
    return replace(steps, children=steps.children | resolved)


def default_pair(steps: Tree) -> dict[str, str]:
    """Give the `source` and `target` of the first model that a recipe imports, if it imports any."""
    for step in _imports(steps).values():
        if step.get("pair").plain():
            continue
        if (path := step.get("path")).plain() is None:
            return _PAIR_WITHOUT_MODEL
        languages = ModelFolder.open(str(path.plain())).languages
        if not languages:
            raise UserError(f"{path.value} does not say which languages it translates. Add --pair SRC-TGT.")
        source, target = languages[::-1] if step.get("direction").value == "reverse" else languages
        return {"source": source, "target": target}
    return {}


def require_models(steps: Tree) -> None:
    """Raise UserError if an `import_model` step names no model."""
    if any(step.get("path").plain() is None for step in _imports(steps).values()):
        raise UserError(NO_MODEL)


def refuse_own_result(steps: Tree, run: Path) -> None:
    """Refuse a run that starts from the `model/` that it will replace."""
    for step in _imports(steps).values():
        path = Path(str(step.get("path").plain())).resolve()
        if path == run.resolve() or path.is_relative_to(run.resolve() / SUBFOLDER):
            raise UserError(
                f"the run in {run} would replace the model that it starts from. Give another --out."
            )
