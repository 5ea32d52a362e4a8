"""Find the corpora that steps name: in `--data`, under the recipe's `data:`, or in the demo grammar."""

from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.source_files import Digests
from marian_wmt.core.step import Step
from marian_wmt.corpus.text import COMPRESSED
from marian_wmt.recipe.data_files import DataFiles
from marian_wmt.recipe.demo_corpora import generate
from marian_wmt.recipe.parts import Parts
from marian_wmt.recipe.recipe import DEMO, Recipe

PARALLEL = ("train", "dev", "test")


class Corpora:
    """A corpus is called `train`, `dev`, `test` or `mono.LANG`, or has a name of its own under `data:`."""

    def __init__(self, recipe: Recipe, pair: tuple[str, str], folder: Path | None, digests: Digests) -> None:
        self._pair, self._files = pair, DataFiles(folder, digests)
        self._named = {name: tree for name, tree in recipe.tree.get("data").entries().items() if tree.plain()}
        self._demo = recipe.tree.get("demo")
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

    def _in_folder(self, name: str, languages: tuple[str, ...], required: bool) -> Step[Any] | None:
        files, corpus = self._files, name.partition(".")[0]
        found = {code: path for code in languages or self._pair if (path := files.side(corpus, code))}
        if not found and name == corpus and (whole := files.whole(corpus)):
            return files.read(name, self._pair, [[whole]], files.beside(name))
        if not files.folder or not (found or required):
            return None
        for language in (language for language in languages if language not in found):
            source, target = self._pair
            raise UserError(
                f"{files.folder}/{corpus}.{language}: file not found. --data holds train, dev and test, each "
                f"as .{source} and .{target} or as one .tsv, .tmx or .xml, and mono.{target}; plain or "
                f"{', '.join(COMPRESSED)}."
            )
        return files.read(name, tuple(found), [list(found.values())], files.beside(name))
