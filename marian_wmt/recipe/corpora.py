"""Find the corpora that steps name: in `--data`, under `data:`, held out of `train`, or in the demo."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, NonNegativeInt

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.source_files import Digests
from marian_wmt.core.step import AddStep, Count, Job, Outcome, Step
from marian_wmt.corpus.rows import Row, write_rows
from marian_wmt.recipe.data_files import SCORED, DataFiles
from marian_wmt.recipe.parts import Parts
from marian_wmt.recipe.recipe import DEMO, Recipe
from marian_wmt.recipe.tree import Tree, validate
from marian_wmt.steps.artifacts import DOCUMENTS, ORIGINS, Text
from marian_wmt.steps.data.hold_out import HoldOut
from marian_wmt.steps.data.read import Read

PARALLEL = ("train", "dev", "test")
DemoLanguage = Literal["cs", "pl", "ja"]


class Corpora:
    """A recipe's corpora: `train`, `dev`, `test`, `mono.LANG`, and any other name under `data:`."""

    def __init__(self, recipe: Recipe, data: Path | None, digests: Digests) -> None:
        self._recipe, self._pair = recipe, recipe.pair
        self._files = DataFiles(data, recipe.pair, _scored_names(recipe), digests)
        self._steps: dict[str, Step[Any]] = {}
        self.from_data_option: dict[str, dict[str, str]] = {}
        """The corpora that were found in `--data`, each as `data:` would name its files."""
        self.written = {
            name: tree for name, tree in recipe.tree.get("data").entries().items() if tree.plain()
        }
        self.generated = recipe.preset in (DEMO, None) and not data and not self.written
        self.names = {*PARALLEL, *self.written, *(f"mono.{language}" for language in self._pair)} - {"mono"}

    def canonical(self, name: str) -> str:
        """Spell `mono.source` and `mono.target` with the recipe's languages."""
        source, target = self._pair
        return {"mono.source": f"mono.{source}", "mono.target": f"mono.{target}"}.get(name, name)

    def step(self, name: str) -> Step[Any]:
        """Return the step that reads a corpus. `--set` wins over `--data`, and that over the recipe."""
        if name not in self._steps:
            self._steps[name] = self._find(name)
        return self._steps[name]

    def unused(self) -> set[str]:
        """Find the corpora under `data:` that planning has not asked for, not even to keep test lines out."""
        return self.written.keys() - {name.partition(".")[0] for name in self._steps}

    def has(self, name: str) -> bool:
        """Tell whether the user gives the corpus `name`. One whose files are incomplete counts as given.

        So does `train` unless there is other source text, since no recipe can do without any.
        """
        corpus, _, side = name.partition(".")
        if name == "train" and not self.has(f"mono.{self._pair[0]}"):
            return True
        if self.generated or ((tree := self.written.get(corpus)) and (not side or tree.get(side).plain())):
            return True
        return self._is_held_out(name) or self._files.holds(name)

    def _find(self, name: str) -> Step[Any]:
        corpus, _, side = name.partition(".")
        languages = (side,) if side else self._pair if corpus in PARALLEL else ()
        if self.generated:
            return demo_step(self._recipe.tree.get("demo"), self._pair, corpus, languages)
        if self._is_held_out(name):
            return HeldOutSet(train=self.step("train"), part=name)
        tree, given = self.written.get(corpus), self._recipe.set_data.at(name.split("."))
        if not (given and given.plain()):
            is_written = bool(tree and (not side or tree.get(side).plain()))
            if step := self._files.corpus(name, languages, required=not is_written):
                self.from_data_option[name] = _as_part(step)
                return step
        if not tree:
            return self._files.read(name, languages, [], {})
        parts = Parts(name, self._pair, self._files)
        if not side:
            return parts.step(tree, languages)
        for key, entry in tree.entries().items():
            if key not in self._pair and entry.plain():
                raise entry.error(f"'{key}' is not one of the recipe's languages. {suggest(key, self._pair)}")
        return parts.side(tree.get(side), side)

    def _is_held_out(self, name: str) -> bool:
        """Tell whether `name` is an absent dev or test set, and every reader of `train` would drop it."""
        is_absent = name in SCORED and name not in self.written and not self._files.mentions(name)
        if not is_absent or not (self._files.path or "train" in self.written):
            return False
        return all(
            step.get("do").value == "clean" and "exclude" not in step.entries()
            for _, steps in self._recipe.steps
            for step in steps.entries().values()
            if "train" in names_in(step.without("if_data"))
        )


