"""Find the corpora that steps name: in `--data`, under the recipe's `data:`, or in the demo grammar."""

from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.source_files import Digests, SourceFile
from marian_wmt.core.step import Step
from marian_wmt.corpus.text import COMPRESSED
from marian_wmt.recipe.demo_corpora import generate
from marian_wmt.recipe.recipe import DEMO, Recipe
from marian_wmt.recipe.tree import Tree
from marian_wmt.steps.read import Read

ORIGINS = "origins"
USUAL = ("train", "dev", "test", "mono")


class Corpora:
    """A corpus is called `train`, `dev`, `test` or `mono.LANG`, or has a name of its own under `data:`."""

    def __init__(self, recipe: Recipe, pair: tuple[str, str], folder: Path | None, digests: Digests) -> None:
        if folder and not folder.is_dir():
            raise UserError(f"--data {folder}: folder not found. Check the path.")
        self._pair, self._folder, self._digests = pair, folder, digests
        self._named = {name: tree for name, tree in recipe.tree.get("data").entries().items() if tree.plain()}
        self._demo = recipe.tree.get("demo")
        self.generated = recipe.preset in (DEMO, None) and not folder and not self._named
        self.names = {"train", "dev", "test", *self._named, *(f"mono.{language}" for language in pair)}
        self.names.discard("mono")
        self.unused = set(self._named)

    def canonical(self, name: str) -> str:
        """`mono.source` and `mono.target` follow the recipe's languages."""
        return {"mono.source": f"mono.{self._pair[0]}", "mono.target": f"mono.{self._pair[1]}"}.get(
            name, name
        )

    def step(self, name: str) -> Step[Any]:
        corpus, _, side = name.partition(".")
        languages: tuple[str, ...] = (side,) if side else self._pair
        if self.generated:
            return generate(self._demo, self._pair, corpus, languages)
        self.unused.discard(corpus)
        parts: list[tuple[SourceFile, ...]] = []
        if self._is_in_folder(corpus, languages[0]):
            parts = [tuple(self._in_folder(f"{corpus}.{language}") for language in languages)]
        elif tree := self._named.get(corpus):
            for key, entry in tree.entries().items():
                if key not in (known := (*self._pair, ORIGINS)):
                    raise entry.error(f"'{key}' is not one of the recipe's languages. {suggest(key, known)}")
            if corpus not in USUAL and len(tree.entries()) == 1:
                languages = tuple(tree.entries())
            parts = self._in_recipe(tree, languages)
        return Read(corpus=name, languages=languages, parts=tuple(parts), strict=corpus in ("dev", "test"))

    def origins(self) -> dict[str, SourceFile]:
        """For each corpus that has one, the file that gives each line's original language."""
        found = {}
        for corpus in sorted({"dev", "test", *self._named}):
            if self._is_in_folder(corpus, self._pair[0]):
                if self._matches(f"{corpus}.{ORIGINS}"):
                    found[corpus] = self._in_folder(f"{corpus}.{ORIGINS}")
            elif (tree := self._named.get(corpus)) and tree.get(ORIGINS).value:
                [(found[corpus],), *more] = self._in_recipe(tree, (ORIGINS,))
                if more:
                    raise tree.error(f"`{ORIGINS}` takes one file for the whole corpus. Join them.")
        return found

    def _is_in_folder(self, corpus: str, language: str) -> bool:
        """`--data` wins over the recipe, for the corpora that it holds."""
        return bool(self._folder and (corpus not in self._named or self._matches(f"{corpus}.{language}")))

    def _matches(self, name: str) -> list[Path]:
        spellings = {name.lower() + ending for ending in ("", *COMPRESSED)}
        return sorted(path for path in Path(self._folder or "").iterdir() if path.name.lower() in spellings)

    def _in_folder(self, name: str) -> SourceFile:
        match self._matches(name):
            case [path]:
                return self._digests.source(path)
            case []:
                source, target = self._pair
                raise UserError(
                    f"{self._folder}/{name}: file not found. --data holds train, dev and test, each as "
                    f".{source} and .{target}, and mono.{target}; plain or {', '.join(COMPRESSED)}."
                )
            case paths:
                raise UserError(f"{' and '.join(map(str, paths))} could each be {name}. Move one away.")

    def _in_recipe(self, tree: Tree, languages: tuple[str, ...]) -> list[tuple[SourceFile, ...]]:
        sides = []
        for language in languages:
            if not (files := tree.get(language)).value:
                raise tree.error(f"this corpus needs `{language}: PATH`, or a list of paths.")
            names = files.value if isinstance(files.value, list) else [files.value]
            paths = [Path(str(name)).expanduser() for name in names]
            for path in paths:
                if not path.exists():
                    raise files.error(f"{path}: file not found. Check the path.")
            sides.append([self._digests.source(path) for path in paths])
        if len(set(map(len, sides))) > 1:
            raise tree.error("the languages list different numbers of files. Give each part in both.")
        return list(zip(*sides, strict=True))
