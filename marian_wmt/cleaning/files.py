"""Clean the files that a user names."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from marian_wmt.cleaning.filters import Filters
from marian_wmt.cleaning.model_file import fetch_model, named_model
from marian_wmt.cleaning.rules import SAMPLE_ROWS, Rules
from marian_wmt.cleaning.selection import Selection
from marian_wmt.cleaning.tally import Tally
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import write_record
from marian_wmt.core.hardware import visible_cores
from marian_wmt.corpus.formats import parse_markup
from marian_wmt.corpus.inputs import Input, open_corpus
from marian_wmt.corpus.languages import language_of, parse_pair
from marian_wmt.corpus.overwriting import protect
from marian_wmt.corpus.rows import Row, batches, read_rows, write_rows
from marian_wmt.corpus.sampling import sample, scratch_folder
from marian_wmt.corpus.text import STDIN, decoded, label

FileName = str | os.PathLike[str]
Rows = Callable[[], Iterable[Row]]

TALLY = "clean.json"
FORMAT = 1


def clean(
    source: FileName,
    target: FileName | None = None,
    *,
    pair: str,
    out: FileName,
    exclude: Sequence[FileName] = (),
    lid_model: str | Path | None = None,
    cores: int | None = None,
    progress: Callable[[str], None] = lambda news: None,
    **settings: Any,
) -> Tally:
    """Write the rows that pass to `out`/clean.LANGUAGE.gz, and the tally to `out`/clean.json.

    `pair` is written as `cs-en`, or as `en` for monolingual text. `settings` are those of `Rules`.
    """
    paths, folder, rules = [Path(name) for name in (source, target) if name], Path(out), Rules(**settings)
    tags = _languages(pair, len(paths))
    corpus = open_corpus(paths, tags, or_mono=True)
    languages = corpus.languages if len(corpus.languages) == 2 else (_mono_language(paths[0], tags),)
    outputs = [folder / f"clean.{column}.gz" for column in (*languages, *corpus.labels)]
    excluded = [Path(name) for name in ([exclude] if isinstance(exclude, str | os.PathLike) else exclude)]
    protect([*paths, *excluded], [*outputs, folder / TALLY])
    held_out = [line for path in excluded for line in _held_out(path, tags)]
    model = None if rules.language_id == "off" else named_model(lid_model) or fetch_model()
    folder.mkdir(parents=True, exist_ok=True)
    with _rereadable(corpus, scratch_folder(folder)) as rows:
        filters = Filters(
            languages, corpus.labels, rules, dict.fromkeys(languages, held_out), model,
            lambda: sample(rows(), sum(1 for _ in rows()), SAMPLE_ROWS, 1),
        )  # fmt: skip
        flaws = [f"the empty rows include {count:,} {flaw}" for flaw, count in corpus.flaws.items()]
        selection = Selection(" and ".join(map(label, paths)), languages, rules, filters.notes() + flaws)
        verdicts = filters.judge(_told(rows(), "checked", progress), cores or visible_cores())
        tally = selection.write(verdicts, lambda: _told(rows(), "sorted out", progress), outputs)
    write_record(folder / TALLY, FORMAT, asdict(tally))
    return tally


def _languages(pair: str, files: int) -> tuple[str, ...]:
    if files == 1 and re.fullmatch("[A-Za-z]{2,3}(_[A-Za-z]+)?", pair):
        return parse_pair(f"{pair}-{pair}")[:1]
    if len(set(languages := parse_pair(pair))) == 1:
        raise UserError(f"'{pair}' names one language twice. Tell the sides apart, as in pt_br-pt_pt.")
    return languages


def _mono_language(path: Path, tags: Sequence[str]) -> str:
    """A lone file is in the first language, unless its name says otherwise, as `news.en.gz` does."""
    named = [language_of(suffix[1:]) for suffix in path.suffixes if "-" not in suffix]
    return next((tag for tag in tags if language_of(tag) in named), tags[0])


def _held_out(path: Path, tags: Sequence[str]) -> Iterator[str]:
    """All the text of a file, whatever its language: in WMT's formats, the source and every reference."""
    corpus = open_corpus([path], tags, or_mono=True)
    if (file := corpus.files[0]).format in ("xml", "sgm"):
        markup = parse_markup(b"".join(file.blocks()), path)
        return chain(*(side.segments.values() for side in markup.sides("src") + markup.sides("ref")))
    sides = list(zip(*corpus.rows(), strict=True))[: len(corpus.languages)]
    return chain(*(decoded(side, path) for side in sides))


@contextmanager
def _rereadable(corpus: Input, scratch: Path) -> Iterator[Rows]:
    """A pipe, and a file that is slow to unpack or parse, is copied first."""
    paths = [file.path for file in corpus.files]
    is_quick = all(path != STDIN and path.is_file() and path.suffix not in (".xz", ".bz2") for path in paths)
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".partial-") as folder:
        if not is_quick or type(corpus) is not Input:
            paths = [Path(folder, f"{n}.gz") for n in range(len(corpus.languages) + len(corpus.labels))]
            write_rows(paths, corpus.rows())
        yield lambda: read_rows(paths)


def _told(rows: Iterable[Row], verb: str, progress: Callable[[str], None]) -> Iterator[Row]:
    def counted() -> Iterator[list[Row]]:
        done = 0
        for batch in batches(rows):
            done += len(batch)
            progress(f"{done:,} lines {verb}")
            yield batch

    return chain.from_iterable(counted())