def _as_part(step: Read) -> dict[str, str]:
    [files] = step.parts
    keys = step.languages if len(files) == len(step.languages) else ("file",)
    named = dict(zip(keys, files, strict=True)) | step.beside
    return {key: str(file.path.absolute()) for key, file in named.items()}


def _scored_names(recipe: Recipe) -> set[str]:
    """Find what the recipe reports scores on, or uses as a dev set."""
    steps = [step for step in recipe.tree.get("steps").entries().values() if step.is_mapping]
    return set(SCORED).union(*(names_in(step.get(setting)) for step in steps for setting in ("sets", "dev")))


def names_in(step: Tree) -> set[str]:
    """Collect the words in a step's settings, among which are the names of its inputs."""
    values = step.value if isinstance(step.value, list) else [step.value]
    nested = (names_in(setting) for key, setting in step.children.items() if key != "do")
    return {value for value in values if isinstance(value, str)}.union(*nested)


class HeldOutSet(Step[Text]):
    """Stands in for `HoldOut` until the training data is in the plan."""

    train: Any
    part: Literal["dev", "test"]

    def output(self) -> Text:
        return HoldOut(data=self.train.output(), part=self.part).output()

    def expand(self, add: AddStep) -> Step[Text]:
        return HoldOut(data=add("train", self.train), part=self.part)


class _DemoSection(BaseModel):
    """A recipe's `demo:` section: the sizes and labels of the generated corpora."""

    train: Count = 600
    dev: Count = 200
    test: Count = 500
    mono: Count = 8000
    seed: int = 1
    documents: bool = False
    origins: bool = False
    comparable: Count | None = None


class Generate(Step[Text]):
    """Generates sentences from the demo grammar. No sentence belongs to two parts."""

    part: Literal["train", "dev", "test", "mono"]
    languages: tuple[DemoLanguage | Literal["en"], ...]
    lines: Count
    seed: int = 1
    foreign: DemoLanguage = "cs"
    """The pair's language beside English. It shapes the English too."""
    documents: bool = False
    origins: bool = False
    comparable: NonNegativeInt | None = None
    """Makes other text than the part's own, for mining: only this many of its lines come from that part."""

    def output(self) -> Text:
        """Describe the text and its labels."""
        if (self.comparable or 0) > self.lines:
            raise UserError(
                f"the demo cannot hide {self.comparable:,} in {self.lines:,} lines. Raise `mono`."
            )
        wanted = {DOCUMENTS: self.documents, ORIGINS: self.origins}
        labels = tuple(label for label in wanted if wanted[label])
        return Text.of(self.languages, labels, self.lines)

    def run(self, job: Job) -> Outcome:
        """Write the generated lines."""
        lines = write_rows(self.output().files(job.folder), self._rows())
        return Outcome(f"{lines:,} generated lines", {"lines": lines})

    def _rows(self) -> Iterator[Row]:
        from marian_wmt.demo.corpus import DemoPart

        part, shared = DemoPart(self.part, self.seed, self.foreign, self.documents), self.comparable
        documents = part.take(self.lines) if shared is None else part.take_comparable(self.lines, shared)
        columns, done = self.output().columns, 0
        for number, document in enumerate(documents, 1):
            origin = self.languages[0 if done < self.lines / 2 else -1]
            for segment in document:
                cells = segment | {DOCUMENTS: f"{self.part}-{number}", ORIGINS: origin}
                yield tuple(cells[column].encode() for column in columns)
            done += len(document)


def demo_step(section: Tree, pair: tuple[str, str], part: str, languages: tuple[str, ...]) -> Generate:
    """Return the step that generates one corpus as the recipe's `demo:` section describes it."""
    foreign, *more = set(pair) - {"en"}
    if more or foreign not in get_args(DemoLanguage):
        raise UserError(
            "the demo corpus is Czech and English, Polish and English, or Japanese and English. "
            "Give --data DIR for other languages."
        )
    demo = validate(_DemoSection, Tree.of(section.place, section.entries()), "the demo", {})
    return Generate(
        part=part,
        languages=languages,
        lines=getattr(demo, part),
        seed=demo.seed,
        foreign=foreign,
        documents=demo.documents,
        origins=demo.origins and part in SCORED,
        comparable=(demo.comparable or 0) if languages == pair[:1] else None,
    )
