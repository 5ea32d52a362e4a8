"""Line up a source, references and systems' outputs, whatever format each of them comes in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus.formats.detection import WMT_FORMATS, InputFile
from marian_wmt.corpus.formats.wmt import SegmentOrder, TextColumn, TextRole, WmtFile
from marian_wmt.corpus.inputs import GivenText, given_lines, named_test_set, opened, parse_wmt, side_lines
from marian_wmt.corpus.labels import read_origins
from marian_wmt.corpus.rows import batches
from marian_wmt.corpus.text import aligned, decoded, label

DEFAULT_SYSTEM = "marian-wmt"
"""The name of a submission's system, unless it is given another."""

_Parsed = WmtFile | InputFile | Iterable[str]
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class EvaluationTexts:
    """Everything that scoring needs. All lists are equally long, and None is a missing reference."""

    pair: tuple[str, str]
    systems: dict[str, list[str]]
    references: dict[str, list[str | None]]
    source: list[str] | None
    origins: list[str] | None
    test_set: WmtFile | None
    """The file that holds the source, if that is XML, SGM or JSONL."""
    baseline: TextColumn
    """The first system, with its test suites."""
    files: list[Path]
    """Every file that was read."""

    def submission(self, system: str | None) -> bytes:
        """Wrap the first system's output as a submission, by default under the name that its file gives."""
        if not self.test_set:
            raise UserError("A submission needs its source in WMT XML, SGM or JSONL. Name that with --src.")
        order = SegmentOrder.find(self.test_set.columns("src", self.pair[0]), [], [], [])
        assert order
        name = system or self.baseline.author or DEFAULT_SYSTEM
        return self.test_set.submission(order.arrange_whole(self.baseline), name, self.pair[1])


def load_evaluation(
    hypotheses: Sequence[str] = (),
    references: Sequence[str] = (),
    pair: tuple[str, str] | None = None,
    source: str | None = None,
    origins: Path | None = None,
    systems: Sequence[str] = (),
    translators: Sequence[str] = (),
) -> EvaluationTexts:
    """Read and align the files that `evaluate` is given. A reference may also be a sacreBLEU test set.

    Without `references` or without `hypotheses`, those inside the other files serve. `systems` and
    `translators` choose among those that the files name, and set their order.
    """
    read = cache(lambda name: _parsed(opened(name), pair))  # a pipe can be read only once
    named_sets = {name: found for name in references if (found := named_test_set(name, pair))}
    output_files = [read(name) for name in hypotheses]
    reference_files = [read(name) for name in references if name not in named_sets]
    source_files = [read(source)] if source else []
    wmt_files = _wmt_files(source_files + reference_files + output_files)
    set_files = [path for found in named_sets.values() for path in found.files]
    languages = pair or _infer_pair(wmt_files)
    if not references:
        reference_files = [*_holding("ref", wmt_files)[:1]]
    names_systems = any(isinstance(file, WmtFile) for file in output_files)
    borrows_systems = not output_files or (bool(systems) and not names_systems)
    if borrows_systems:
        output_files += _holding("hyp", wmt_files)

    translations = _columns(reference_files, "ref", languages)
    outputs = _columns(output_files, "hyp", languages)
    sources = _columns([*source_files, *_holding("src", wmt_files)], "src", languages)
    origin_columns = [TextColumn(label(origins), list(read_origins(origins, languages)))] if origins else []
    for name, found in named_sets.items():
        wanted = found.references if translators else found.usual
        translations += [TextColumn(name, found.references[translator], translator) for translator in wanted]
        if borrows_systems:
            outputs += [TextColumn(name, lines, system) for system, lines in found.systems.items()]
        sources.append(TextColumn(f"{name} (source)", found.source))
        if found.origins:
            origin_columns.append(TextColumn(f"{name} (origins)", found.origins))
    if not outputs:
        raise UserError("There is nothing to score. Name each system's output, or - for standard input.")

    translations = _select(translations, translators, "--translator")
    outputs = _select(outputs, systems, "--system")
    order = SegmentOrder.find(sources, translations, outputs, wmt_files)
    if order and any(order.used_origins()):
        origin_columns.append(TextColumn("origins", order.used_origins()))
    lined_up = _line_up([*outputs, *translations, *sources[:1], *origin_columns[:1]], order, outputs)
    return EvaluationTexts(
        languages,
        _by_name(zip(_system_names(outputs), (_filled(lined_up[output]) for output in outputs), strict=True)),
        _by_name((str(column), lined_up[column]) for column in translations),
        _filled(lined_up[sources[0]]) if sources else None,
        _filled(lined_up[origin_columns[0]]) if origin_columns else None,
        next(iter(_holding("src", wmt_files)), None),
        outputs[0],
        [*{Path(name) for name in [*hypotheses, *references, source, origins] if name}, *set_files],
    )


