"""Translate a stream of lines with a model or an ensemble, without the layers that its folder may add."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.workers import looking_ahead
from marian_wmt.corpus.languages import join_sentences
from marian_wmt.engine.decoding import Batch, Decoder, IdPairs, Output, PieceIds, Request, Submit
from marian_wmt.model.codec import encode_in_parts
from marian_wmt.model.engines import EngineOptions, load_decoder
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.layer import HypothesisLists
from marian_wmt.model.search import Call, Hypothesis, LinesDone, Search, SourceLine

MAXI_BATCH_LINES = 8192
MAXI_BATCH_CHARACTERS = 2_000_000

PartOutputs = list[list[Output]]
"""For each part of a line, its outputs. A line has several parts if it is over-long, and none if blank."""


class Network:
    """The innermost translator. It translates each line by itself, in flat memory."""

    uses_context = False

    def __init__(self, ensemble: ModelEnsemble, options: EngineOptions) -> None:
        self._ensemble, self._options = ensemble, options

    @cached_property
    def _decoder(self) -> Decoder:
        return load_decoder(self._ensemble, self._options)

    @property
    def engine(self) -> str:
        """The name of the engine that decodes. Asking for it loads the models."""
        return self._decoder.name

    def score_pieces(self, pairs: IdPairs) -> list[list[float]]:
        """Give the log-probability of each target piece in the order of writing, and of the end mark."""
        return self._decoder.score_pieces(pairs)

    def translate(self, lines: Iterable[SourceLine], call: Call) -> HypothesisLists:
        """Yield each line's best translation, its n-best list or its samples. A blank line has one entry."""
        decoding = _Decoding(self._ensemble, call, self._decoder.batch_size)
        size = 1 if call.line_buffered else decoding.lines_held
        if not call.search.sampling:  # samples depend on their batches, and must not on the number of cores
            size = min(size, self._decoder.maxi_batch)
        with self._decoder.running(decoding.request) as submit:
            texts = maxi_batches((line.text for line in lines), size)
            queued = (_MaxiBatch(decoding, batch, submit) for batch in texts)
            # The engine works on the next maxi-batch while the caller writes this one.
            for maxi_batch in looking_ahead(queued, 0 if call.line_buffered else 1):
                yield from map(decoding.hypotheses, maxi_batch.results(call.progress))


