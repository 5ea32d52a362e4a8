"""The reranker as a layer of a model.

A reranked model's folder is that of its best member, whose network the layer wraps. The other members, and
the models that only score, lie in `members/`.
"""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from itertools import islice, tee
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.rows import batches
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder, add_layer, link_model
from marian_wmt.model.layer import HypothesisLists, Layer, LayerContext, LineTranslator
from marian_wmt.model.network import Network, maxi_batches
from marian_wmt.model.search import Call, Hypothesis, Search, SourceLine
from marian_wmt.rerank.combining import Reranker
from marian_wmt.rerank.groups import COMET
from marian_wmt.rerank.members import LINES_AT_ONCE, Member, Rankings
from marian_wmt.rerank.pool import SegmentLists
from marian_wmt.rerank.weights import RerankerWeights, find_comet, is_model_feature

FILE, MEMBERS = "reranker.json", "members"


class RerankerLayer(Layer):
    """Translates by pooling the members' n-best lists and picking the candidate with the highest tuned score.

    The search's beam, if it has one, is the length of the lists. For n-best lists and for samples, the best
    member works alone. The keyword `stored_lists` gives `SegmentLists` that were made beforehand, in the
    order of the input. The members then translate only the lines that are not among them.
    """

    name = "reranker"
    order = 0
    keywords = ("stored_lists",)

    def __init__(self, inner: LineTranslator, context: LayerContext) -> None:
        super().__init__(inner, context)
        path = context.model.path / FILE
        self._weights = RerankerWeights.load(path)
        if not self._weights.n_best or any(system.scores for system in self._weights.systems):
            raise UserError(f"{path} is for given outputs. Use it with `rerank apply`, or add --no-rerank.")
        self._n_best = self._weights.n_best
        self._reranker = Reranker(self._weights, context.engine_options)
        self.files = self._weights.files

    @staticmethod
    def assemble(folder: Path, weights: RerankerWeights, members: Mapping[str, Path]) -> None:
        """Make a reranked model of the members' model folders, with all that it needs inside `folder`."""
        scoring = filter(is_model_feature, weights.aids)
        scorers = {name.partition(":")[2]: Path(weights.aids[name].path) for name in scoring}
        models = {weights.baseline: members[weights.baseline], **members, **scorers}
        for name, original in models.items():
            link_model(original, _member_folder(folder, name, weights))
        files = [FILE, MEMBERS] if len(models) > 1 else [FILE]
        resources = {}
        for name, resource in weights.aids.items():
            if is_model_feature(name):
                place = _member_folder(folder, name.partition(":")[2], weights)
            elif name == COMET:
                place = find_comet(resource.path).copied_to(folder / COMET).weights
                files.append(COMET)
            else:
                place = folder / Path(resource.path).name
                os.link(resource.path, place)
                files.append(place.name)
            resources[name] = replace(resource, path=str(place))
        replace(weights, aids=resources).save(folder / FILE)
        add_layer(folder, RerankerLayer.name, files)

    @property
    def engine(self) -> str:
        """The engines of the members. None is loaded for as long as stored lists suffice."""
        if self._weights.margin is None:
            return self.inner.engine
        if "stored_lists" in self.context.options:
            return "stored n-best lists"
        return " and ".join(dict.fromkeys(member.network.engine for member in self._members))

    @cached_property
    def _members(self) -> list[Member]:
        options, members = self.context.engine_options, list[Member]()
        full = options.exact and not self._weights.pruned
        for system in self._weights.systems:
            if system.name == self._weights.baseline:
                members.append(Member(self.inner, self.context.ensemble, full))
            else:
                folder = _member_folder(self.context.model.path, system.name, self._weights)
                ensemble = ModelEnsemble([ModelFolder.open(folder)])
                members.append(Member(Network(ensemble, options), ensemble, full))
        return members

    def translate(self, lines: Iterable[SourceLine], call: Call) -> HypothesisLists:
        """Yield the chosen translation of each line."""
        if call.n_best is not None or call.search.sampling or self._weights.margin is None:
            yield from self.inner.translate(lines, call)
            return
        size = 1 if call.line_buffered else LINES_AT_ONCE
        with closing(self._segments((line.text for line in lines), size, call)) as segments:
            for batch in batches(segments, size):
                for chosen in self._reranker.choose(batch):
                    if call.progress:
                        call.progress(1)
                    yield [Hypothesis(chosen)]

    def _segments(self, texts: Iterable[str], size: int, call: Call) -> Generator[SegmentLists, None, None]:
        """Yield each line's lists. On the CPU, the members search on while earlier lines are reranked."""
        stored: Iterator[SegmentLists] | None = call.options.get("stored_lists")
        if not (stored or call.line_buffered or self.context.engine_options.hardware.gpus):
            sources, *feeds = tee(texts, 1 + len(self._members))
            with ExitStack() as searches:
                streams = [
                    searches.enter_context(closing(self._rankings(member, feed, call.search)))
                    for member, feed in zip(self._members, feeds, strict=True)
                ]
                for source, *rankings in zip(sources, *streams, strict=True):
                    yield SegmentLists(source, rankings)
            return
        for batch in maxi_batches(texts, size):
            lists = {segment.source: segment for segment in islice(stored or (), len(batch))}
            if missing := [text for text in batch if text not in lists]:
                # One member after another, so that a GPU need not hold them all at once.
                by_member = [list(self._rankings(member, missing, call.search)) for member in self._members]
                found = map(SegmentLists, missing, zip(*by_member, strict=True))
                lists |= zip(missing, found, strict=True)
            yield from (lists[text] for text in batch)

    def _rankings(self, member: Member, texts: Iterable[str], search: Search) -> Rankings:
        return member.rankings(texts, search.beam or self._n_best, search)


def _member_folder(folder: Path, name: str, weights: RerankerWeights) -> Path:
    return folder if name == weights.baseline else folder / MEMBERS / name
