"""Turn pairs into what Marian trains on."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice, repeat

from marian_wmt.core.errors import UserError
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.step import Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import Row, batches, read_text_rows, write_rows
from marian_wmt.corpus.sampling import scratch_folder, shuffled
from marian_wmt.corpus.text import write_lines
from marian_wmt.steps.artifacts import Pairs, Pieces, Vocabulary

BATCH_LINES = 16_384

Encoder = Callable[[Sequence[str]], list[list[str]]]


class Encode(Step[Pieces]):
    """Split into subwords, add the tags, drop what Marian would drop silently, and shuffle.

    Data for blocks is shuffled within each kind.
    """

    data: Pairs
    vocab: Vocabulary
    max_length: Count
    """As in Marian, it counts the tag and the end of the sentence."""
    prompt: dict[str, str] = {}  # noqa: RUF012
    """By language, a tag for every line, as a dev set needs it."""

    def output(self) -> Pieces:
        data = self.data
        return Pieces(
            languages=data.languages,
            expected_lines=data.expected_lines,
            prompt=data.prompt,
            blocks=data.blocks,
        )

    def resources(self) -> Resources:
        return Resources(cores=8)

    def run(self, job: Job) -> Outcome:
        data = self.data
        sizes = Manifest.read(data.folder).facts["parts"] if data.blocks else {"all": data.lines}
        tallies: dict[str, Counter[str]] = {kind: Counter() for kind in sizes}
        seen: dict[str, set[str]] = {language: set() for language in data.languages}
        columns = [data.file(column) for column in data.columns if column not in data.labels]
        rows = job.progress.track(read_text_rows(columns), data.lines)
        scratch = scratch_folder(job.folder)

        def encoded(encoders: Sequence[Encoder]) -> Iterator[Row]:
            for kind, size in sizes.items():
                lines = self._encode(islice(rows, size), encoders, tallies[kind], seen)
                yield from (tuple(line.split(b"\t")) for line in shuffled(lines, 1, scratch))

        with ExitStack() as stack:
            sides = [stack.enter_context(self.vocab.encoder(side, job.hardware.cores)) for side in seen]
            lines = write_rows(self.output().files(job.folder), encoded([side.encode for side in sides]))
        for language, pieces in seen.items():
            write_lines(job.folder / self.output().inventory(language).name, sorted(pieces))
        dropped = {reason: sum(t[reason] for t in tallies.values()) for reason in ("empty", "too_long")}
        losses = f"{dropped['too_long']:,} over max-length {self.max_length}, {dropped['empty']:,} empty"
        for kind in (kind for kind, tally in tallies.items() if not tally["lines"]):
            raise UserError(
                f"no {f'{kind} ' if data.blocks else ''}pair of '{data.name}' is usable: {losses}. "
                "Raise Marian's `max-length`."
            )
        parts = {kind: dict(tally) for kind, tally in tallies.items()}
        return Outcome(f"{lines:,} pairs; dropped {losses}", {"lines": lines, **dropped, "parts": parts})

    def _encode(
        self,
        rows: Iterable[tuple[str, ...]],
        encoders: Sequence[Encoder],
        tally: Counter[str],
        seen: dict[str, set[str]],
    ) -> Iterator[bytes]:
        """`tally` counts the lines kept and dropped, and by language their pieces."""
        for batch in batches(rows, BATCH_LINES):
            columns = list(zip(*batch, strict=True))
            sides = [encode(lines) for encode, lines in zip(encoders, columns, strict=False)]
            for language, side in zip(seen, sides, strict=True):
                tags = columns[2] if language in self.data.tagged else repeat(self.prompt.get(language, ""))
                for pieces, tag in zip(side, tags, strict=False):
                    if tag and pieces:
                        pieces.insert(0, tag)
            whole = [pair for pair in zip(*sides, strict=True) if all(pair)]
            kept = [pair for pair in whole if max(map(len, pair)) < self.max_length]
            tally.update(lines=len(kept), empty=len(batch) - len(whole), too_long=len(whole) - len(kept))
            for language, lines in zip(seen, zip(*kept, strict=True), strict=False):
                seen[language].update(chain.from_iterable(lines))
                tally[language] += sum(map(len, lines))
            yield from ("\t".join(map(" ".join, pair)).encode() for pair in kept)
