"""Open whatever a user names as a corpus: a file per language, TSV, TMX, WMT XML, SGM or CzEng."""

from collections.abc import Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.czeng import CzEng
from marian_wmt.corpus.reader import File, Input
from marian_wmt.corpus.tsv import Tsv, usual_width
from marian_wmt.corpus.wmt_set import WmtSet

__all__ = ["Input", "open_corpus"]


def open_corpus(
    paths: Sequence[Path],
    languages: Sequence[str],
    *,
    or_mono: bool = False,
    strict: bool = False,
    columns: Sequence[str] = (),
    reference: str = "",
) -> Input:
    """Look at how the files begin, and choose their reader. There is one file, or one per language.

    With `or_mono`, a lone file of plain text is taken to be in the first language.
    `columns` is for TSV and `reference` for XML.
    """
    files = [File(path) for path in paths]
    first, formats = files[0], {file.format for file in files}
    is_one_side = first.format == "sgm" or (first.format == "text" and usual_width(first) < 2)
    if or_mono and len(files) == 1 and is_one_side:
        languages = languages[:1]
    if formats <= {"xml", "sgm"}:
        return WmtSet(files, languages, strict, reference)
    if reference:
        raise UserError(f"{first.label} is not WMT XML, so it has no reference to choose.")
    if len(files) > 1:
        for file in files:
            if file.format not in ("text", "tsv"):
                raise UserError(
                    f"{file.label} is {file.format.upper()}. Name a TMX or CzEng file alone, and give both "
                    "sides of a test set in one format."
                )
        return Input(files, languages, strict)
    if first.format == "tmx":
        from marian_wmt.corpus.tmx import Tmx

        return Tmx(files, languages, strict)
    if first.format == "czeng" and not columns:
        return CzEng(first, languages, strict)
    if first.format == "tsv" or columns or len(languages) > 1:
        return Tsv(first, languages, strict, columns)
    return Input(files, languages, strict)
