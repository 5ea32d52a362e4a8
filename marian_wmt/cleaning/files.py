"""Clean the files that a user names into a folder, which then holds one aligned result."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from marian_wmt.cleaning.filters import CorpusText, RowFilters, draw_sample
from marian_wmt.cleaning.report import CleaningTally
from marian_wmt.cleaning.rules import CleaningRules, fetch_model, named_model
from marian_wmt.cleaning.selection import RowSelection
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, read_record, write_record
from marian_wmt.core.hardware import visible_cores
from marian_wmt.corpus.formats.plain import CorpusReader
from marian_wmt.corpus.inputs import every_segment, open_corpus
from marian_wmt.corpus.labels import matching_language
from marian_wmt.corpus.languages import CODE, is_code, parse_code, parse_pair
from marian_wmt.corpus.outputs import prepare_outputs
from marian_wmt.corpus.rows import Row, batches, read_rows, scratch_folder, write_rows
from marian_wmt.corpus.text import STDIN, label, read_raw_lines

FileName = str | os.PathLike[str]

RECORD = "clean.json"
FORMAT = 1
_COLUMN_FILE = re.compile(rf"clean\.({CODE}|documents|origins|scores)\.gz")


def clean(
    source: FileName,
    target: FileName | None = None,
    *,
    pair: str,
    out: FileName,
    columns: Sequence[str] = (),
    exclude: Sequence[FileName] = (),
    lid_model: str | Path | None = None,
    cores: int | None = None,
    progress: Callable[[str], None] = lambda news: None,
    **settings: Any,
) -> CleaningTally:
    """Write the rows that pass the filters to `out`/clean.LANGUAGE.gz, and the counts to `out`/clean.json.

    `pair` is written as `cs-en`, or as `en` for monolingual text. `settings` are those of `CleaningRules`.
    The files of an earlier result in `out` are replaced or deleted, and no others.
    """
    paths, folder = [Path(name) for name in (source, target) if name], Path(out)
    excluded = [Path(name) for name in ([exclude] if isinstance(exclude, str | os.PathLike) else exclude)]
    rules, codes = CleaningRules(**settings), _languages(pair, len(paths))
    corpus = open_corpus(paths, codes, or_mono=True, columns=columns)
    languages = corpus.languages if len(corpus.languages) == 2 else (_mono_language(paths[0], codes),)
    outputs = [folder / f"clean.{column}.gz" for column in (*languages, *corpus.labels)]
    stale, unknown = _earlier_files(folder, outputs)
    named = None if rules.language_id == "off" else named_model(lid_model)
    prepare_outputs([*outputs, *stale, folder / RECORD], [*paths, *excluded, named])
    held_out = [line for path in excluded for line in every_segment(path, codes)]
    model = None if rules.language_id == "off" else named or fetch_model()
    with _rereadable(corpus, scratch_folder(folder)) as files:
        text = CorpusText(
            languages, rules.repair, lambda: draw_sample(files[: len(languages)], _count(files[0]))
        )
        filters = RowFilters(text, corpus.labels, rules, dict.fromkeys(languages, held_out), model)
        notes = [
            *filters.notes,
            *(f"the empty rows include {count:,} {flaw}" for flaw, count in corpus.flaws.items()),
            *(f"{path} is not part of this result, and was left as it is" for path in unknown),
        ]
        verdicts = filters.judge(_told(read_rows(files), "checked", progress), cores or visible_cores())
        selection = RowSelection(" and ".join(map(label, paths)), text, rules, notes)
        tally = selection.write(verdicts, lambda: _told(read_rows(files), "sorted out", progress), outputs)
    for path in stale:
        path.unlink(missing_ok=True)
    digests = {path.name: digest(path) for path in outputs if path.is_file()}
    write_record(folder / RECORD, FORMAT, asdict(tally) | {"files": digests})
    return tally


@dataclass
class _EarlierResult:
    """What `clean.json` says about the files beside it."""

    lines: int
    removed: dict[str, int]
    files: dict[str, str] | None = None
    """The hash of each file. Release 0.3.0 did not record them."""

    def wrote(self, path: Path) -> bool:
        """Tell whether the file at `path` is one of this result's, and has not been changed since."""
        if self.files is not None:
            return path.name in self.files and self.files[path.name] == digest(path)
        age = path.with_name(RECORD).stat().st_mtime - path.stat().st_mtime
        return 0 <= age < 60 and _count(path) == self.lines


def _earlier_files(folder: Path, outputs: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Sort the other files that are named like a result into those that `clean` wrote, and the rest."""
    named = [path for path in sorted(folder.glob("clean.*.gz")) if _COLUMN_FILE.fullmatch(path.name)]
    others = [path for path in named if path not in outputs and path.is_file()]
    try:
        earlier = read_record(folder / RECORD, FORMAT, _EarlierResult)
        stale = list(filter(earlier.wrote, others))
    except (OSError, UserError):  # nothing shows that they are ours
        stale = []
    return stale, [path for path in others if path not in stale]


def _languages(pair: str, files: int) -> tuple[str, ...]:
    """Read `--pair`, which for one file may be a single code such as `en`, `sr_Latn` or `zh-Hant`."""
    if files == 1 and is_code(pair) and not re.search(r"-[A-Za-z]{2,3}(?![A-Za-z])", pair):
        return (parse_code(pair),)
    if len(set(languages := parse_pair(pair))) == 1:
        raise UserError(f"'{pair}' names one language twice. Tell the sides apart, as in pt_br-pt_pt.")
    return languages


def _count(path: Path) -> int:
    return sum(map(len, batches(read_raw_lines(path))))


def _mono_language(path: Path, tags: Sequence[str]) -> str:
    """Give a lone file's language: the first, unless its name says otherwise, as `news.en.gz` does."""
    named = [matching_language(suffix[1:], tags) for suffix in path.suffixes if "-" not in suffix]
    return next((tag for tag in tags if tag in named), tags[0])


@contextmanager
def _rereadable(corpus: CorpusReader, scratch: Path) -> Iterator[list[Path]]:
    """Give a file for each column. A pipe, and a file that is slow to unpack or parse, is copied first."""
    paths = [file.path for file in corpus.files]
    is_quick = all(path != STDIN and path.is_file() and path.suffix not in (".xz", ".bz2") for path in paths)
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".partial-") as folder:
        if not is_quick or not corpus.is_plain:
            paths = [Path(folder, f"{n}.gz") for n in range(len(corpus.languages) + len(corpus.labels))]
            write_rows(paths, corpus.rows())
        yield paths


def _told(rows: Iterable[Row], verb: str, progress: Callable[[str], None]) -> Iterator[Row]:
    """Pass `rows` on, and tell `progress` how many have gone by."""

    def counted() -> Iterator[list[Row]]:
        done = 0
        for batch in batches(rows):
            done += len(batch)
            progress(f"{done:,} lines {verb}")
            yield batch

    return chain.from_iterable(counted())
