"""Text to translate, and the way to write its translation back in the same format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus import catalogue
from marian_wmt.corpus.formats import open_text
from marian_wmt.corpus.markup import Markup
from marian_wmt.corpus.text import STDIN, read_every_line, read_lines


@dataclass(frozen=True)
class Source:
    """An input. `name` is a file name fit for its output; `markup` is set for XML and SGM."""

    name: str
    lines: Callable[[], Iterator[str]]
    markup: Markup | None = None
    documents: Callable[[], Iterator[str]] | None = None
    """Each line's document id, where the input gives them."""

    def render(self, translations: Iterable[str], system: str, language: str | None) -> Iterator[bytes]:
        """Stream plain lines, or yield the whole XML or SGM submission of `system`.

        A submission that lacks its target language is refused before any translation is asked for.
        """
        if self.markup is None:
            return (f"{line}\n".encode() for line in translations)
        return _submission(self.markup, translations, system, language or _target_language(self.markup))


def _target_language(markup: Markup) -> str:
    languages = markup.languages("ref", "hyp")
    if len(languages) != 1:
        raise UserError(
            f"{markup.label}: a submission must name its target language. Add --pair, as in en-cs."
        )
    return languages.pop()


def _submission(markup: Markup, translations: Iterable[str], system: str, language: str) -> Iterator[bytes]:
    lines, wanted = list(translations), len(markup.source_lines())
    if len(lines) != wanted:
        raise UserError(f"{markup.label} has {wanted:,} segments, but there are {len(lines):,} translations.")
    yield markup.submission(lines, system, language)


def open_source(name: str, pair: tuple[str, str] | None) -> Source:
    """Open a file (plain, compressed, XML or SGM), `-` for standard input, or a sacreBLEU test set."""
    if not catalogue.is_file(name):
        found = catalogue.fetch(name, pair)
        ids = partial(read_lines, found.documents) if found.documents else None
        return Source(found.source.with_suffix(".txt").name, lambda: read_lines(found.source), documents=ids)
    path = Path(name)
    output = "stdin.txt" if path == STDIN else path.name
    content = open_text(path, read_every_line)
    if isinstance(content, Markup):
        markup = content
        if not markup.source_lines():
            raise UserError(f"{markup.label} holds no source text. Give the file with <src> or <srcset>.")
        return Source(output, lambda: iter(markup.source_lines()), markup, lambda: iter(markup.documents))
    if path != STDIN and path.is_file():  # opened again when its turn comes, so that many can wait
        return Source(output, lambda: read_every_line(path))
    stream = content
    return Source(output, lambda: stream)
