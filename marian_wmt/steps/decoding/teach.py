"""Make a student's training pairs from a teacher's n-best lists."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pydantic import NonNegativeInt

from marian_wmt.core.step import AddStep, Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import Row, batches, write_rows
from marian_wmt.corpus.text import read_lines
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.search import Search
from marian_wmt.steps.artifacts import Bitext, CorpusOrShard, Shards, System, Text
from marian_wmt.steps.data.join import ShardCount, Split


class Teach(Step[Text]):
    """Pairs each source line with that of its `n_best` translations which is closest to its reference.

    That is sequence-level interpolation (Kim and Rush, 2016). Text without references gets the model's best
    translation. Of a reranked model, only the best member translates, unless `rerank` is set.
    """

    model: System
    data: Text | Shards
    n_best: Count = 4
    """It is also the beam."""
    rerank: bool = False
    """Whether a model that has a reranker lets it choose, in place of the reference."""
    shards: ShardCount = 1
    shard: NonNegativeInt = 0

    def output(self) -> Bitext:
        """Describe the parallel text, whose target side is synthetic."""
        portion = CorpusOrShard(self.data, self.shard)
        portion.whole.require(self.model.source)
        return Bitext(
            languages=self.model.pair, synthetic=self.model.target, expected_lines=portion.expected_lines
        )

    def expand(self, add: AddStep) -> Step[Text]:
        """Plan a step for each shard."""
        if isinstance(self.data, Shards) or self.shards == 1:
            return self
        return Split(data=self.data, shards=self.shards).spread(self, add)

    def neutral_settings(self) -> tuple[str, ...]:
        """The number of shards changes nothing."""
        return ("shards",)

    def resources(self) -> Resources:
        """Ask for a whole machine."""
        return Resources(cores=64, gpus=8)

    def run(self, job: Job) -> Outcome:
        """Translate through the model's layers, and keep one translation of each line."""
        from marian_wmt.translation.translator import Translator

        portion, (source, target) = CorpusOrShard(self.data, self.shard), self.model.pair
        model, sources = ModelFolder.open(self.model.path), read_lines(portion.file(source))
        reranks = self.rerank and "reranker" in model.record.layers
        guided = target in portion.whole.languages and not reranks
        translator = Translator(model, hardware=job.hardware, rerank=reranks)
        if reranks:
            lists = ([text] for text in translator.stream(sources))
        else:
            found = translator.n_best(sources, self.n_best if guided else 1, Search(beam=self.n_best))
            lists = ([hypothesis.text for hypothesis in hypotheses] for hypotheses in found)
        references = read_lines(portion.file(target)) if guided else None
        changed = 0

        def chosen() -> Iterator[str]:
            nonlocal changed
            for batch in batches(job.progress.track(lists, portion.lines)):
                ranks = [0] * len(batch)
                if references:
                    ranks = closest(batch, list(islice(references, len(batch))), target)
                changed += sum(map(bool, ranks))
                yield from (texts[rank] for texts, rank in zip(batch, ranks, strict=True))

        pairs = zip(read_lines(portion.file(source)), chosen(), strict=True)
        rows: Iterator[Row] = (tuple(map(str.encode, pair)) for pair in pairs)
        lines = write_rows(self.output().files(job.folder), rows)
        choice = f"; for {changed:,} the reference chose another than the best" if guided else ""
        return Outcome(
            f"{lines:,} lines with {translator.engine}{choice}", {"lines": lines, "changed": changed}
        )


def closest(lists: Sequence[Sequence[str]], references: Sequence[str], language: str) -> list[int]:
    """Give the rank of each list's first translation with the highest sentence BLEU against its reference."""
    import numpy as np

    from marian_wmt.scoring.bleu import Bleu

    bleu, sizes = Bleu(language), list(map(len, lists))
    segments = np.repeat(np.arange(len(lists)), sizes)
    statistics = bleu.statistics([text for texts in lists for text in texts], segments, [references])
    return [
        int(scores.argmax()) for scores in np.split(bleu.sentence_score(statistics), np.cumsum(sizes)[:-1])
    ]
