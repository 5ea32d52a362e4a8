"""Run single steps on corpora that a test writes itself."""

import tempfile
from dataclasses import replace
from pathlib import Path

from marian_wmt.core.hardware import Hardware
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.core.step import Job
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.steps.artifacts import Text


def _finish(artifact, folder, name, kind, summary, facts):
    Manifest(name, kind, {}, "", {}, {}, 0, 0, "", summary, facts).write(folder)
    return replace(artifact, name=name, key=folder.name, folder=folder)


def corpus(root, **columns):
    """Columns with two-letter names are languages, and the others labels."""
    folder = Path(tempfile.mkdtemp(dir=root))
    lines = max(write_lines(folder / f"{name}.gz", column) for name, column in columns.items())
    languages = tuple(name for name in columns if len(name) == 2)
    text = Text.of(languages, tuple(name for name in columns if name not in languages), lines)
    return _finish(text, folder, "data", "read", "", {"lines": lines})


def run(root, step, name="step"):
    """Run `step` after the helpers that it expands to, and return its output."""
    output = step.output()
    step = step.expand(lambda suffix, helper: run(root, helper, f"{name}.{suffix}"))
    folder = Path(tempfile.mkdtemp(dir=root))
    outcome = step.run(Job(folder, Hardware(1), ProgressWriter(folder)))
    return _finish(output, folder, name, step.kind, outcome.summary, outcome.facts)


def column(text, name):
    return list(read_lines(text.file(name)))
