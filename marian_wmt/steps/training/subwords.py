"""Learn how text becomes pieces: SentencePiece or BPE, with or without Moses's tools before it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import sample
from marian_wmt.preprocessing.learning import Learner, moses_knows_script
from marian_wmt.preprocessing.subwords import BACK_TRANSLATION_TAG, ByteFallback, suitable_size
from marian_wmt.steps.artifacts import Language, Text, Vocabulary


def _symbol(text: str) -> str:
    if text.split() != [text] or not text.isprintable() or set(text) & set("<>@▁"):
        raise ValueError(f"cannot hold {text!r}: a symbol has no spaces and none of < > @ ▁. Try ¬")
    return text


_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
SubwordScheme = Literal["sentencepiece", "bpe"]
VocabularySize = Count | Literal["auto"]
_NEWS_LINE_BYTES = 130


class Subwords(Step[Vocabulary]):
    """Learns a vocabulary for all the languages of `data`, or one for each, from a sample of each corpus."""

    data: Annotated[tuple[Text, ...], Field(min_length=1), _ONE_OR_MORE]
    size: VocabularySize | dict[Language, VocabularySize] = "auto"
    """Pieces for SentencePiece, merges for BPE."""
    max_size: Count = 32_000
    tags: tuple[Annotated[str, Field(pattern=r"^\S{2,}$")], ...] = (BACK_TRANSLATION_TAG,)
    byte_fallback: ByteFallback = True
    sample: Count = 1_000_000
    seed: int = 1
    scheme: SubwordScheme | dict[Language, SubwordScheme] = "sentencepiece"
    moses: Annotated[tuple[Language, ...], _ONE_OR_MORE] = ()
    joint: bool | None = None
    """Left out, it is true unless the languages differ in scheme or size."""
    symbols: Annotated[tuple[Annotated[str, AfterValidator(_symbol)], ...], _ONE_OR_MORE] = ()
    scale: Annotated[float, Field(ge=0.1, le=10)] = 1
    """Multiplies each `auto` size."""
    first_scale: Annotated[float, Field(ge=0.1, le=10)] = 1
    """Multiplies the `auto` size of the first language, the source in parallel text, unless `joint`."""

    def settings(self) -> dict[str, Any]:
        """Give what decides the result. A list of one corpus has the same key as that corpus alone."""
        settings = super().settings()
        if not all(map(moses_knows_script, self.moses)):
            settings["reversible"] = True
        return settings | {"data": settings["data"][0]} if len(self.data) == 1 else settings

    def output(self) -> Vocabulary:
        """Check the settings against the languages, and describe the vocabulary."""
        languages = tuple(dict.fromkeys(language for corpus in self.data for language in corpus.languages))
        self._check(languages)
        schemes, sizes, scales = zip(*map(self._method, languages), strict=True)
        alike = len(set(schemes)) == len(set(sizes)) == len(set(scales)) == 1
        if self.joint and not alike:
            raise UserError("a joint vocabulary has one scheme and one size. Set `joint` to false.")
        shared = alike and self.joint is not False
        return Vocabulary(
            languages=languages,
            tags=self.tags,
            shared=shared,
            expected_pieces=max(size or self._expected_size() for size in sizes),
            chained=not shared or bool(self.moses) or "bpe" in schemes,
        )

    def _expected_size(self) -> int:
        lines = sum(min(corpus.expected_lines, self.sample) * len(corpus.languages) for corpus in self.data)
        return suitable_size(lines * _NEWS_LINE_BYTES, self.max_size, self.scale) or self.max_size

    def _check(self, languages: tuple[str, ...]) -> None:
        for name in ("scheme", "size", "moses"):
            named = getattr(self, name)
            if isinstance(named, dict | tuple) and (unknown := sorted(set(named) - set(languages))):
                raise UserError(f"`{name}` names {unknown[0]}, but `data` holds {' and '.join(languages)}.")
            if isinstance(named, dict) and (missing := sorted(set(languages) - set(named))):
                raise UserError(f"`{name}` leaves out {missing[0]}. Give one for each language.")
        taken = [tag for tag in self.tags if tag in (*self.symbols, "</s>", "<unk>") or tag.endswith("@@")]
        if taken:
            raise UserError(f"{taken[0]} cannot be a tag, since it is already a piece. Spell it like <BT>.")

    def _method(self, language: str) -> tuple[SubwordScheme, int | None, float]:
        """Give a language's scheme, its exact size if it has one, and the factor on its automatic size."""
        scheme = self.scheme[language] if isinstance(self.scheme, dict) else self.scheme
        size = self.size[language] if isinstance(self.size, dict) else self.size
        scaled = size == "auto" and not self.joint and language == self.data[0].languages[0]
        return scheme, None if size == "auto" else size, self.scale * (self.first_scale if scaled else 1)

    def resources(self) -> Resources:
        """Ask for many cores, unless all is BPE, which learns on one."""
        return Resources(cores=1 if self.scheme == "bpe" else 16)

    def run(self, job: Job) -> Outcome:
        """Learn one SentencePiece model, or else a chain for each language."""
        output = self.output()
        if not output.chained:
            lines = (line for _, line in self._sample(job))
            learner = self._learner(output.languages[0], job)
            pieces = len(learner.sentencepiece(lines, job.folder / output.path.name))
            return Outcome(f"{pieces:,} pieces", {"pieces": pieces})
        texts: dict[str, list[str]] = {language: [] for language in output.languages}
        for language, line in self._sample(job):
            texts[language].append(line)
        sizes = {}
        for group in [output.languages] if output.shared else [(language,) for language in texts]:
            name, path = " and ".join(group), job.folder / output.file(group[0]).name
            job.progress.update(f"learning the pieces of {name}")
            try:
                sizes[name] = self._learner(group[0], job).learn({key: texts[key] for key in group}, path)
            except UserError as error:
                raise UserError(f"for {name}, {error}") from error
        summary = ", ".join(f"{pieces:,} pieces for {name}" for name, pieces in sizes.items())
        return Outcome(summary, {"pieces": sum(sizes.values())})

    def _sample(self, job: Job) -> Iterator[tuple[str, str]]:
        """Yield the sampled lines, each after its language."""
        for corpus in self.data:
            rows = job.progress.track(corpus.rows(*corpus.languages), corpus.lines)
            for row in sample(rows, corpus.lines, self.sample, self.seed):
                yield from zip(corpus.languages, (line.decode(errors="ignore") for line in row), strict=True)

    def _learner(self, language: str, job: Job) -> Learner:
        scheme, size, scale = self._method(language)
        return Learner(
            bpe=scheme == "bpe",
            size=size,
            most=self.max_size,
            scale=scale,
            moses=self.moses,
            tags=self.tags,
            symbols=self.symbols,
            byte_fallback=self.byte_fallback,
            threads=job.hardware.cores,
        )
