"""Mine parallel text from two monolingual corpora, in up to three steps: embeddings, search and selection."""

from dataclasses import dataclass, replace
from typing import Any

from marian_wmt.alignment.segmentation import rules_key
from marian_wmt.core.errors import UserError
from marian_wmt.core.step import AddStep, FileArtifact, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import read_text_rows, write_rows
from marian_wmt.corpus.text import read_lines
from marian_wmt.mining.inputs import LinePool, MiningMethod, check_size, threshold_for, usable_pairs
from marian_wmt.steps.artifacts import Bitext, Mono

MINING_SCORES = "mining_scores"
MINED_SHARE = 0.05
"""Planning expects this share of the smaller side's lines to be paired."""


class Mine(Step[Bitext]):
    """Finds the lines of `source` and `target` that translate each other, learning from `parallel`.

    Steps that differ only in `threshold` share their embeddings and their search.
    """

    learns = ("parallel",)

    parallel: Bitext
    source: Mono
    target: Mono
    method: MiningMethod = "default"
    threshold: float | None = None

    def output(self) -> Bitext:
        """Describe the mined pairs, which carry no scores."""
        return replace(self._search().output(), labels=())

    def expand(self, add: AddStep) -> Step[Bitext]:
        """Add the embeddings and the search as helper steps, and leave the selection in this one's place."""
        search, threshold = self._search(), threshold_for(self.method, self.threshold)
        if self.method == "paper":
            search = search.model_copy(update={"model": add("vectors", Bivec(data=self.parallel))})
        return MineSelect(data=add("search", search), threshold=threshold)

    def _search(self) -> "MineSearch":
        return MineSearch(model=self.parallel, source=self.source, target=self.target)


@dataclass(frozen=True, kw_only=True)
class WordVectorsFile(FileArtifact):
    """The bilingual word embeddings that a `bivec` step learnt."""

    noun = "word embeddings"
    file_name = "vectors.npz"

    languages: tuple[str, ...]


class Bivec(Step[WordVectorsFile]):
    """Learns bilingual word embeddings from parallel text."""

    data: Bitext

    def settings(self) -> dict[str, Any]:
        """Add the rules for splitting words, where they are not those of release 0.3.0."""
        return super().settings() | rules_key(self.data.languages)

    def output(self) -> WordVectorsFile:
        """Describe the embeddings."""
        return WordVectorsFile(languages=self.data.languages)

    def run(self, job: Job) -> Outcome:
        """Learn the embeddings and save them."""
        from marian_wmt.mining.bivec import WordVectors

        languages = self.data.languages
        pairs = usable_pairs(read_text_rows(list(map(self.data.file, languages))), f"'{self.data.name}'")
        vectors = WordVectors.learn(pairs, languages, job.progress.update)
        vectors.save(job.folder / self.output().file_name)
        words = sum(len(side) - 1 for side in vectors.words)
        return Outcome(f"{words:,} words from {len(pairs):,} pairs", {"words": words, "pairs": len(pairs)})


class MineSearch(Step[Bitext]):
    """Pairs up the lines of two monolingual corpora, whatever their scores.

    With embeddings as its `model` this is the paper's method, and with parallel text it is the default one.
    """

    model: WordVectorsFile | Bitext
    source: Mono
    target: Mono

    def output(self) -> Bitext:
        """Check the languages and sizes, and describe the scored pairs."""
        languages = (*self.source.languages, *self.target.languages)
        if sorted(languages) != sorted(self.model.languages):
            raise UserError(
                f"'{self.source.name}' and '{self.target.name}' hold {' and '.join(languages)}, but "
                f"'{self.model.name}' is for {' and '.join(self.model.languages)}. Give one corpus in each."
            )
        for side in (self.source, self.target):
            check_size(f"'{side.name}'", side.expected_lines)
        expected = int(MINED_SHARE * min(self.source.expected_lines, self.target.expected_lines))
        return Bitext(languages=languages, labels=(MINING_SCORES,), expected_lines=expected)

    def settings(self) -> dict[str, Any]:
        """Add the rules for splitting words, where they are not those of release 0.3.0."""
        return super().settings() | rules_key(self.model.languages)

    def resources(self) -> Resources:
        """Ask for many cores, since the search runs in threads."""
        return Resources(cores=32)

    def run(self, job: Job) -> Outcome:
        """Search, and write every pair with its score."""
        from marian_wmt.mining.bivec import WordVectors
        from marian_wmt.mining.lexical import lexical_pairs
        from marian_wmt.mining.miner import margin_pairs

        sides, output = (self.source, self.target), self.output()
        for side in sides:
            check_size(f"'{side.name}'", side.lines)
        pools = [
            LinePool(read_lines(side.file(language)), language, f"'{side.name}'")
            for side, language in zip(sides, output.languages, strict=True)
        ]
        if isinstance(self.model, WordVectorsFile):
            found = margin_pairs(pools, WordVectors.load(self.model.path), job.hardware.cores)
        else:
            rows = read_text_rows(list(map(self.model.file, output.languages)))
            pairs = usable_pairs(rows, f"'{self.model.name}'")
            found = lexical_pairs(pools, pairs, None, job.hardware.cores, job.progress.update)
        encoded = (
            (source.encode(), target.encode(), repr(score).encode()) for score, source, target in found
        )
        lines = write_rows(output.files(job.folder), encoded)
        skipped = {pool.language: dict(pool.skipped) for pool in pools}
        return Outcome(
            f"{lines:,} candidates in {pools[0]} and {pools[1]}", {"lines": lines, "skipped": skipped}
        )


class MineSelect(Step[Bitext]):
    """Keeps the mined pairs that score over a threshold."""

    data: Bitext
    threshold: float

    def output(self) -> Bitext:
        """Describe the same text without its scores."""
        if MINING_SCORES not in self.data.labels:
            raise UserError(f"'{self.data.name}' has no mining scores. Did you mean `do: mine`?")
        return replace(self.data, labels=())

    def run(self, job: Job) -> Outcome:
        """Write the pairs that score over the threshold."""
        rows = self.data.rows(*self.data.languages, MINING_SCORES)
        kept = (row[:2] for row in rows if float(row[2]) > self.threshold)
        lines = write_rows(self.output().files(job.folder), kept)
        facts = {"lines": lines, "candidates": self.data.lines, "threshold": self.threshold}
        return Outcome(f"{lines:,} of {self.data.lines:,} pairs score over {self.threshold}", facts)
