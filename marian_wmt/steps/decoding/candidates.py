"""A reranker's candidates and their scores, as files, and the helper steps that make them.

`NBest` makes a member's lists for a set, and `Rescore` scores them all with one model.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, Any

from marian_wmt.core.step import Count, FileArtifact, Job, Outcome, Resources, Step
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.search import Search
from marian_wmt.steps.artifacts import Corpus, Model
from marian_wmt.steps.data.join import ShardCount

if TYPE_CHECKING:
    from marian_wmt.rerank.pool import SegmentLists


@dataclass(frozen=True)
class _ListFacts:
    """What an `n_best` step records."""

    lines: int


@dataclass(frozen=True, kw_only=True)
class NBestLists(FileArtifact):
    """One member's lists, with a line of JSON for each source.

    In format 2, a line is an object with the `source`, its translations as `texts`, and their `scores` from
    the search. In format 1, it is an array of the source and its translations.
    """

    noun = "n-best lists"
    file_name = "lists.gz"

    source: str
    model: str
    """The key of the member."""

    @property
    def lines(self) -> int:
        """The number of sources."""
        return self.facts(_ListFacts).lines


class CandidateScores(FileArtifact):
    """One model's log-probability and number of pieces for each distinct candidate, one to a line."""

    noun = "a model's scores"
    file_name = "scores.gz"


ScoresByModel = dict[str, tuple[CandidateScores, ...]]
"""Each model's shards of scores, under the name of its feature: `models:NAME` or `reverse:NAME`."""


def _read_row(line: str) -> dict[str, Any]:
    row = json.loads(line)
    return row if isinstance(row, dict) else {"source": row[0], "texts": row[1:], "scores": ()}


def read_lists(lists: Sequence[NBestLists], scores: ScoresByModel) -> Iterator["SegmentLists"]:
    """Yield each source with its ranking in each of `lists`, and the models' scores for its candidates."""
    import numpy as np

    from marian_wmt.rerank.pool import Ranking, SegmentLists

    columns = {
        name: chain.from_iterable(read_lines(s.path) for s in shards) for name, shards in scores.items()
    }
    for rows in zip(*(map(_read_row, read_lines(member.path)) for member in lists), strict=True):
        rankings = [Ranking(row["texts"], model_scores=row["scores"]) for row in rows]
        segment = SegmentLists(rows[0]["source"], rankings)
        count = len(segment.candidates())
        numbers = {name: " ".join(islice(lines, count)).split() for name, lines in columns.items()}
        yield segment._replace(
            model_scores={n: np.array(x, float).reshape(count, 2) for n, x in numbers.items()}
        )


class NBest(Step[NBestLists]):
    """A helper step that lists a member's translations: its ordinary beam, and then its `n` best."""

    model: Model
    data: Corpus
    n: Count = 100

    def output(self) -> NBestLists:
        """Describe the lists."""
        self.data.require(self.model.source)
        return NBestLists(source=self.model.source, model=self.model.key)

    def resources(self) -> Resources:
        """Ask for a whole machine."""
        return Resources(cores=64, gpus=8)

    def run(self, job: Job) -> Outcome:
        """Write the lists."""
        lines = write_lines(job.folder / self.output().file_name, self._rows(job))
        return Outcome(f"{self.n}-best lists for {lines:,} lines", _ListFacts(lines))

    def _rows(self, job: Job) -> Iterator[str]:
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.model.ensemble import ModelEnsemble
        from marian_wmt.model.network import Network
        from marian_wmt.rerank.members import Member

        ensemble = ModelEnsemble([ModelFolder.open(self.model.path)])
        member = Member(Network(ensemble, EngineOptions(job.hardware)), ensemble)
        sources, feed = tee(read_lines(self.data.file(self.model.source)))
        rankings = job.progress.track(member.rankings(feed, self.n, Search()), self.data.lines)
        for source, ranking in zip(sources, rankings, strict=True):
            row = {"source": source, "texts": ranking.texts, "scores": ranking.model_scores}
            yield json.dumps(row, ensure_ascii=False)


class Rescore(Step[CandidateScores]):
    """A helper step that scores the candidates of `lists`. A reverse model scores the source, given each."""

    model: Model
    lists: tuple[NBestLists, ...]
    shard: Count = 1
    shards: ShardCount = 1

    def output(self) -> CandidateScores:
        """Describe the scores."""
        return CandidateScores()

    def resources(self) -> Resources:
        """Ask for one GPU, or else every core."""
        return Resources(cores=64, gpus=1)

    def run(self, job: Job) -> Outcome:
        """Write the scores of this shard's sources."""
        count = write_lines(job.folder / self.output().file_name, self._rows(job))
        return Outcome(f"{count:,} candidates")

    def _rows(self, job: Job) -> Iterator[str]:
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.rerank.pool import pools
        from marian_wmt.rerank.scoring_model import ScoringModel

        name = "models:" if self.model.source == self.lists[0].source else "reverse:"
        system = next((n for n, lists in enumerate(self.lists) if lists.model == self.model.key), None)
        folder, options = ModelFolder.open(self.model.path), EngineOptions(job.hardware)
        model = ScoringModel(name + self.model.name, folder, system, options)
        first, end = (self.lists[0].lines * shard // self.shards for shard in (self.shard - 1, self.shard))
        done = 0
        for pool in pools(islice(read_lists(self.lists, {}), first, end), models=[model.name]):
            for log_probability, pieces in model.scores(pool).tolist():
                yield f"{log_probability!r} {pieces:.0f}"
            done += len(pool.sources)
            job.progress.count(done, end - first)