@dataclass(frozen=True)
class Translations:
    """A source with systems' outputs and any references, each as plain text or, for outputs, n-best lists."""

    source: GivenText
    outputs: dict[str, GivenText]
    references: list[GivenText] = field(default_factory=list)
    origins: list[str] | None = None
    test_set: WmtFile | None = None
    """The source, if that is XML, SGM or JSONL."""
    author: str = DEFAULT_SYSTEM
    """The name that the first output's own file gives it."""
    files: dict[str, str] = field(default_factory=dict)
    """The file of each output that was read into memory, for messages."""

    def render(self, lines: Iterable[str], system: str, language: str) -> Iterable[bytes]:
        """Turn one line for each source line into plain text, or into a submission for a WMT source."""
        if self.test_set:
            return [self.test_set.submission(lines, system, language)]
        return ("\n".join([*batch, ""]).encode() for batch in batches(lines))


def open_translations(
    source: GivenText,
    outputs: Mapping[str, GivenText],
    references: Sequence[GivenText] = (),
    *,
    pair: tuple[str, str],
    complete: bool | None = False,
) -> Translations:
    """Open the texts that `rerank` and `numbers` are given, reading each format as `evaluate` does.

    Plain text and n-best lists stay streams. Anything else is lined up in memory, and a file that holds
    several systems gives each under its own name. Without `references`, those in a WMT source serve.
    `complete` says which of a test set's segments to give: True for all, as a submission needs, False for
    those that are scored, and None for all unless an output has only the scored.
    """
    given_source, given_references = opened(source), [opened(text) for text in references]
    given_outputs = {name: opened(text) for name, text in outputs.items()}
    texts = [given_source, *given_references, *given_outputs.values()]
    if all(_format(text) in ("text", "n-best") for text in texts):
        return Translations(given_source, {**given_outputs}, [*given_references])

    source_file, reference_files = _parsed(given_source, pair), [_parsed(t, pair) for t in given_references]
    output_files = {name: _parsed(text, pair) for name, text in given_outputs.items()}
    wmt_files = _wmt_files([source_file, *reference_files, *output_files.values()])
    test_set = source_file if isinstance(source_file, WmtFile) else None
    if test_set:
        test_set.check_source(pair)
    sources = _columns([source_file, *_holding("src", wmt_files)], "src", pair)
    needs_all = bool(complete and test_set)
    own_references = [] if needs_all else _holding("ref", wmt_files)[:1]
    translations = _columns(reference_files or own_references, "ref", pair)
    systems: list[tuple[str, TextColumn | InputFile]] = []
    for name, file in output_files.items():
        if isinstance(file, InputFile) and file.format == "n-best":
            systems.append((name, file))
        else:
            found = _columns([file], "hyp", pair)
            systems += [(column.author if len(found) > 1 else name, column) for column in found]
    columns = [system for _, system in systems if isinstance(system, TextColumn)]

    order = SegmentOrder.find(sources, translations, columns, wmt_files)
    has_all = order and all(map(order.covers_all, [sources[0], *columns]))
    if order and (needs_all or (has_all and complete is not False)):
        order, translations = order.complete(), []
    lined_up = _line_up([sources[0], *columns, *translations], order, columns)
    return Translations(
        _filled(lined_up[sources[0]]),
        _by_name((name, _filled(lined_up[s]) if isinstance(s, TextColumn) else s) for name, s in systems),
        [*_without_gaps([lined_up[column] for column in translations])],
        order.used_origins() if order and any(order.used_origins()) else None,
        test_set,
        next((column.author for column in columns if column.author), DEFAULT_SYSTEM),
        {name: text.label for name, text in given_outputs.items() if isinstance(text, InputFile)},
    )


