"""Compare finished runs: their final systems' scores, and the settings in which they differ.

All is read from the manifests of the steps behind each run's results, which every release has written.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import checked
from marian_wmt.core.manifest import Manifest
from marian_wmt.corpus.labels import ORIGINS
from marian_wmt.corpus.text import read_lines
from marian_wmt.report import results
from marian_wmt.report.card import CORPUS_KINDS
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.scoring.comparison import Comparison, compare
from marian_wmt.steps import kinds

ABSENT = "-"
_NO_SETTINGS = ("translations", "robustness", "grid", "paper", "title", "windows_dev")
"""What the planner fills in, or what changes only the wording of the report."""


class _ReportSettings(TypedDict):
    """The settings of a `report` step that name its texts, by the keys of their steps."""

    pair: tuple[str, str]
    sets: dict[str, str]
    translations: dict[str, dict[str, str]]


@dataclass(frozen=True)
class SetText:
    """What makes two sets the same: their languages, and every line of their sources and references."""

    pair: tuple[str, str]
    source: tuple[str, ...]
    reference: tuple[str, ...]


@dataclass(frozen=True)
class ScoredSet:
    """A set on which one run scored its final system. `text` is None if its files were deleted."""

    run: str
    name: str
    scores: Mapping[str, Any]
    text: SetText | None = None
    output: Sequence[str] = ()
    origins: Sequence[str] | None = None


class FinishedRun:
    """A run folder, as it stood when its `model/` and `results.json` were made."""

    def __init__(self, folder: RunFolder) -> None:
        self.name, self._folder, self._record = str(folder.path), folder, folder.record()
        if not (report := folder.result_step()):
            raise UserError(
                f"{folder.path} has no results yet. Finish it with `marian-wmt recipe run` first."
            )
        self._report = report
        self.is_outdated = report.name not in self._record["steps"].values()
        """Whether a later plan has begun in the folder, and has no results yet."""
        self.results = results.RunResults.read(report / results.FILE)

    @cached_property
    def _steps(self) -> dict[str, tuple[str, Manifest]]:
        """The name and manifest of each step behind the results, by key. Inputs come before their readers."""
        names = {folder: name for name, folder in self._record["steps"].items()}
        found: dict[str, tuple[str, Manifest]] = {}

        def visit(folder: str) -> None:
            key = folder.rpartition("-")[2]
            if key not in found and (done := Manifest.find(self._folder.steps / folder)):
                for source in done.inputs:
                    visit(source)
                found[key] = names.get(folder, done.name), done

        visit(self._report.name)
        return found

    def sets(self) -> Iterator[ScoredSet]:
        """Yield the sets of the report, with their text and the final system's translation."""
        done = Manifest.read(self._report)
        settings = checked(done.settings, _ReportSettings, self._report)
        folders = {name.rpartition("-")[2]: self._folder.steps / name for name in done.inputs}
        source, target = pair = settings["pair"]
        for name, key in settings["sets"].items():
            scores = self.results.systems[results.FINAL][name]
            corpus, output = folders[key], folders[settings["translations"][name][results.FINAL]]
            files = [corpus / f"{source}.gz", corpus / f"{target}.gz", output / f"{target}.gz"]
            if not all(file.is_file() for file in files):
                yield ScoredSet(self.name, name, scores)
                continue
            sources, references, translations = (tuple(read_lines(file)) for file in files)
            labels = corpus / f"{ORIGINS}.gz"
            origins = list(read_lines(labels)) if labels.is_file() else None
            yield ScoredSet(
                self.name, name, scores, SetText(pair, sources, references), translations, origins
            )

    def settings(self, corpus_ids: dict[str, str]) -> dict[str, dict[str, str]]:
        """Word the settings by step and name. The planner's helper steps are left out.

        A corpus is identified by the start of its key. `corpus_ids` collects these by stamp over all runs,
        so that the same text has one id even if it came from other files.
        """
        latest = {} if self.is_outdated else {name: self._record.get(name) for name in ("recipe", "preset")}
        found = {"": {name: str(value) for name, value in latest.items() if value}}
        for key, (name, done) in self._steps.items():
            if done.kind in CORPUS_KINDS:
                corpus = (
                    f"{done.facts.get('lines', 0):,} lines ({corpus_ids.setdefault(done.stamp, key[:6])})"
                )
                found[name] = {"do": done.kind, "corpus": corpus}
            elif not _is_helper(name):
                found[name] = {"do": done.kind, **dict(self._flat(_written_settings(done)))}
        return found

    def _flat(self, settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
        for name, value in settings.items():
            if isinstance(value, dict) and value.keys() == {"digest"}:
                yield prefix + name, f"content {value['digest'][:6]}"
            elif isinstance(value, dict) and value:
                yield from self._flat(value, f"{prefix}{name}.")
            elif text := self._word(value):
                yield prefix + name, text

    def _word(self, value: object) -> str:
        """Write a value as a recipe would, with an input by the name of its step. A helper gives nothing."""
        if isinstance(value, list):
            words = list(filter(None, map(self._word, value)))
            return f"[{', '.join(words)}]" if words or not value else ""
        if not isinstance(value, str):
            return json.dumps(value, ensure_ascii=False)
        if value not in self._steps:
            return " ".join(value.split()) or '""'
        name, done = self._steps[value]
        if done.kind in CORPUS_KINDS or not _is_helper(name):
            return name
        return self._word(done.settings["data"]) if done.kind in ("encode", "split") else ""


def _is_helper(name: str) -> bool:
    return "." in name.partition("+")[0]


def _written_settings(done: Manifest) -> dict[str, Any]:
    """Give a step's settings with its kind's plain defaults, and a training's options as one mapping."""
    settings: dict[str, Any] = {}
    with suppress(UserError):  # the user's own kinds, and those of helpers that stand in for a step
        defaults = {name: field.default for name, field in kinds.find(done.kind).model_fields.items()}
        settings = {name: value for name, value in defaults.items() if isinstance(value, int | float | str)}
    settings |= {name: value for name, value in done.settings.items() if name not in _NO_SETTINGS}
    if done.kind == "train":
        settings["marian"] = settings.pop("arch", {}) | settings.get("marian", {})
    return settings


def differing_settings(runs: Sequence[FinishedRun]) -> list[list[str]]:
    """List each setting that differs, with its value in each run.

    Steps are matched by name and kind. The kinds of those that some run lacks follow in the last rows.
    """
    corpus_ids: dict[str, str] = {}
    tables, rows, unmatched = [run.settings(corpus_ids) for run in runs], [], []
    for step in dict.fromkeys(step for table in tables for step in table):
        versions = [table.get(step, {}) for table in tables]
        kinds_used = [settings.get("do", ABSENT) for settings in versions]
        if len(set(kinds_used)) > 1:
            unmatched.append([f"step {step}", *kinds_used])
        for name in dict.fromkeys(name for settings in versions for name in settings):
            values = [settings.get(name, ABSENT) for settings in versions]
            if len(set(zip(kinds_used, values, strict=True))) > len(set(kinds_used)):  # within one kind
                rows.append([".".join(filter(None, (step, name))), *values])
    return rows + unmatched


def matched_sets(runs: Sequence[FinishedRun]) -> tuple[list[list[ScoredSet]], list[ScoredSet]]:
    """Group the sets that have the same text in several runs, whatever their names, and list the others."""
    groups: dict[SetText | tuple[str, str], dict[str, ScoredSet]] = {}
    for run in runs:
        for scored in run.sets():
            groups.setdefault(scored.text or (scored.run, scored.name), {}).setdefault(run.name, scored)
    matched = [list(group.values()) for group in groups.values() if len(group) > 1]
    return matched, [scored for group in groups.values() if len(group) == 1 for scored in group.values()]


def rescore(group: Sequence[ScoredSet], metrics: Sequence[str]) -> Comparison:
    """Score the runs' translations of one set anew, and test each against the first run's."""
    text = group[0].text
    assert text, "only sets with their text are matched"
    outputs = {scored.run: scored.output for scored in group}
    origins = next((scored.origins for scored in group if scored.origins), None)
    return compare(outputs, [text.reference], text.pair, origins, metrics, source=text.source)
