"""Corpora on the user's disk: what `--data` holds, and the step that reads a corpus's files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.source_files import Digests
from marian_wmt.corpus import czeng
from marian_wmt.corpus.czeng import CzEng, Section
from marian_wmt.corpus.labels import DOCUMENTS, ORIGINS
from marian_wmt.corpus.text import COMPRESSED
from marian_wmt.steps.read import Read

SCORED = ("dev", "test")
"""The corpora that are read strictly."""


class DataFiles:
    def __init__(self, folder: Path | None, digests: Digests) -> None:
        if folder and not folder.is_dir():
            raise UserError(f"--data {folder}: folder not found. Check the path.")
        self.folder, self._digests = folder, digests

    def find(self, *names: str) -> Path | None:
        """The file in `--data` that has one of `names`, in any letter case and compression."""
        spellings = {name.lower() + ending for name in names for ending in ("", *COMPRESSED)}
        listing = self.folder.iterdir() if self.folder else ()
        paths = sorted(path for path in listing if path.name.lower() in spellings)
        if len(paths) > 1:
            raise UserError(f"{' and '.join(map(str, paths))} could each be {names[0]}. Move one away.")
        return paths[0] if paths else None

    def side(self, corpus: str, language: str) -> Path | None:
        return self.find(f"{corpus}.{language}") or self.find(f"{corpus}.{language}.sgm")

    def whole(self, corpus: str) -> Path | None:
        """The one file that holds both languages."""
        return self.find(*(f"{corpus}.{extension}" for extension in ("tsv", "tmx", "xml")))

    def beside(self, name: str) -> dict[str, Path]:
        return {label: path for label in (DOCUMENTS, ORIGINS) if (path := self.find(f"{name}.{label}"))}

    def czeng(self, section: Section) -> list[Path]:
        """A section's file, if the user has put it in place."""
        path = self.find(czeng.place(section).stem) or czeng.place(section)
        return [path] if path.exists() else []

    def read(
        self,
        name: str,
        languages: tuple[str, ...],
        files: Sequence[Sequence[Path]],
        beside: Mapping[str, Path],
        columns: Sequence[str] = (),
        reference: str = "",
        section: Section | None = None,
    ) -> Read:
        """Look into the files, to learn what labels they have and about how long they are."""
        step = Read(
            corpus=name,
            languages=languages,
            parts=tuple(tuple(map(self._digests.source, paths)) for paths in files),
            strict=name in SCORED,
            beside={label: self._digests.source(path) for label, path in beside.items()},
            columns=tuple(columns),
            reference=reference,
        )
        parts = [step.open(part) for part in step.parts]
        sections = {section or part.section if isinstance(part, CzEng) else None for part in parts}
        if len({part.columns for part in parts}) > 1 or len(sections) > 1:
            raise UserError("these files are not laid out alike. List each as a part of its own.")
        if section and None in sections:
            raise UserError(
                f"{parts[0].files[0].label} does not have CzEng 2.0's six columns. Check the file."
            )
        labels = [label for part in parts for label in part.labels] or (CzEng.labels if section else ())
        learnt = {
            "labels": tuple(dict.fromkeys((*labels, *beside))),
            "columns": parts[0].columns if parts else (),
            "czeng": next(iter(sections), section),
            "expected_lines": sum(part.expected_lines for part in parts),
        }
        return step.model_copy(update=learnt)
