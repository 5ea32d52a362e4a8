"""Check a translation's numbers against its source, and repair what is surely wrong."""

import re
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Self, cast

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, write_record
from marian_wmt.numbers.context import MAX_QUANTITIES
from marian_wmt.numbers.doubts import doubtful
from marian_wmt.numbers.findings import Fault, Result
from marian_wmt.numbers.language import Language, check_pair, language
from marian_wmt.numbers.matching import Affinity, Match, candidates, choose
from marian_wmt.numbers.numerals import digits_of, tidy
from marian_wmt.numbers.options import Options
from marian_wmt.numbers.parsing import parse
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.repairs import asked_for, replacement
from marian_wmt.numbers.sieve import Sieve
from marian_wmt.numbers.tally import Tally
from marian_wmt.numbers.units import SHARE
from marian_wmt.numbers.verdicts import Judge, Verdict

FILE = "numbers.json"
TABLES = "numbers.lexicon.npz"
FORMAT = 1
_BREAK = re.compile(r"[.,] \d")


class Fixer:
    """`lexicon` is a file of word alignment tables, which break ties between equally good matches."""

    def __init__(
        self, pair: tuple[str, str], options: Options | None = None, lexicon: Path | None = None
    ) -> None:
        check_pair(pair)
        self.pair, self.options, self.lexicon = pair, options or Options(), lexicon
        self._source, self._target = (cast(Language, language(code)) for code in pair)
        self.sieve = Sieve(self._source)
        self._judge = Judge(self._source, self._target, self.options)
        self._affinity: Affinity | None = None
        if lexicon:
            from marian_wmt.numbers.neighbours import Neighbours

            self._affinity = Neighbours(lexicon, pair)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The fixer of a model folder."""
        record = read_record(path := folder / FILE, FORMAT)
        try:
            pair, options = (record["source"], record["target"]), Options(**record["options"])
            tables = folder / TABLES if record["lexicon"] else None
        except (KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged ({error}). Copy the model's folder again.") from error
        return cls(pair, options, tables)

    def save(self, folder: Path) -> None:
        for name in (FILE, TABLES):  # they may be links to another model's
            (folder / name).unlink(missing_ok=True)
        if self.lexicon:
            shutil.copyfile(self.lexicon, folder / TABLES)
        languages = dict(zip(("source", "target"), self.pair, strict=True))
        record = {**languages, "options": asdict(self.options), "lexicon": bool(self.lexicon)}
        write_record(folder / FILE, FORMAT, record)

    def fix(self, source: str, translation: str, tally: Tally | None = None) -> str:
        """The translation after the edits. `tally` counts it as its next line."""
        result = self.check(source, translation) if self.sieve(source) else None
        if tally:
            tally.lines += 1
        if tally and result:
            tally.add(tally.lines, source, translation, result)
        return result.text if result else translation

    def check(self, source: str, translation: str) -> Result | None:
        """None where the source has nothing to check. `sieve` tells that sooner for most lines."""
        sources = parse(source, self._source)
        if not any(map(_worth_checking, sources)):
            return None
        result = self._examine(sources, translation)
        if result.edits and self._examine(sources, result.text).edits:  # a repair that does not hold is none
            flags = tuple(fault._replace(replacement=None) for fault in result.faults)
            return result._replace(text=translation, faults=flags)
        return result

    def _examine(self, sources: list[Quantity], translation: str) -> Result:
        separated = [q for q in sources if q.numeral and q.numeral.separated and not q.label]
        expected = _breakable(sources) if _BREAK.search(translation) else None
        targets = parse(translation, self._target, expected)
        if max(len(sources), len(targets)) > MAX_QUANTITIES:
            return Result(translation, (Fault("crowded", ""),))
        possible = candidates(sources, targets, self._judge)
        chosen = choose(possible, self._affinity)
        faults = [fault for match in chosen if (fault := self._fault(match, chosen, possible))]
        faults.sort(key=lambda fault: fault.start)
        text = translation
        for fault in reversed(faults):
            if fault.replacement is not None:
                text = text[: fault.start] + fault.replacement + text[fault.end :]
        matches = {match.source: match for match in chosen}
        measured = [q for q in sources if q.units and not q.is_a(SHARE) and not q.unsure]
        faults += [Fault("missing", q.text) for q in measured if not matches.keys() & {q, q.twin}]
        return Result(text, tuple(faults), "".join(_class(matches.get(q)) for q in measured), len(separated))

    def _fault(self, match: Match, chosen: list[Match], possible: list[Match]) -> Fault | None:
        s, t, verdict = match.source, match.target, match.verdict
        asked = asked_for(match, self.options, self._source)
        if verdict.right and not asked:
            return None
        sure = not doubtful(match, chosen, possible, self._source)
        text = replacement(match, asked, self._target) if sure else None
        if text == t.text and (verdict.right or not t.unit_word):
            return None
        kind = "converted" if verdict.right else verdict.name.lower()
        return Fault(kind, s.text, t.text, t.start, t.end, None if text == t.text else text)


def _worth_checking(q: Quantity) -> bool:
    """Small bare numbers are too often dates, ages and places in a list."""
    return not q.label and bool(q.units or q.value >= 100 or (q.numeral and q.numeral.separated))


def _breakable(sources: list[Quantity]) -> dict[str, float]:
    """The numbers that a translation writes with a separator, by their digits."""
    values = (value for q in sources if not q.label for value in (q.value, tidy(q.value / q.scale)))
    return {digits_of(f"{value:.15g}"): value for value in values if value > 999 or value % 1}


def _class(match: Match | None) -> str:
    if not match or not match.target.units:
        return "E"
    s, t = match.source, match.target
    number_kept = s.value == t.value or match.verdict in (Verdict.SEPARATOR, Verdict.UNIT, Verdict.IMPLIED)
    return "ABCD"[2 * (not number_kept) + set(s.meant).isdisjoint(t.units)]
