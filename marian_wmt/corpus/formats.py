"""Tell a file's format by its extension or opening, and open it as plain text, WMT XML or SGM."""

import re
import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from marian_wmt.corpus.markup import Markup
from marian_wmt.corpus.text import COMPRESSED, STDIN, decoded, label, read_blocks, read_lines, split_lines

_DECLARATION = r"\s*(?:<\?xml[^<>]*>\s*)?"
_XML = re.compile(_DECLARATION + r"<dataset\s+id\s*=")
_SGM = re.compile(_DECLARATION + r"(?:<!DOCTYPE[^<>]*>\s*)?(?:<mteval>|<(?:src|ref|tst)set\s+\w+\s*=)", re.I)
_TMX = re.compile(_DECLARATION + r"(?:<!(?:[^<>]|<[^<>]*>)*>\s*)*<tmx\s")
_CZENG = re.compile(r"^[^\t\n]+(?:\t[01](?:\.\d+)?){3}\t[^\t\n]*\t[^\t\n]*$", re.MULTILINE)

Format = Literal["text", "tsv", "czeng", "tmx", "xml", "sgm"]


def bare_name(path: Path) -> str:
    """The file's name without the extension of its compression."""
    return path.stem if path.suffix.lower() in COMPRESSED else path.name


def format_of(path: Path, head: bytes) -> Format:
    """`head` is how the file begins."""
    extension, opening = Path(bare_name(path)).suffix.lower(), head[:8000].decode("utf-8-sig", "ignore")
    if extension == ".tmx" or _TMX.match(opening):
        return "tmx"
    if _XML.match(opening) or (extension == ".xml" and not _SGM.match(opening)):  # NIST's SGM is called .xml
        return "xml"
    if _SGM.match(opening) or extension in (".sgm", ".sgml"):
        return "sgm"
    if _CZENG.search(opening):
        return "czeng"
    return "tsv" if extension == ".tsv" else "text"


def open_text(path: Path, read: Callable[[Path], Iterator[str]] = read_lines) -> Markup | Iterator[str]:
    """Parse a file that its extension or root tag shows to be XML or SGM. Stream the lines of any other.

    Looking for the root tag loses no line, so the file may be a pipe.
    """
    if format_of(path, b"") == "xml":
        return parse_markup(b"".join(read_blocks(path)), path)
    lines = read(path)
    if path == STDIN and sys.stdin.isatty():
        return lines
    head = []
    for line in islice(lines, 10):
        head.append(line)
        if not re.fullmatch(_DECLARATION, line):
            break
    lines = chain(head, lines)
    if format_of(path, "\n".join(head).encode()) in ("xml", "sgm"):
        return parse_markup("\n".join(lines).encode(), path)
    return lines


def parse_markup(data: bytes, path: Path) -> Markup:
    """Parse the whole of a file that is XML or SGM."""
    from marian_wmt.corpus.wmt_sgm import WmtSgm
    from marian_wmt.corpus.wmt_xml import WmtXml

    if format_of(path, data) == "sgm":
        return WmtSgm("\n".join(decoded(split_lines([data], path), path)), label(path))
    return WmtXml(data, label(path))
