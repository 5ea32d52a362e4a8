"""Translation memories: tmx > body > tu > tuv > seg, read as a stream."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from lxml import etree

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.formats.plain import CorpusReader
from marian_wmt.corpus.formats.wmt_xml import malformed_xml, refuse_entities
from marian_wmt.corpus.languages import same_language
from marian_wmt.corpus.rows import Row, picker
from marian_wmt.corpus.text import one_line

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = ("bpt", "ept", "it", "ph", "ut")
"""The elements that hold the original document's formatting. All but `ph` enclose text."""
_CODE_TAGS = tuple(f"{{*}}{name}" for name in _CODES)
_BREAK = re.compile(r"(?i)</?(br|p|div|li|t[dhr]|h\d)\b|\\(par|line|tab)\b")
_CLOSING_PUNCTUATION = tuple(".,;:!?)]")


class TmxReader(CorpusReader):
    """A corpus in TMX."""

    row_mark = b"</tu>"

    @property
    def revision(self) -> int:
        """Revision 1 leaves a space for an inline code that parts words."""
        marks = [f"<{name}".encode(encoding) for name in _CODES for encoding in ("utf-8", "utf-16-le")]
        return int(any(map(self.files[0].estimate, marks)))

    @property
    def expected_lines(self) -> int:
        """About how many units there are. Translation tools often save them as UTF-16."""
        return super().expected_lines or self.files[0].estimate("</tu>".encode("utf-16-le")[:-1])

    def rows(self) -> Iterator[Row]:
        """Stream a row for each translation unit."""
        texts: dict[str, bytes] = {}
        other_languages: set[str] = set()
        has_pairs = False
        for element in self._elements():
            if element.tag[-1] == "g":  # <seg>, in any namespace
                variant = element.getparent()
                texts.setdefault(variant.get(_LANG) or variant.get("lang") or "", self._text(element))
                continue
            row = _picker(tuple(texts), self.languages)([*texts.values(), b""])
            if is_whole := all(row):
                has_pairs = True
            else:
                self.flaws[f"without {self.languages[row.index(b'')]}"] += 1
                other_languages.update(texts)
            if is_whole or not self.strict:
                yield row
            texts.clear()
        if not has_pairs:
            raise UserError(
                f"{self.files[0].label} has no <tu> in {' and '.join(self.languages)}. "
                f"Check --pair: the file holds {', '.join(sorted(other_languages)) or 'no languages'}."
            )

    def _elements(self) -> Iterator[Any]:
        """Yield each <seg> and <tu> as it ends. Units that have been read are forgotten."""
        file, tags = self.files[0], ("{*}seg", "{*}tu")
        parser = etree.XMLPullParser(tag=tags, resolve_entities=False, no_network=True)
        try:
            for block in file.blocks():
                parser.feed(block)
                element = None
                for _, element in parser.read_events():
                    yield element
                for body in element.iterancestors("{*}body") if element is not None else ():
                    del body[:-1]  # the last may still be growing
            parser.close()
        except etree.XMLSyntaxError as error:
            raise malformed_xml(file.label, error) from None

    def _text(self, segment: Any) -> bytes:
        if not len(segment):
            return one_line(segment.text or "").encode()
        refuse_entities(segment, self.files[0].label)
        for code in segment.iter(*_CODE_TAGS):
            if _parts_words(code):
                code.tail = f"\n{code.tail or ''}"  # `one_line` makes it one space, or none at either end
        etree.strip_elements(segment, etree.Comment, etree.PI, *_CODE_TAGS, with_tail=False)
        return one_line("".join(segment.itertext())).encode()


def _parts_words(code: Any) -> bool:
    """Tell a line break or placeholder from formatting, which may begin or end within a word."""
    if (code.tail or "").startswith(_CLOSING_PUNCTUATION):
        return False
    return code.tag.endswith("ph") or code.get("type") == "lb" or bool(_BREAK.search(code.text or ""))


@cache
def _picker(codes: tuple[str, ...], languages: tuple[str, ...]) -> Callable[[Sequence[bytes]], Row]:
    """Take each language's exact code, or else one that differs only by naming a region or by not."""
    tags = [code.lower().replace("-", "_") for code in codes]

    def place(language: str) -> int:
        near = (tag for tag in tags if same_language(tag, language))
        fitting = [language] if language in tags else [t for t in near if "_" not in t or "_" not in language]
        return tags.index(fitting[0]) if fitting else -1

    return picker([place(language.lower()) for language in languages])
