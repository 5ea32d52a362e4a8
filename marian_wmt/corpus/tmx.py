"""Translation memories: tmx > body > tu > tuv > seg, read as a stream."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from lxml import etree

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.markup import one_line
from marian_wmt.corpus.reader import Input
from marian_wmt.corpus.rows import Row, picker
from marian_wmt.corpus.wmt_xml import malformed

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = ("{*}bpt", "{*}ept", "{*}it", "{*}ph", "{*}ut")  # they hold the original document's formatting


class Tmx(Input):
    mark = b"</tu>"

    def rows(self) -> Iterator[Row]:
        texts: dict[str, bytes] = {}
        others: set[str] = set()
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
                others.update(texts)
            if is_whole or not self.strict:
                yield row
            texts.clear()
        if not has_pairs:
            raise UserError(
                f"{self.files[0].label} has no <tu> in {' and '.join(self.languages)}. "
                f"Check the languages: it holds {', '.join(sorted(others)) or 'none'}."
            )

    def _elements(self) -> Iterator[Any]:
        """Each <seg> and <tu> as it ends. Units that have been read are forgotten."""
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
            raise malformed(file.label, error) from None

    def _text(self, segment: Any) -> bytes:
        if not len(segment):
            return one_line(segment.text or "").encode()
        for entity in segment.iter(etree.Entity):
            raise UserError(
                f"{self.files[0].label}, line {segment.sourceline}: entities such as {entity.text} are not "
                "expanded. Write the text out."
            )
        etree.strip_elements(segment, etree.Comment, etree.PI, *_CODES, with_tail=False)
        return one_line("".join(segment.itertext())).encode()


@cache
def _picker(codes: tuple[str, ...], languages: tuple[str, ...]) -> Callable[[Sequence[bytes]], Row]:
    """Take each language's exact code, or else one that differs only by naming a region or by not."""
    tags = [code.lower().replace("-", "_") for code in codes]

    def place(language: str) -> int:
        near = (tag for tag in tags if language_of(tag) == language_of(language))
        fitting = [language] if language in tags else [t for t in near if "_" not in t or "_" not in language]
        return tags.index(fitting[0]) if fitting else -1

    return picker([place(language.lower()) for language in languages])
