"""Keep the sets that a run is scored on out of its training data, and test sets out of its choices."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Artifact, Job, Outcome, Step, artifacts_in
from marian_wmt.corpus.rows import batches
from marian_wmt.recipe.corpora import Corpora, names_in
from marian_wmt.recipe.data_files import SCORED
from marian_wmt.recipe.parts import JoinedParts, SampledPart
from marian_wmt.recipe.tree import Tree
from marian_wmt.steps.artifacts import Corpus, Shards, Vocabulary
from marian_wmt.steps.artifacts.models import Direction
from marian_wmt.steps.data.read import Read

MAX_SHARED = 0.25
"""A set that shares more than this part of its lines with a test set counts as a test set."""
_COMPARED_LINES = 50_000
_LEARNT = (Direction, Vocabulary)
"""The outputs that can come of a corpus only by learning from it."""
_SELECTORS = ("clean", "hold_out", "join", "sample")


class LeakGuard:
    """Knows which corpora and steps of a recipe are test sets, or are made from one.

    The test sets are `test`, and every reported set that is not named like a dev set.
    """

    def __init__(self, steps: dict[str, Tree], corpora: Corpora) -> None:
        self._steps, self._corpora = steps, corpora
        self._sets: dict[str, str] = {}
        for step in steps.values():
            if step.get("do").value == "report":
                written = {label: name.value for label, name in step.get("sets").children.items()}
                sets = {label: name for label, name in written.items() if isinstance(name, str)}
                self._sets = sets or dict(zip(SCORED, SCORED, strict=True))
        self._tests = {"test"}
        self._tests |= {name for label, name in self._sets.items() if not (_is_dev(label) or _is_dev(name))}

    def excluding_sets(self, name: str, clean: Tree) -> Tree:
        """Return the settings of the `clean` step `name`, with every reported set among its `exclude`."""
        written = clean.get("exclude").value
        excluded = list(SCORED) if written is None else written
        if not isinstance(excluded, list) or all(scored in excluded for scored in self._sets.values()):
            return clean
        if self._cleans_a_scored_set(name):
            return clean
        known = [scored for scored in self._sets.values() if scored in (*self._steps, *self._corpora.names)]
        sets = [scored for scored in dict.fromkeys(known) if name not in self._upstream(scored)]
        first, second = (sets, excluded) if written is None else (excluded, sets)
        exclude = [*first, *(scored for scored in second if scored not in first)]
        return clean.merged(Tree(clean.place, exclude).under("exclude"))

    def _cleans_a_scored_set(self, name: str) -> bool:
        scored = set(SCORED).union(*map(self._upstream, self._sets.values()))
        sources = self._upstream(name) & self._corpora.names
        return all(source in scored and not _is_training_data(source) for source in sources)

    def _upstream(self, name: str) -> set[str]:
        """Find the steps and corpora that `name` is made from, itself included."""
        found, queue = set[str](), [name]
        while queue:
            if (current := self._corpora.canonical(queue.pop())) not in found:
                found.add(current)
                if current in self._steps:
                    queue += names_in(self._steps[current].without("exclude"))
        return found

    def is_test_corpus(self, name: str) -> bool:
        """Tell whether the corpus `name` is a test set, or has the lines of one."""
        if name in self._tests:
            return True
        if self._corpora.generated or _is_training_data(name) or not (own := self._lines(name)):
            return False
        tests = map(self._lines, self._tests & self._corpora.names)
        return any(len(own & test) > MAX_SHARED * min(len(own), len(test)) for test in tests)

    def _lines(self, corpus: str) -> set[bytes]:
        with suppress(UserError):  # a corpus that cannot be read is reported by the step that needs it
            return _source_lines(self._corpora.step(corpus))
        return set()

    def marked(self, name: str, step: Step[Any], output: Artifact) -> Artifact:
        """Return the `output` of the step `name`, marked if it holds test lines or is cleaned of them."""
        if not isinstance(output, Corpus):
            return output
        removes_tests = any(map(_holds_test, getattr(step, "exclude", ()))) and step.kind == "clean"
        inherits = any(map(_holds_test, step.inputs())) and not removes_tests
        sources = _corpora_of(step)
        is_cleaned = step.kind == "clean" or (bool(sources) and all(source.is_cleaned for source in sources))
        return replace(output, is_test=name in self._tests or inherits, is_cleaned=is_cleaned)

    def checks(self, step: Step[Any], resolve: Callable[[str], Artifact]) -> list["Overlap"]:
        """Return a search for test lines in each corpus that `step` learns from, unless it was cleaned."""
        unchecked = [corpus for corpus in _learnt_from(step) if not corpus.is_cleaned]
        if not unchecked or self._corpora.generated:
            return []
        names = {name for test in self._tests & {*self._sets.values()} for name in self._plain_sources(test)}
        tests = tuple(test for test in map(resolve, sorted(names)) if isinstance(test, Corpus))
        return [Overlap(data=corpus, tests=tests) for corpus in unchecked if tests]

    def _plain_sources(self, test: str) -> set[str]:
        """Name a test set, or the corpora that it is made from if making it may need a learnt model."""
        upstream = self._upstream(test)
        if all(self._steps[name].get("do").value in _SELECTORS for name in upstream & self._steps.keys()):
            return {test} & {*self._steps, *self._corpora.names}
        corpora = upstream & self._corpora.names
        return {name for name in corpora if not (_is_training_data(name) or _is_dev(name))}


class Overlap(Step[Artifact]):
    """A helper step that refuses `data` if it has a line of the `tests`, compared as `clean` does."""

    data: Corpus
    tests: tuple[Corpus, ...]

    def output(self) -> Artifact:
        return Artifact()

    def run(self, job: Job) -> Outcome:
        import numpy as np

        from marian_wmt.cleaning.lines import LineBatch, among

        data = self.data
        for test, language in product(self.tests, data.languages):
            if language not in test.languages or language == data.synthetic:
                continue
            outlines = LineBatch([line for (line,) in test.rows(language)]).outlines
            held_out, read = np.setdiff1d(outlines, np.uint64(0)), 0
            for lines in batches(line for (line,) in job.progress.track(data.rows(language), data.lines)):
                if len(found := np.flatnonzero(among(LineBatch(lines).outlines, held_out))):
                    raise UserError(
                        f"line {read + found[0] + 1:,} of '{data.name}' ({language}) is also in the test set "
                        f"'{test.name}', so nothing may learn from that corpus. Learn from a step "
                        f"`{{do: clean, data: {data.name}}}` instead, which takes test lines out."
                    )
                read += len(lines)
        return Outcome(f"no line is in {' or '.join(test.name for test in self.tests)}")


def refuse_leaks(step: Step[Any]) -> None:
    """Raise UserError if `step` would learn from a test set, or would stop or slow its training by one."""
    if tests := [corpus for corpus in _learnt_from(step) if corpus.is_test]:
        raise UserError(
            f"'{tests[0].name}' is a test set, or holds the lines of one, so nothing may learn from "
            "it. Name other data, or pass it through a `clean` step, which takes test lines out."
        )
    options, dev = getattr(step, "options", {}), getattr(step, "dev", None)
    if not (isinstance(dev, Corpus) and isinstance(options, dict)):
        return
    if options.get("early-stopping") or "stalled" in str(options.get("lr-decay-strategy")):
        dev.require_dev()


def _learnt_from(step: Step[Any]) -> list[Corpus]:
    """List the corpora that a step learns from. See `Step.learns`."""
    if isinstance(step.learns, tuple):
        named = artifacts_in([getattr(step, setting) for setting in step.learns])
        return [source for source in named if isinstance(source, Corpus)]
    corpora = _corpora_of(step)
    with suppress(UserError):  # adding the step to the plan reports it, with its place
        return corpora if corpora and (step.learns or isinstance(step.output(), _LEARNT)) else []
    return corpora


def _corpora_of(step: Step[Any]) -> list[Corpus]:
    """List the corpora that a step learns from or makes its text of: all but its `dev` set."""
    values = [value for setting, value in step if setting != "dev"]
    return [source for source in artifacts_in(values) if isinstance(source, Corpus)]


def _holds_test(value: object) -> bool:
    corpus = value.whole if isinstance(value, Shards) else value
    return isinstance(corpus, Corpus) and corpus.is_test


def _is_dev(name: str) -> bool:
    return "test" not in name.lower() and bool(re.search("dev|tun[ei]|(?<![a-z])val", name.lower()))


def _is_training_data(corpus: str) -> bool:
    return corpus.partition(".")[0] in ("train", "mono")


def _source_lines(step: Step[Any]) -> set[bytes]:
    """Read the first source lines of a corpus. A public set, which is not downloaded yet, gives its key."""
    if isinstance(step, JoinedParts):
        return set[bytes]().union(*map(_source_lines, step.parts))
    if isinstance(step, SampledPart):
        return _source_lines(step.whole)
    if not isinstance(step, Read):
        return {step.key().encode()} if step.kind.startswith("read_") else set()
    rows = (row for part in step.parts for row in step.open(part).rows())
    return {row[0].strip() for row in islice(rows, _COMPARED_LINES)} - {b""}
