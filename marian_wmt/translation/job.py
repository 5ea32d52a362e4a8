"""One call's settings, checked against the models and completed from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus.joining import join
from marian_wmt.engine.decoding import Ids, Output, Request
from marian_wmt.translation.ensemble import Ensemble
from marian_wmt.translation.search import Search
from marian_wmt.translation.splitting import split


@dataclass(frozen=True)
class Hypothesis:
    """One entry of an n-best list."""

    text: str
    score: float
    """The weighted log-probability, normalised by length."""
    log_probabilities: tuple[float, ...]
    """Each model's own, neither weighted nor normalised."""


class Job:
    """Turns lines into the sources of a `Request`, and its outputs into hypotheses. `n` asks for a list."""

    def __init__(self, ensemble: Ensemble, search: Search, n: int | None, batch_size: int) -> None:
        model, self._ensemble = ensemble.first, ensemble
        if search.target_tags and ensemble.right_to_left:
            raise UserError("A right-to-left model writes its tags last, so they cannot be forced.")
        beam = self._beam(search, n)
        self.draws = (n or 1) if search.sampling else 1
        self.outputs_per_line = self.draws * (beam if n else 1)
        self._limit = search.max_length or model.max_length
        self._source_tags = self._checked_source_tags(search)
        self.request = Request(
            beam=beam,
            normalize=model.normalize if search.normalize is None else search.normalize,
            word_penalty=model.word_penalty,
            length_factor=model.length_factor,
            sampling=search.sampling,
            prefix=ensemble.target.tag_ids(search.target_tags or ensemble.default_tags("target"), "target"),
            scored=n is not None,
            batch_size=1 if batch_size == 1 else _scaled(batch_size, beam, self._limit),
        )

    def _beam(self, search: Search, n: int | None) -> int:
        if n is not None and n < 1:
            raise UserError("An n-best list needs 1 or more entries.")
        if search.sampling:
            return 1
        if n and search.beam and n > search.beam:
            raise UserError(f"A beam of {search.beam} cannot give a {n}-best list. Leave the beam out.")
        beam, target = search.beam or max(self._ensemble.first.beam, n or 1), self._ensemble.target
        if beam > (most := len(target.tokens) // 2):  # near the vocabulary's size both engines crash
            raise UserError(f"A beam of {beam} is too wide for {target.vocabulary}. Use at most {most}.")
        return beam

    def _checked_source_tags(self, search: Search) -> Ids:
        source = self._ensemble.source
        tags = search.source_tags or self._ensemble.default_tags("source")
        languages = [tag for tag in source.tags if tag.startswith(">>")]
        if len(languages) > 1 and not tags:
            raise UserError(
                f"{self._ensemble.first.config.parent} translates into several languages. "
                f"Name one with --source-tag, in quotes. {suggest('', languages)}"
            )
        return source.tag_ids(tags, "source")

    def encode(self, lines: Sequence[str]) -> Iterator[list[Ids]]:
        """The sources that make up each line."""
        encode = self._ensemble.source.encode
        for line, ids in zip(lines, encode(lines), strict=True):
            parts = split(line, self._limit, encode) if len(ids) > self._limit else [ids]
            yield [self._source_tags + part for part in parts if part]

    def without_tags(self, output: Output) -> Ids:
        return output.ids[len(self.request.prefix) :]

    def hypothesis(self, parts: Sequence[Output]) -> Hypothesis:
        """Join one output for each part of a line, and score the whole as Marian would."""
        weights = self._ensemble.weights
        logs = tuple(sum((part.log_probabilities[i] for part in parts), 0.0) for i in range(len(weights)))
        length = sum(len(part.ids) + 1 for part in parts)
        total = sum(weight * log for weight, log in zip(weights, logs, strict=True))
        score = (total - self.request.word_penalty * length) / max(length, 1) ** self.request.normalize
        text = join([self._ensemble.target.decode(self.without_tags(part)) for part in parts])
        return Hypothesis(text, score, logs)


def _scaled(batch_size: int, beam: int, max_length: int) -> int:
    """Keep a batch's memory about the same for wide beams and long sources."""
    return max(1, batch_size * 4 // max(beam, 2) * 256 // max(max_length, 256))
