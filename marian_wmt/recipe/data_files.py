"""Corpora on the user's disk: what `--data` holds, and the step that reads a corpus's files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.source_files import Digests
from marian_wmt.corpus.formats.czeng import Section, cached_path
from marian_wmt.corpus.inputs import WHOLE_CORPUS_EXTENSIONS
from marian_wmt.corpus.labels import DOCUMENTS, ORIGINS
from marian_wmt.corpus.text import COMPRESSED
from marian_wmt.steps.data.read import Read

SCORED = ("dev", "test")
"""The sets that a recipe is scored on unless it names others."""
_OTHER_NAMES = {"dev": ("valid", "validation", "val")}
_MOST_LISTED = 12


class DataFiles:
    """Finds corpora in what `--data` names: a folder, or the one file of the training data.

    The corpora in `scored` are read strictly.
    """

    def __init__(self, path: Path | None, pair: tuple[str, str], scored: set[str], digests: Digests) -> None:
        if path and not path.exists():
            raise UserError(f"--data {path}: file or folder not found. Check the path.")
        self.path, self.scored, self._pair, self._digests = path, scored, pair, digests
        self._folder = path if path and path.is_dir() else None
        listed = self._folder.iterdir() if self._folder else ()
        self._listing = sorted(file.name for file in listed if not file.name.startswith("."))

    def corpus(self, name: str, languages: tuple[str, ...], required: bool) -> Read | None:
        """Return the step that reads the corpus `name`, if `--data` holds it or it is `required`."""
        if not self.path:
            return None
        if not self._folder and name == "train":
            return self.read(name, self._pair, [self._training_files(self.path)], {})
        corpus = name.partition(".")[0]
        stem = self._name_of(corpus) if required else corpus
        labels = {
            label: self._find(f"{name.replace(corpus, stem, 1)}.{label}") for label in (DOCUMENTS, ORIGINS)
        }
        beside = {label: path for label, path in labels.items() if path}
        sides = {code: path for code in languages or self._pair if (path := self._side(stem, code))}
        if not sides and name == corpus and (whole := self._whole(stem)):
            return self.read(name, self._pair, [[whole]], beside)
        if not (sides or required):
            return None
        if absent := [language for language in languages if language not in sides]:
            raise self._missing(stem, absent[0])
        return self.read(name, tuple(sides), [list(sides.values())], beside)

    def mentions(self, corpus: str) -> bool:
        """Tell whether any file seems to be meant as the corpus, even one that is named wrongly."""
        names = "|".join((corpus, *_OTHER_NAMES.get(corpus, ())))
        return any(re.search(f"({names})(set)?(?![a-z])", name.lower()) for name in self._listing)

    def holds(self, name: str) -> bool:
        """Tell whether `--data` has any file of the corpus `name`, such as `train` or `mono.cs`."""
        corpus, _, side = name.partition(".")
        if not self._folder:
            return bool(self.path) and name == "train"
        stem = self._name_of(corpus)
        if side:
            return bool(self._side(stem, side))
        return any(file.lower().startswith(f"{stem}.") for file in self._listing)

    def czeng(self, section: Section) -> list[Path]:
        """Return the file of a section of CzEng, if the user has put it in place."""
        path = self._find(cached_path(section).stem) or cached_path(section)
        return [path] if path.exists() else []

    def _training_files(self, path: Path) -> list[Path]:
        """Return the file that `--data` names, or both `corpus.cs` and `corpus.en` if it is one of them."""
        packing = path.suffix if path.suffix.lower() in COMPRESSED else ""
        stem, _, ending = path.name.removesuffix(packing).rpartition(".")
        if ending.lower() not in self._pair:
            return [path]
        sides = [
            path if code == ending.lower() else path.with_name(f"{stem}.{code}{packing}")
            for code in self._pair
        ]
        if absent := [side for side in sides if not side.exists()]:
            raise UserError(
                f"--data {path} is one side of a corpus. Put the other beside it, as {absent[0].name}."
            )
        return sides

    def _find(self, *names: str) -> Path | None:
        """Find the file that has one of `names`, in any letter case and compression."""
        spellings = {name.lower() + ending for name in names for ending in ("", *COMPRESSED)}
        paths = [Path(self._folder or "", name) for name in self._listing if name.lower() in spellings]
        if len(paths) > 1:
            raise UserError(f"{' and '.join(map(str, paths))} could each be {names[0]}. Move one away.")
        return paths[0] if paths else None

    def _name_of(self, corpus: str) -> str:
        """Return what the folder calls a corpus: other toolkits have `valid` for `dev`."""
        stems = {name.partition(".")[0].lower() for name in self._listing}
        return next((name for name in (corpus, *_OTHER_NAMES.get(corpus, ())) if name in stems), corpus)

    def _side(self, corpus: str, language: str) -> Path | None:
        """Find `train.cs`, or else `train.cs.sgm`, `train.cs.txt` or `train.cs-en.cs`."""
        names = [f"{corpus}.{language}{ending}" for ending in ("", ".sgm", ".txt")]
        names += [f"{corpus}.{'-'.join(order)}.{language}" for order in (self._pair, self._pair[::-1])]
        return next(filter(None, map(self._find, names)), None)

    def _whole(self, corpus: str) -> Path | None:
        """Find the one file that holds both languages."""
        return self._find(*(f"{corpus}.{extension}" for extension in WHOLE_CORPUS_EXTENSIONS))

    def _missing(self, corpus: str, language: str) -> UserError:
        """Make the error for a file that `--data` lacks, with the likeliest way out."""
        own = self._side("train", language) or self._whole("train")
        if self.path and not self._folder:
            files = self._training_files(self.path)
            own = files[self._pair.index(language) % len(files)]
        reuse = f"use that side of the training data with --set data.mono.{language}={own}."
        if not self._folder:
            advice = reuse if corpus == "mono" else "name its files under `data:`."
            return UserError(
                f"--data {self.path} is the training data alone, and the recipe also needs "
                f"{corpus}.{language}. Put both in a folder, or {advice}"
            )
        can_reuse = corpus == "mono" and own and not self.mentions(corpus)
        advice = f"Add it, or {reuse}" if can_reuse else self._folder_advice()
        return UserError(f"{self._folder}/{corpus}.{language}: file not found. {advice}")

    def _folder_advice(self) -> str:
        names, (source, target) = self._listing, self._pair
        sides = (re.match(r"train\.(?:\w+-\w+\.)?([a-z]{2,3}(?:_\w+)?)\b", name.lower()) for name in names)
        held = {side[1] for side in sides if side} - {*WHOLE_CORPUS_EXTENSIONS, "txt"}
        if len(held) == 2 and held != set(self._pair):
            order = sorted(held, key=lambda code: (code != source, code == target, code))
            return f"The training data is in {' and '.join(order)}: add --pair {'-'.join(order)}."
        listed = ", ".join(names[:_MOST_LISTED]) + (", …" if len(names) > _MOST_LISTED else "")
        return (
            f"--data holds train, dev and test, each as .{source} and .{target} or as one file "
            f"({', '.join(WHOLE_CORPUS_EXTENSIONS)}), and mono.{target}; plain or {', '.join(COMPRESSED)}. "
            f"It has {listed or 'no files'}."
        )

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
        """Make the step that reads `files`, and look into them for their labels and their length."""
        step = Read(
            corpus=name,
            languages=languages,
            parts=tuple(tuple(map(self._digests.source, paths)) for paths in files),
            strict=name in self.scored,
            beside={label: self._digests.source(path) for label, path in beside.items()},
            columns=tuple(columns),
            reference=reference,
            pair=self._pair,
        )
        return step.inspected(section)
