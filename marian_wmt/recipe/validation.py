"""Build a step from its settings, and say where and how they are wrong."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from marian_wmt.core.artifact import Artifact
from marian_wmt.core.errors import suggest
from marian_wmt.recipe.tree import Tree

Settings = TypeVar("Settings", bound=BaseModel)


def validate(
    kind: type[Settings],
    tree: Tree,
    subject: str,
    defaults: Mapping[str, Any],
    resolve: Callable[[str], Artifact] | None = None,
) -> Settings:
    """`defaults` fill the fields that `kind` has and `tree` leaves out; `resolve` finds inputs by name."""
    for name, child in tree.entries().items():
        if name not in kind.model_fields:
            raise child.error(f"{subject} has no setting '{name}'. {suggest(name, kind.model_fields)}")
    values = {name: value for name, value in defaults.items() if name in kind.model_fields} | tree.plain()
    try:
        return kind.model_validate(values, context={"resolve": resolve} if resolve else None)
    except ValidationError as error:
        first = error.errors()[0]
        setting = first["loc"][0]
        if first["type"] == "missing":
            problem = "is missing"
        elif first["type"] == "value_error":
            problem = first["msg"].removeprefix("Value error, ")
        else:
            problem = f"cannot be {first['input']!r}: {first['msg'][0].lower()}{first['msg'][1:]}"
        stop = "" if problem.endswith(("?", ".")) else "."
        raise tree.nearest(first["loc"]).error(f"in {subject}, `{setting}` {problem}{stop}") from None
