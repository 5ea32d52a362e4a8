"""What the readers of all corpus formats share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import ClassVar

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.formats import format_of
from marian_wmt.corpus.rows import Row
from marian_wmt.corpus.text import aligned, decoded, label, read_blocks, split_lines

_HEAD_BYTES = 1 << 16
_COMPRESSION = {".gz": 2.7, ".zst": 2.9, ".bz2": 3.5, ".xz": 3.6}  # usual ratios on sentences


class File:
    """A file whose opening has been looked at. It may be a pipe, so it is read only once."""

    def __init__(self, path: Path) -> None:
        self.path, self.label = path, label(path)
        self._rest, self.head = read_blocks(path), b""
        while len(self.head) < _HEAD_BYTES and (block := next(self._rest, b"")):
            self.head += block
        self.format = format_of(path, self.head)

    def blocks(self) -> Iterator[bytes]:
        return chain([self.head], self._rest)

    def estimate(self, mark: bytes) -> int:
        """About how often `mark` occurs in the whole file."""
        if len(self.head) < _HEAD_BYTES or not self.path.is_file():
            return self.head.count(mark)
        size = self.path.stat().st_size * _COMPRESSION.get(self.path.suffix.lower(), 1)
        return round(self.head.count(mark) * max(1, size / len(self.head)))


class Input:
    """A corpus as its user keeps it. This reads one plain file per language; subclasses read other formats.

    An entry that cannot be read whole is counted in `flaws`, and comes with a blank side for `clean` to
    drop. A `strict` input, meant for scoring, leaves such entries out, and refuses what may be damage.
    """

    labels: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """What the columns of a TSV file hold."""
    reference = ""
    """The translator whose text was taken, once the rows are read."""
    mark: ClassVar[bytes] = b"\n"
    """What the first file holds about once per row."""

    def __init__(self, files: Sequence[File], languages: Sequence[str], strict: bool) -> None:
        self.files, self.languages, self.strict = files, tuple(languages), strict
        self.flaws: Counter[str] = Counter()

    @property
    def expected_lines(self) -> int:
        return self.files[0].estimate(self.mark)

    def rows(self) -> Iterator[Row]:
        """Stream, once, an undecoded line for each language and then for each label."""
        return aligned([self._lines(file) for file in self.files], [file.label for file in self.files])

    def _lines(self, file: File) -> Iterator[bytes]:
        lines = split_lines(file.blocks(), file.path)
        return map(str.encode, decoded(lines, file.path)) if self.strict else lines

    def _misshapen(self, cells: Sequence[bytes], wanted: int, number: int) -> Row:
        """The row for a line that does not have the `wanted` number of cells."""
        if self.strict:
            raise UserError(
                f"{self.files[0].label}, line {number}: expected {wanted} columns, not {len(cells)}. "
                "Put one tab between columns, and none inside them."
            )
        self.flaws["with too few columns" if len(cells) < wanted else "with too many columns"] += 1
        shown = [b" ".join(cells)] if len(self.languages) > 1 else []  # among clean's sample rejects
        return (*shown, *[b""] * (len(self.languages) + len(self.labels) - len(shown)))
