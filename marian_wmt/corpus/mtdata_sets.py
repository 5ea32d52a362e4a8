"""Data sets by their mtdata id. mtdata says where each is and how it is laid out; the reading is ours."""

import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import urlsplit

import xxhash

from marian_wmt.core.downloads import cache_folder, download
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.inputs import Input, open_corpus
from marian_wmt.corpus.labels import DOCUMENTS, ORIGINS
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.mtdata_index import Entry, look_up

_FORMATS = ("txt", "sgm", "wmt21xml", "tsv", "tmx")


def sides(name: str, languages: Sequence[str]) -> list[str]:
    """The languages of an id in its order, spelt as in `languages`. Any other is empty."""
    from babel.core import get_global

    if not re.fullmatch(r"\w+(-[^-\s]+){3,4}", name):
        raise UserError(f"'{name}' is not an mtdata id, such as Statmt-europarl-10-ces-eng.")
    aliases, spellings = get_global("language_aliases"), {language_of(code): code for code in languages}
    codes = map(language_of, name.split("-")[3:])
    return [spellings.get(code) or spellings.get(aliases.get(code, code), "") for code in codes]


def labels(name: str) -> tuple[str, ...]:
    """What a set has beside its text. Planning cannot wait for the index, so its id must tell."""
    if re.match("Statmt-(newstest|newsdev|florestest)", name):
        return DOCUMENTS, ORIGINS
    return (DOCUMENTS,) if re.match("Statmt-europarl-(9|10)-", name) else ()


def fetch(name: str) -> list[Path]:
    """Download a set's files, unless they are in the cache. Several sets may share an archive."""
    entry = look_up(name)
    urls = [entry["url"]] if isinstance(entry["url"], str) else entry["url"]
    if _format(entry) not in _FORMATS or (_format(entry) == "tsv" and len(urls) > 1):
        raise UserError(
            f"{name} is in a format that only mtdata reads. Run `mtdata get`, and name its files."
        )
    folder = cache_folder() / "mtdata"
    return [download(url, folder / xxhash.xxh3_64_hexdigest(url.encode()) / _name(url)) for url in urls]


def open_set(name: str, languages: Sequence[str], strict: bool, scratch: Path) -> Iterator[Input]:
    """Yield a set's parts. What is in an archive is first unpacked into `scratch`."""
    entry, paths, held = look_up(name), fetch(name), sides(name, languages)
    if entry.get("is_archive"):
        paths = _unpack(paths[0], entry["in_paths"], scratch)
    if _format(entry) in ("txt", "sgm"):
        yield open_corpus([paths[held.index(language)] for language in languages], languages, strict=strict)
        return
    places = dict(zip(entry.get("cols", (0, 1)), held, strict=False))
    if document := entry.get("meta", {}).get("fields", {}).get("doc_id"):
        places[document] = DOCUMENTS
    columns = [places.get(place, "") for place in range(max(places) + 1)] if _format(entry) == "tsv" else []
    for path in paths:
        yield open_corpus([path], languages, strict=strict, columns=columns)


def _name(url: str) -> str:
    return PurePosixPath(urlsplit(url).path).name or "download"


def _format(entry: Entry) -> str:
    return str(entry.get("in_ext") or entry["ext"].partition(".")[0])


def _unpack(archive: Path, patterns: Sequence[str], folder: Path) -> list[Path]:
    """Copy out the first member that matches each pattern, in one pass."""
    found: dict[int, Path] = {}
    try:
        for member, content in _members(archive):
            matching = (n for n, p in enumerate(patterns) if fnmatchcase(member, str(PurePosixPath(p))))
            if (number := next((n for n in matching if n not in found), None)) is not None:
                found[number] = folder / str(number) / PurePosixPath(member).name
                found[number].parent.mkdir()
                with found[number].open("wb") as file:
                    shutil.copyfileobj(content, file)
            if len(found) == len(patterns):
                return [found[number] for number in sorted(found)]
        problem = f"it lacks {next(p for number, p in enumerate(patterns) if number not in found)}"
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        problem = str(error)
    raise UserError(
        f"{archive} is not the archive that mtdata describes ({problem}). Delete it, and run again."
    )


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from ((name, zipped.open(name)) for name in zipped.namelist())
        return
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield str(PurePosixPath(member.name)), content
