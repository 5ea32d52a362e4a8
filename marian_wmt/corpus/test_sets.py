"""Line up systems, references, source and origins for scoring, whatever format each comes in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TypeVar

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus import catalogue
from marian_wmt.corpus.columns import Column, Layout, columns_of, infer_pair, line_up
from marian_wmt.corpus.formats import open_text
from marian_wmt.corpus.labels import read_origins
from marian_wmt.corpus.markup import Markup
from marian_wmt.corpus.text import label, read_lines

File = Markup | Column
T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """The files that a user names. References may also be sacreBLEU's test sets."""

    hypotheses: Sequence[str] = ()
    references: Sequence[str] = ()
    pair: tuple[str, str] | None = None
    source: str | None = None
    origins: Path | None = None
    systems: Sequence[str] = ()  # which of the systems in XML or SGM, and in what order
    translators: Sequence[str] = ()  # which of the references


@dataclass(frozen=True)
class Texts:
    """Everything that scoring needs. All lists are equally long; None is a missing reference."""

    pair: tuple[str, str]
    systems: dict[str, list[str]]
    references: dict[str, list[str | None]]
    source: list[str] | None
    origins: list[str] | None


def load(request: Request) -> Texts:
    """Read and align the files. Without references or without systems, those inside the other files serve."""
    read = cache(_read)  # a pipe can be read only once
    named = [name for name in request.references if not catalogue.is_file(name)]
    hypothesis_files = [read(name) for name in request.hypotheses]
    reference_files = [read(name) for name in request.references if name not in named]
    source_files = [read(request.source)] if request.source else []
    files = source_files + reference_files + hypothesis_files
    markups = list(dict.fromkeys(file for file in files if isinstance(file, Markup)))
    sets = {name: catalogue.fetch(name, request.pair) for name in named}
    pair = request.pair or infer_pair(markups)
    if not request.references:
        reference_files = [*islice((markup for markup in markups if markup.sides("ref")), 1)]
    all_plain = all(isinstance(file, Column) for file in hypothesis_files)
    borrow_systems = not hypothesis_files or (all_plain and bool(request.systems))
    if borrow_systems:
        hypothesis_files += [markup for markup in markups if markup.sides("hyp")]

    references = [column for file in reference_files for column in columns_of(file, "ref", pair[1])]
    systems = [column for file in hypothesis_files for column in columns_of(file, "hyp", pair[1])]
    source_files += [markup for markup in markups if markup.sides("src")]
    sources = [column for file in source_files for column in columns_of(file, "src", pair[0])]
    origins = [Column(label(file), list(read_origins(file, pair)))] if (file := request.origins) else []
    for name, found in sets.items():
        translators = found.references if request.translators else found.usual
        references += [Column(name, list(read_lines(found.references[t])), t) for t in translators]
        if borrow_systems:
            systems += [Column(name, list(read_lines(path)), s) for s, path in found.systems.items()]
        sources.append(Column(f"{name} (source)", list(read_lines(found.source))))
        origins += [Column(f"{name} (origins)", list(read_lines(found.origins)))] if found.origins else []
    if not references:
        raise UserError("There is no reference to score against. Name one with --ref.")
    if not systems:
        raise UserError("There is nothing to score. Name each system's output, or - for standard input.")

    references = _select(references, request.translators, "--translator")
    systems = _select(systems, request.systems, "--system")
    layout = Layout.find(sources, references, systems, markups)
    if layout and any(layout.origins):
        origins.append(Column("origins", layout.origins))
    return _assemble(pair, layout, systems, references, sources[:1], origins[:1])


def _read(name: str) -> File:
    content = open_text(Path(name))
    return content if isinstance(content, Markup) else Column(label(Path(name)), list(content))


def _select(columns: list[Column], wanted: Sequence[str], option: str) -> list[Column]:
    """Put the wanted authors, in the order asked for, in place of all authors. Plain files stay."""
    if not wanted:
        return columns
    authors, chosen = {column.author for column in columns if column.author}, []
    for name in wanted:
        matches = [column for column in columns if column.author == name]
        matches = matches or [column for column in columns if column.author.lower() == name.lower()]
        if not matches:
            raise UserError(f"{option} {name}: the files hold no such name. {suggest(name, authors)}")
        chosen += matches
    first = next((i for i, column in enumerate(columns) if column.author), 0)
    return columns[:first] + chosen + [column for column in columns[first:] if not column.author]


def _assemble(
    pair: tuple[str, str],
    layout: Layout | None,
    systems: list[Column],
    references: list[Column],
    source: list[Column],
    origins: list[Column],
) -> Texts:
    lines = iter(line_up([*systems, *references, *source, *origins], layout))
    authors = [system.author for system in systems]
    names = [s.author if s.author and authors.count(s.author) == 1 else str(s) for s in systems]
    outputs = _by_name([(n, _whole(s, next(lines), layout)) for n, s in zip(names, systems, strict=True)])
    translations = _by_name([(str(column), next(lines)) for column in references])
    others = iter([[line or "" for line in column] for column in lines])
    return Texts(pair, outputs, translations, next(others) if source else None, next(others, None))


def _whole(system: Column, lines: list[str | None], layout: Layout | None) -> list[str]:
    if layout and None in lines:
        raise UserError(
            f"{system} lacks {lines.count(None):,} of {len(lines):,} segments, the first being "
            f"{layout.scored[lines.index(None)]}. Check that it translates this test set, or leave it out."
        )
    return [line or "" for line in lines]


def _by_name(items: list[tuple[str, T]]) -> dict[str, T]:
    """Key the items by name, numbering any name that repeats."""
    named: dict[str, T] = {}
    for name, item in items:
        key, count = name, 1
        while key in named:
            count += 1
            key = f"{name} ({count})"
        named[key] = item
    return named