class _Decoding:
    """One call's settings, checked against the models and completed from them."""

    def __init__(self, ensemble: ModelEnsemble, call: Call, batch_size: int) -> None:
        model, search = ensemble.first, call.search
        self._ensemble, self._n_best = ensemble, call.n_best
        if search.target_tags and ensemble.right_to_left:
            raise UserError("A right-to-left model writes its tags last, so they cannot be forced.")
        beam = self._beam(search, call.n_best)
        self.draws = (call.n_best or 1) if search.sampling else 1
        self.lines_held = max(MAXI_BATCH_LINES // (self.draws * (beam if call.n_best else 1)), 256)
        self.recent: dict[PieceIds, list[Output]] = {}
        """The outputs of the last sources, or empty lists that will get them."""
        self._limit = search.max_length or model.record.max_length
        self._source_tags = self._checked_source_tags(search)
        # A batch takes about the same memory with a wide beam, or with long sources.
        scaled_size = batch_size * 4 // max(beam, 2) * 256 // max(self._limit, 256)
        self.request = Request(
            beam=beam,
            normalize=model.normalize if search.normalize is None else search.normalize,
            word_penalty=model.word_penalty,
            length_factor=model.length_factor,
            sampling=search.sampling,
            prefix=ensemble.target.tag_ids(search.target_tags or ensemble.default_tags("target"), "target"),
            scored=call.n_best is not None,
            batch_size=1 if call.line_buffered else max(1, scaled_size),
            margin=search.margin,
        )

    def _beam(self, search: Search, n: int | None) -> int:
        if n is not None and n < 1:
            raise UserError("An n-best list needs 1 or more entries.")
        if search.sampling:
            return 1
        if n and search.beam and n > search.beam:
            raise UserError(f"A beam of {search.beam} cannot give a {n}-best list. Leave the beam out.")
        beam, target = search.beam or max(self._ensemble.first.beam, n or 1), self._ensemble.target
        if beam > (most := len(target.tokens) // 2):  # near the vocabulary's size Marian crashes
            raise UserError(f"A beam of {beam} is too wide for {target.vocabulary}. Use at most {most}.")
        return beam

    def _checked_source_tags(self, search: Search) -> PieceIds:
        source = self._ensemble.source
        tags = search.source_tags or self._ensemble.default_tags("source")
        languages = [tag for tag in source.tags if tag.startswith(">>")]
        if len(languages) > 1 and not tags:
            raise UserError(
                f"{self._ensemble.first.path} translates into several languages. "
                f"Name one with --source-tag, in quotes. {suggest('', languages)}"
            )
        return source.tag_ids(tags, "source")

    def encode(self, lines: Sequence[str]) -> Iterator[list[PieceIds]]:
        """Yield the parts of each line, as the engine takes them."""
        encode = self._ensemble.source.encode
        for line, ids in zip(lines, encode(lines), strict=True):
            parts = encode_in_parts(line, self._limit, encode) if len(ids) > self._limit else [ids]
            yield [self._source_tags + part for part in parts if part]

    def hypotheses(self, parts: PartOutputs) -> list[Hypothesis]:
        """Make a line's list. Its n-th entry joins the n-th output of each part."""
        if not self._n_best:
            return [Hypothesis(self._text([outputs[0] for outputs in parts]))]
        ranks = zip(*parts, strict=False) if parts else [()]
        return sorted(map(self._scored, ranks), key=lambda hypothesis: -hypothesis.score)[: self._n_best]

    def _text(self, parts: Sequence[Output]) -> str:
        tags = len(self.request.prefix)
        return join_sentences([self._ensemble.target.decode(part.ids[tags:]) for part in parts])

    def _scored(self, parts: Sequence[Output]) -> Hypothesis:
        """Join one output of each part of a line, and score the whole as Marian would."""
        weights = self._ensemble.weights
        logs = tuple(sum((part.log_probabilities[i] for part in parts), 0.0) for i in range(len(weights)))
        length = sum(len(part.ids) + 1 for part in parts)
        total = sum(weight * log for weight, log in zip(weights, logs, strict=True))
        score = (total - self.request.word_penalty * length) / max(length, 1) ** self.request.normalize
        return Hypothesis(self._text(parts), score, logs, length)


class _MaxiBatch:
    """Many lines in the engine. Creating one queues its batches; `results` waits for them."""

    def __init__(self, decoding: _Decoding, lines: Sequence[str], submit: Submit) -> None:
        if len(decoding.recent) >= decoding.lines_held:
            decoding.recent.clear()
        sources: list[PieceIds] = []
        self._outputs: list[list[Output]] = []

        def awaited(part: PieceIds) -> list[Output]:
            """Queue a part, and return the list that its outputs will be added to.

            Beam search gives equal sources equal outputs, so a recent one is not searched again.
            """
            if decoding.request.sampling or part not in decoding.recent:
                outputs = decoding.recent[part] = []
                sources.extend([part] * decoding.draws)
                self._outputs += [outputs] * decoding.draws
            return decoding.recent[part]

        self._lines = [list(map(awaited, parts)) for parts in decoding.encode(lines)]
        batches = mini_batches(sources, decoding.request.batch_size)
        self._batches = [(rows, submit(batch)) for rows, batch in batches]

    def results(self, progress: LinesDone | None) -> list[PartOutputs]:
        """Wait for the engine, and return each line's outputs. Earlier maxi-batches must have been read."""
        for rows, future in self._batches:
            for row, found in zip(rows, future.result(), strict=True):
                self._outputs[row] += found
            if progress:
                progress(len(self._lines) * len(rows) / len(self._outputs))
        if progress and not self._batches:
            progress(len(self._lines))
        return self._lines


def maxi_batches(lines: Iterable[str], size: int) -> Iterator[list[str]]:
    """Group `lines` by `size`, or fewer if they are long, so that memory does not grow with the input."""
    batch: list[str] = []
    characters = 0
    for line in lines:
        batch.append(line)
        characters += len(line)
        if len(batch) == size or characters > MAXI_BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def mini_batches(sources: Sequence[PieceIds], size: int) -> Iterator[tuple[list[int], Batch]]:
    """Yield batches of at most `size` sources of similar length, each with their positions in `sources`.

    The longest come first, so that all workers finish at about the same time.
    """
    order = sorted(range(len(sources)), key=lambda position: -len(sources[position]))
    for width, members in groupby(order, key=lambda position: padded_width(sources[position])):
        group = list(members)
        count = -(-len(group) // size)
        for part in range(count):
            positions = group[part * len(group) // count : (part + 1) * len(group) // count]
            yield positions, Batch([sources[position] for position in positions], width)


def padded_width(source: PieceIds) -> int:
    """Round the length of a source with its end mark up to 8, 12, ... 32, 40, ... 64, 80, ...

    The limit on an output's length follows from this, and so from its own source alone.
    """
    step = max(4, 1 << max(len(source).bit_length() - 3, 0))
    return max(8, (len(source) // step + 1) * step)
