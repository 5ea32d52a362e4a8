"""Translation memories: tmx > body > tu > tuv > seg, read as a stream."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from lxml import etree

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.markup import one_line
from marian_wmt.corpus.reader import Input
from marian_wmt.corpus.rows import Row
from marian_wmt.corpus.wmt_xml import malformed

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = ("{*}bpt", "{*}ept", "{*}it", "{*}ph", "{*}ut")  # they hold the original document's formatting


class Tmx(Input):
    mark = b"</tu>"

    def rows(self) -> Iterator[Row]:
        seen: dict[str, None] = {}
        whole = 0
        for unit in self._units():
            segments = {_language(segment.getparent()): segment for segment in unit.iter("{*}seg")}
            seen.update(dict.fromkeys(segments))
            codes = _choice(tuple(segments), self.languages)
            row = tuple([b"" if code is None else self._text(segments[code]) for code in codes])
            if all(row):
                whole += 1
            else:
                self.flaws[f"without {self.languages[row.index(b'')]}"] += 1
                if self.strict:
                    continue
            yield row
        if not whole:
            raise UserError(
                f"{self.files[0].label} has no <tu> in {' and '.join(self.languages)}. "
                f"Check the languages: it holds {', '.join(filter(None, seen)) or 'none'}."
            )

    def _units(self) -> Iterator[Any]:
        file = self.files[0]
        parser = etree.XMLPullParser(
            tag="{*}tu", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
        try:
            for block in file.blocks():
                parser.feed(block)
                units = [unit for _, unit in parser.read_events()]
                yield from units
                if units and (body := units.pop().getparent()) is not None:
                    units.clear()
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
        etree.strip_elements(segment, *_CODES, with_tail=False)
        return one_line("".join(segment.itertext())).encode()


def _language(variant: Any) -> str:
    return variant.get(_LANG) or variant.get("lang") or ""


@cache
def _choice(codes: tuple[str, ...], languages: tuple[str, ...]) -> list[str | None]:
    """For each language its exact code, or else one that differs only by naming a region or by not."""
    spelt = {code.lower().replace("-", "_"): code for code in codes}

    def near(language: str) -> Iterator[str]:
        for tag, code in spelt.items():
            if language_of(tag) == language_of(language) and not ("_" in tag and "_" in language):
                yield code

    return [spelt.get(language.lower()) or next(near(language), None) for language in languages]
