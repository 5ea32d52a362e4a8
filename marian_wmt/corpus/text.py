"""Read and write text line by line, plain or compressed (gz, xz, bz2, zst).

Only LF ends a line. CRLF, a byte order mark and a missing last newline give the clean file's lines.
"""

import codecs
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from io import BufferedIOBase
from itertools import chain, zip_longest
from pathlib import Path
from typing import IO, AnyStr, cast

from xopen import xopen

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing

STDIN = Path("-")
COMPRESSED = (".gz", ".xz", ".bz2", ".zst")
MAX_LINE_BYTES = 16 << 20
_WARNINGS = 20
_MARK = re.compile(codecs.BOM_UTF8)
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def label(path: Path) -> str:
    """How messages name `path`."""
    return "standard input" if path == STDIN else str(path)


def read_blocks(path: Path) -> Iterator[bytes]:
    """Yield the decompressed bytes of `path`, in blocks as they become available."""
    with cast(BufferedIOBase, xopen(str(path), "rb", threads=0)) as file:
        try:
            while block := file.read1(1 << 18):
                yield block
        except Exception as error:  # each decompressor has its own kinds
            raise UserError(
                f"{label(path)} is cut short or damaged ({error}). Download or copy it again."
            ) from error


def read_raw_lines(path: Path) -> Iterator[bytes]:
    """Yield the lines of `path` undecoded and without their ends."""
    return split_lines(read_blocks(path), path)


def split_lines(blocks: Iterable[bytes], path: Path) -> Iterator[bytes]:
    """Cut blocks that come from `path` into lines."""
    return chain.from_iterable(_line_blocks(blocks, path))


def _line_blocks(blocks: Iterable[bytes], path: Path) -> Iterator[list[bytes]]:
    rest, count = b"", 0
    for block in blocks:
        whole, newline, rest = (rest + block).rpartition(b"\n")
        if newline:
            lines = _split(whole)
            count += len(lines)
            yield lines
        if len(rest) > MAX_LINE_BYTES:
            raise UserError(
                f"{label(path)}, line {count + 1}: longer than {MAX_LINE_BYTES >> 20} MB. "
                "Give one segment per line, with LF or CRLF line ends."
            )
    if count == 0 and rest.count(b"\r") > 1:
        raise UserError(
            f"{label(path)}, line 1: its lines end in CR alone. Save it with LF or CRLF line ends."
        )
    if rest.removeprefix(codecs.BOM_UTF8):
        yield _split(rest)


def _split(block: bytes) -> list[bytes]:
    lines = block.split(b"\n")
    if b"\r" in block or _MARK.search(block):  # `cat` leaves marks in the middle of a file too
        return [line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r") for line in lines]
    return lines


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a UTF-8 file without their ends."""
    return decoded(read_raw_lines(path), path)


def decoded(lines: Iterable[bytes], path: Path) -> Iterator[str]:
    """Decode the lines of `path`, refusing any that is not UTF-8."""
    for number, line in enumerate(lines, 1):
        try:
            yield line.decode()
        except UnicodeDecodeError:
            raise _not_utf8(path, number) from None


def read_every_line(path: Path) -> Iterator[str]:
    """Like `read_lines`, but a line with stray bytes is kept. Only a file in another encoding is refused."""
    broken, first = 0, 0
    for number, line in enumerate(read_raw_lines(path), 1):
        try:
            yield line.decode()
        except UnicodeDecodeError:
            broken, first = broken + 1, first or number
            if broken > max(2, number / 2) or (number == 1 and line.startswith(_UTF16) and b"\0" in line):
                raise _not_utf8(path, first) from None
            if broken <= _WARNINGS:
                _warn_of_stray_bytes(path, number)
            yield line.decode(errors="replace")


@cache  # a file is read twice: to check it, and to translate it
def _warn_of_stray_bytes(path: Path, number: int) -> None:
    warnings.warn(f"{label(path)}, line {number}: stray bytes were read as \ufffd.", stacklevel=1)


def _not_utf8(path: Path, number: int) -> UserError:
    return UserError(
        f"{label(path)}, line {number}: not UTF-8. Save the file as UTF-8, or convert it with iconv."
    )


def aligned(sides: Sequence[Iterable[AnyStr]], names: Sequence[str]) -> Iterator[tuple[AnyStr, ...]]:
    """Zip the lines of several files, refusing unequal lengths.

    Blank lines past the end of the shortest file are an editor's leftovers and are ignored.
    """
    rows = zip_longest(*sides)
    for shared, row in enumerate(rows):
        if None not in row:
            yield row
            continue
        counts, has_text = [shared] * len(names), False
        for surplus in chain([row], rows):
            counts = [count + (line is not None) for count, line in zip(counts, surplus, strict=True)]
            has_text = has_text or any(line.strip() for line in surplus if line)
        if has_text:
            raise unequal_lines(zip(names, counts, strict=True))


def unequal_lines(counts: Iterable[tuple[str, int]]) -> UserError:
    """The error for texts that should be aligned, given each one's name and length."""
    sizes = ", ".join(f"{name} has {count:,}" for name, count in counts)
    return UserError(f"Unequal numbers of lines: {sizes}. Line N must be the same segment in each.")


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for writing, compressed by its extension. It appears only if the block succeeds."""
    with replacing(path) as partial, xopen(partial, "wb", threads=0) as file:
        yield file


def write_lines(path: Path, lines: Iterable[str]) -> int:
    """Write `lines` to `path`, and return how many there were."""
    count = 0
    with writing(path) as file:
        for line in lines:
            file.write(f"{line}\n".encode())
            count += 1
    return count
