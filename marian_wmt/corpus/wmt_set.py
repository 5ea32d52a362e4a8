"""A test set in WMT XML or SGM as a corpus: its source beside one reference, in either direction."""

from collections.abc import Iterator, Sequence

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus.columns import Column, Layout, columns_of
from marian_wmt.corpus.formats import parse_markup
from marian_wmt.corpus.labels import DOCUMENTS, ORIGINS, origin
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.markup import Markup
from marian_wmt.corpus.reader import File, Input
from marian_wmt.corpus.rows import Row


class WmtSet(Input):
    """One file for all languages or one for each. Without `reference`, the first translator by name."""

    labels = (DOCUMENTS, ORIGINS)
    mark = b"</seg>"

    def __init__(self, files: Sequence[File], languages: Sequence[str], strict: bool, reference: str) -> None:
        super().__init__(files, languages, strict)
        self.reference = reference

    @property
    def expected_lines(self) -> int:
        file = self.files[0]
        sides = sum(map(file.head.count, (b"<src ", b"<ref ", b"<hyp "))) / max(1, file.head.count(b"<src "))
        return round(file.estimate(self.mark) / max(1, sides))

    def rows(self) -> Iterator[Row]:
        markups = [parse_markup(b"".join(file.blocks()), file.path) for file in self.files]
        source, sides = None, []
        for markup, language in zip((markups[0], markups[-1]), self.languages, strict=False):
            spoken = {language_of(side.language) for side in markup.sides("src")}
            if not source and spoken & {"", language_of(language)}:
                sides.append(source := columns_of(markup, "src", language)[0])
            else:
                sides.append(self._translation(markup, language))
        references = [side for side in sides if side is not source]
        layout = Layout.find([source] if source else [], references, [], markups)
        assert layout
        origins = dict(zip(layout.scored, layout.origins, strict=True))
        for place in layout.places:
            texts = [side.text.get(place, "").encode() for side in sides if isinstance(side.text, dict)]
            if not all(texts) or (self.strict and place not in origins):
                is_suite = any(place.document in markup.suites for markup in markups)
                self.flaws["in test suites" if is_suite else "untranslated"] += 1
                if self.strict:
                    continue
            yield (*texts, place.document.encode(), origin(origins.get(place, ""), self.languages))

    def _translation(self, markup: Markup, language: str) -> Column:
        if len(self.files) < len(self.languages) and self.files[0].format == "sgm":
            first, second = self.languages
            raise UserError(
                f"{markup.label} is one side of a set. Give both: {{{first}: SGM, {second}: SGM}}."
            )
        translations = {column.author: column for column in columns_of(markup, "ref", language)}
        wanted = self.reference or min(translations)
        for translator, column in translations.items():
            if translator.lower() == wanted.lower():
                self.reference = translator
                return column
        raise UserError(f"{markup.label} has no reference '{wanted}'. {suggest(wanted, translations)}")
