"""Open a file as plain text, WMT XML or SGM."""

import re
import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from marian_wmt.corpus.markup import Markup
from marian_wmt.corpus.text import COMPRESSED, STDIN, label, read_blocks, read_lines

_DECLARATION = r"\s*(?:<\?xml[^<>]*>\s*)?"
_XML = re.compile(_DECLARATION + r"<dataset\s+id\s*=")
_SGM = re.compile(_DECLARATION + r"(?:<!DOCTYPE[^<>]*>\s*)?(?:<mteval>|<(?:src|ref|tst)set\s+\w+\s*=)", re.I)


def bare_name(path: Path) -> str:
    """The file's name without the extension of its compression."""
    return path.stem if path.suffix.lower() in COMPRESSED else path.name


def open_text(path: Path, read: Callable[[Path], Iterator[str]] = read_lines) -> Markup | Iterator[str]:
    """Parse a file that its extension or root tag shows to be XML or SGM. Stream the lines of any other.

    Looking for the root tag loses no line, so the file may be a pipe.
    """
    extension = Path(bare_name(path)).suffix.lower()
    if extension == ".xml":
        data = b"".join(read_blocks(path))
        if _SGM.match(data[:1000].decode("utf-8-sig", "ignore")):  # NIST's and IWSLT's wrapping of SGM
            return _sgm("\n".join(read_lines(path)), path)
        return _xml(data, path)
    lines = read(path)
    if path == STDIN and sys.stdin.isatty():
        return lines
    head = []
    for line in islice(lines, 10):
        head.append(line)
        if not re.fullmatch(_DECLARATION, line):
            break
    opening, lines = "\n".join(head), chain(head, lines)
    if _XML.match(opening):
        return _xml("\n".join(lines).encode(), path)
    if extension in (".sgm", ".sgml") or _SGM.match(opening):
        return _sgm("\n".join(lines), path)
    return lines


def _xml(data: bytes, path: Path) -> Markup:
    from marian_wmt.corpus.wmt_xml import WmtXml

    return WmtXml(data, label(path))


def _sgm(text: str, path: Path) -> Markup:
    from marian_wmt.corpus.wmt_sgm import WmtSgm

    return WmtSgm(text, label(path))
