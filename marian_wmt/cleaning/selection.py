"""Write the rows that passed, unless so few did that the input must be at fault."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path

import numpy as np

from marian_wmt.cleaning.rules import Rules
from marian_wmt.cleaning.tally import Tally
from marian_wmt.cleaning.verdicts import CODES, KEPT, Faults, Verdicts, settle
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.rows import Row, batches, write_rows
from marian_wmt.corpus.sampling import scratch_folder
from marian_wmt.preprocessing.subwords import tidy

EXAMPLES = 3
_EXAMPLE_CHARACTERS = 300
_ENOUGH_TO_TELL = 20


@dataclass(frozen=True)
class Selection:
    """The rows of the corpus `name` that have no fault."""

    name: str
    languages: Sequence[str]
    rules: Rules
    notes: list[str]

    def write(
        self, verdicts: Iterable[Verdicts], rows: Callable[[], Iterable[Row]], paths: Sequence[Path]
    ) -> Tally:
        """Once all `verdicts` are in, call `rows` to read the corpus again. Write a column to each path."""
        faults = settle(verdicts, self.rules.duplicates, scratch_folder(paths[0].parent))
        removed = {name: int(np.count_nonzero(faults == CODES[name])) for name in self.rules.filters()}
        tally = Tally(len(faults), len(faults) - sum(removed.values()), removed, {}, self.notes)
        self._check(tally)
        kept: Iterable[Row] = chain.from_iterable(self._kept(rows(), faults, tally))
        write_rows(paths, map(self._normalized, kept) if self.rules.normalize else kept)
        return tally

    def _kept(self, rows: Iterable[Row], all_faults: Faults, tally: Tally) -> Iterator[Iterable[Row]]:
        done = 0
        for batch in batches(rows):
            faults = all_faults[done : done + len(batch)]
            done += len(batch)
            for name in filter(tally.removed.get, CODES):
                examples = tally.examples.setdefault(name, [])
                for row in np.flatnonzero(faults == CODES[name])[: EXAMPLES - len(examples)]:
                    sides = batch[row][: len(self.languages)]
                    examples.append([line.decode(errors="replace")[:_EXAMPLE_CHARACTERS] for line in sides])
            yield compress(batch, (faults == KEPT).tolist())
        if done != tally.read:
            raise UserError(f"'{self.name}' changed during the run. Run the same command again.")

    def _normalized(self, row: Row) -> Row:
        sides = len(self.languages)
        return (*(tidy(line.decode()).encode() for line in row[:sides]), *row[sides:])

    def _check(self, tally: Tally) -> None:
        name, removed, languages = self.name, tally.removed, self.languages
        swapped, foreign = removed.get("swapped", 0), removed.get("language", 0)
        identified = swapped + foreign + removed.get("duplicate", 0) + tally.lines
        if not tally.read:
            raise UserError(f"'{name}' holds no text. Give one sentence per line.")
        if removed["encoding"] > tally.read / 4:
            raise UserError(
                f"{removed['encoding']:,} of the {tally.read:,} lines of '{name}' are not "
                "UTF-8. Save its files as UTF-8, or convert them with iconv."
            )
        if swapped > identified * 0.6:
            raise UserError(
                f"the two sides of '{name}' seem to be swapped: the {languages[0]} side looks like "
                f"{languages[1]}, and the reverse. Swap the two files, or the two languages."
            )
        if swapped + foreign > identified * 0.9 and identified >= _ENOUGH_TO_TELL:
            raise UserError(
                f"language ID finds {swapped + foreign:,} of {identified:,} lines of '{name}' not to be in "
                f"{' and '.join(languages)}. Check the files and their languages, or turn language ID off."
            )
        if not tally.lines:
            raise UserError(
                f"no line of '{name}' is left after cleaning (removed: {tally.losses()}). "
                "Check its files, or loosen that filter."
            )