def _format(text: InputFile | Iterable[str]) -> str:
    return text.format if isinstance(text, InputFile) else "text"


def _parsed(text: InputFile | Iterable[str], pair: tuple[str, str] | None) -> _Parsed:
    if not isinstance(text, InputFile):
        return text
    return parse_wmt(text, pair) if text.format in WMT_FORMATS else text.keep()


def _wmt_files(files: Iterable[_Parsed]) -> list[WmtFile]:
    return list(dict.fromkeys(file for file in files if isinstance(file, WmtFile)))


def _holding(role: TextRole, files: Iterable[WmtFile]) -> list[WmtFile]:
    return [file for file in files if file.all_columns(role)]


def _columns(files: Iterable[_Parsed], role: TextRole, pair: tuple[str, str]) -> list[TextColumn]:
    """Take from each file the texts that play `role`."""
    side, columns = (0 if role == "src" else 1), []
    for file in files:
        if isinstance(file, WmtFile):
            columns += file.columns(role, pair[side])
        elif isinstance(file, InputFile):
            columns.append(TextColumn(file.label, list(decoded(side_lines(file, pair, side), file.path))))
        else:
            name, lines = given_lines(file, "a list of lines")
            columns.append(TextColumn(name, list(lines)))
    return columns


def _infer_pair(files: Sequence[WmtFile]) -> tuple[str, str]:
    """Find the language pair, if the files leave no doubt about it."""
    sources = {language for file in files for language in file.source_languages}
    targets = {language for file in files for language in file.target_languages}
    if len(sources) != 1 or len(targets) != 1:
        raise UserError(
            "Give the languages with --pair, as in --pair en-cs: the target decides the tokeniser."
        )
    return sources.pop(), targets.pop()


def _select(columns: list[TextColumn], wanted: Sequence[str], option: str) -> list[TextColumn]:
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


def _line_up(
    columns: Sequence[TextColumn], order: SegmentOrder | None, systems: Sequence[TextColumn]
) -> dict[TextColumn, list[str | None]]:
    """Make equally long lists of the columns. Any but the `systems` may lack segments, which are None."""
    if order:
        return {c: [*order.arrange_whole(c)] if c in systems else order.arrange(c) for c in columns}
    rows = list(aligned([column.lines for column in columns], [str(column) for column in columns]))
    while rows and not "".join(rows[-1]).strip():
        rows.pop()
    return {column: [*column.lines[: len(rows)]] for column in columns}


def _filled(lines: Iterable[str | None]) -> list[str]:
    return [line or "" for line in lines]


def _without_gaps(references: list[list[str | None]]) -> list[list[str]]:
    """Fill each reference's gaps from another. A repeated reference does not change BLEU."""
    spare = [next(filter(None, row), "") for row in zip(*references, strict=True)]
    return [[line or other for line, other in zip(lines, spare, strict=True)] for lines in references]


def _system_names(systems: Sequence[TextColumn]) -> list[str]:
    """Call each system by its author's name, unless it has none or shares it."""
    authors = [system.author for system in systems]
    return [s.author if s.author and authors.count(s.author) == 1 else str(s) for s in systems]


def _by_name(items: Iterable[tuple[str, _Value]]) -> dict[str, _Value]:
    """Key the items by name, numbering any name that repeats."""
    named: dict[str, _Value] = {}
    for name, item in items:
        key, count = name, 1
        while key in named:
            count += 1
            key = f"{name} ({count})"
        named[key] = item
    return named
