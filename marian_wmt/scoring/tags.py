"""Score inline HTML and XML tags: whether their structure is kept, and whether they hold the right words."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple, Self

import numpy as np

from marian_wmt.core.arrays import Floats
from marian_wmt.scoring.chrf import Chrf
from marian_wmt.scoring.metric import MetricOptions, References, ScoringBatch, ShareMetric

_TAG = re.compile(r"""<(/?)([^\W\d][\w:.-]*+|\d++)((?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>"'])*+)?/?)>""")
_UNESCAPED = re.compile(r"<|&(?!#?\w+;)")
_VOID_ELEMENTS = ("br", "hr", "img", "input", "wbr")
_MAX_DEPTH = 100
"""Tags inside this many others count as unpaired, which keeps the time linear."""


class _Element(NamedTuple):
    """An element of a line, or a tag without a partner, such as `<br>` or the end of an earlier element."""

    tag: str
    """The opening tag with its attributes."""
    parent: str
    """The opening tag of the element around it, if any."""
    name: str
    content: str | None = None
    """What stands between the two tags, or None without a partner."""


def _elements(line: str) -> list[_Element]:
    """Parse a line. Where elements overlap, as in `<b><i></b></i>`, the inner tags lack partners."""
    elements, opened = list[_Element](), list[re.Match[str]]()

    def add(tag: re.Match[str], content: str | None = None) -> None:
        elements.append(_Element(tag[0], opened[-1][0] if opened else "", tag[2], content))

    for tag in _TAG.finditer(line):
        closes, name, rest = tag.groups()
        if closes and any(start[2] == name for start in opened):
            while (start := opened.pop())[2] != name:
                add(start)
            add(start, line[start.end() : tag.start()])
        elif closes or rest.endswith("/") or name.lower() in _VOID_ELEMENTS or len(opened) == _MAX_DEPTH:
            add(tag)
        else:
            opened.append(tag)
    while opened:
        add(opened.pop())
    return elements


def _structure(line: str) -> Counter[tuple[str, str, bool]]:
    return Counter((element.tag, element.parent, element.content is None) for element in _elements(line))


def _is_escaped(line: str) -> bool:
    return not _UNESCAPED.search(_TAG.sub("", line))


class TagStructure(ShareMetric):
    """The share of the segments with tags whose translation is well-formed, with the same tags and nesting.

    Elements may change places. The pattern is the source if that is given, or else any reference.
    """

    key = "tags"
    counted = "tags"

    def __init__(self, has_source: bool = False) -> None:
        self.needs_source, self.needs_reference = has_source, not has_source

    @classmethod
    def from_options(cls, options: MetricOptions) -> Self:
        """Compare with the source if there is one."""
        return cls(options.has_source)

    def signature(self, references: References) -> str:
        """Say what the tags are compared with."""
        return f"against:{'source' if self.needs_source else 'reference'}|attributes:exact|order:free"

    def _statistics(self, batch: ScoringBatch) -> Floats:
        sides = [batch.sources] if self.needs_source else batch.references
        patterns = [
            [(_structure(line), _is_escaped(line)) for line in lines] for lines in zip(*sides, strict=True)
        ]
        rows = []
        for hypothesis, segment in zip(batch.hypotheses, batch.segments.tolist(), strict=True):
            found, is_escaped = _structure(hypothesis), _is_escaped(hypothesis)
            counts = bool(found or patterns[segment][0][0])
            kept = any(found == tags and (is_escaped or not strict) for tags, strict in patterns[segment])
            rows.append((counts and kept, counts))
        return np.array(rows, float)


class TaggedText(ShareMetric):
    """The mean chrF between the text in each element of the first reference and that in its counterpart.

    Elements of one name are paired in their order, and a missing one scores 0.
    """

    key = "tagged-text"
    counted = "elements with text"

    def signature(self, references: References) -> str:
        """Name the metric that compares the texts."""
        return "nrefs:1|by:chrF2|mean:elements"

    def _statistics(self, batch: ScoringBatch) -> Floats:
        expected = list(map(_texts_by_name, batch.references[0]))
        owners, found, wanted = [], [], []
        for index, (hypothesis, segment) in enumerate(
            zip(batch.hypotheses, batch.segments.tolist(), strict=True)
        ):
            written = _texts_by_name(hypothesis)
            for name, texts in expected[segment].items():
                owners += [index] * len(texts)
                found += (written[name] + [""] * len(texts))[: len(texts)]
                wanted += texts
        chrf, size = Chrf(), len(batch.hypotheses)
        scores = chrf.sentence_score(chrf.statistics(found, range(len(found)), [wanted])) / 100
        places = np.array(owners, np.int64)
        return np.column_stack([np.bincount(places, scores, size), np.bincount(places, minlength=size)])


def _texts_by_name(line: str) -> defaultdict[str, list[str]]:
    texts = defaultdict(list)
    for element in _elements(line):
        if text := _TAG.sub("", element.content or "").strip():
            texts[element.name].append(text)
    return texts
