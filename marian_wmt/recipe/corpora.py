"""Find the corpora that steps name: in `--data`, under the recipe's `data:`, or in the demo grammar."""

import warnings
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import suggest
from marian_wmt.core.source_files import Digests
from marian_wmt.core.step import Step
from marian_wmt.recipe.data_files import SCORED, DataFiles
from marian_wmt.recipe.demo_corpora import generate
from marian_wmt.recipe.held_out import HeldOut, can_hold_out
from marian_wmt.recipe.parts import Parts
from marian_wmt.recipe.recipe import DEMO, Recipe

PARALLEL = ("train", "dev", "test")


class Corpora:
    """A corpus is called `train`, `dev`, `test` or `mono.LANG`, or has a name of its own under `data:`."""

    def __init__(self, recipe: Recipe, pair: tuple[str, str], folder: Path | None, digests: Digests) -> None:
        self._pair, self._files = pair, DataFiles(folder, digests)
        self._named = {name: tree for name, tree in recipe.tree.get("data").entries().items() if tree.plain()}
        self._recipe, self._demo = recipe, recipe.tree.get("demo")
        self.generated = recipe.preset in (DEMO, None) and not folder and not self._named
        self.names = {*PARALLEL, *self._named, *(f"mono.{language}" for language in pair)} - {"mono"}
        self.unused = set(self._named)

    def canonical(self, name: str) -> str:
        """`mono.source` and `mono.target` follow the recipe's languages."""
        return {"mono.source": f"mono.{self._pair[0]}", "mono.target": f"mono.{self._pair[1]}"}.get(
            name, name
        )

    def step(self, name: str) -> Step[Any]:
        """`--data` wins over the recipe, for the corpora that it holds."""
        corpus, _, side = name.partition(".")
        languages = (side,) if side else self._pair if corpus in PARALLEL else ()
        if self.generated:
            return generate(self._demo, self._pair, corpus, languages)
        self.unused.discard(corpus)
        if self._is_held_out(name):
            warnings.warn(f"there is no {name} set, so one is held out of the training data.", stacklevel=1)
            return HeldOut(train=self.step("train"), part=name)
        if step := self._in_folder(name, languages, required=corpus not in self._named):
            return step
        if not (tree := self._named.get(corpus)):
            return self._files.read(name, languages, [], {})
        parts = Parts(name, self._pair, self._files)
        if not side:
            return parts.step(tree, languages)
        for key, entry in tree.entries().items():
            if key not in self._pair and entry.plain():
                raise entry.error(f"'{key}' is not one of the recipe's languages. {suggest(key, self._pair)}")
        return parts.side(tree.get(side), side)

    def _is_held_out(self, name: str) -> bool:
        has_train = self._files.folder or "train" in self._named
        is_absent = name in SCORED and name not in self._named and not self._files.mentions(name)
        return bool(is_absent and has_train and can_hold_out(self._recipe))

    def _in_folder(self, name: str, languages: tuple[str, ...], required: bool) -> Step[Any] | None:
        files, corpus = self._files, name.partition(".")[0]
        stem = files.name_of(corpus) if required else corpus
        beside = files.beside(name.replace(corpus, stem, 1))
        sides = {code: files.side(stem, code, self._pair) for code in languages or self._pair}
        found = {code: path for code, path in sides.items() if path}
        if not found and name == corpus and (whole := files.whole(stem)):
            return files.read(name, self._pair, [[whole]], beside)
        if not files.folder or not (found or required):
            return None
        for language in (language for language in languages if language not in found):
            raise files.missing(stem, language, self._pair)
        return files.read(name, tuple(found), [list(found.values())], beside)
