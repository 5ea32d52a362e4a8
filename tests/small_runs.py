"""Data and settings for runs that take seconds."""

from marian_wmt.core import store
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.core.step import Job
from marian_wmt.demo.corpus import sentences

SIZES = {"train": 150, "dev": 10, "test": 10, "mono": 60}
BRIEF = ["--preset=demo", *(f"--set={name}_length=60u" for name in ("baseline", "reverse", "final"))]
SMALL_RECIPE = """
source: cs
target: en
steps:
  clean: {do: clean, data: train, language_id: off}
  vocab: {do: subwords, data: clean, byte_fallback: false}
  fit: {do: train, data: clean, arch: tiny, marian: {after: 6u, save-freq: 2u, valid-freq: 6u}}
  final: {do: checkpoint, of: fit, average: 3}
"""


def write_data(folder):
    folder.mkdir()
    for part, size in SIZES.items():
        pairs = list(sentences(part, size, 1))
        for language in ["en"] if part == "mono" else ["cs", "en"]:
            (folder / f"{part}.{language}").write_text("".join(f"{pair[language]}\n" for pair in pairs))
    return folder


def step_folder(out, name):
    [folder] = (out / "steps").glob(f"{name}-*")
    return folder


def run_in_process(experiment, progress=ProgressWriter):
    """Run the pending steps one by one, with no process for each. Return every step's manifest by name."""
    for node in map(experiment.plan.nodes.get, experiment.plan.pending()):
        with store.locked(node.folder):
            if store.is_done(node.step, node.folder, node.files_to_restore):
                continue
            job = Job(store.begin(node.step, node.folder), Hardware(1), progress(node.folder))
            store.finish(node.name, node.step, job, node.step.run(job))
    return {node.name: Manifest.read(node.folder) for node in experiment.plan.nodes.values()}
