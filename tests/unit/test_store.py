import shutil
from dataclasses import dataclass

import pytest

from marian_wmt.core import source_files, store
from marian_wmt.core.artifact import Artifact
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, read_record, write_record
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.plan import Plan
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.core.source_files import REMEMBERED_BYTES, Digests, SourceFile
from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.runners.worker import work


@dataclass(frozen=True, kw_only=True)
class Word(Artifact):
    pass


class Append(Step[Word]):
    resumes = True
    letter: str
    to: Word | None = None

    def output(self):
        return Word()

    def run(self, job):
        (job.folder / "word").write_text(
            ((self.to.folder / "word").read_text() if self.to else "") + self.letter
        )
        return Outcome("written")


def chain(root, letters="abc", names=("one", "two", "three")):
    plan, word = Plan(store.Store(root)), None
    for name, letter in zip(names, letters, strict=True):
        word = plan.add(name, Append(letter=letter, to=word), "here")
    return plan


def run(plan, count=None):
    for key in list(plan.pending())[:count]:
        node = plan.nodes[key]
        with store.locked(node.folder):
            store.begin(node.step, node.folder)
            job = Job(node.folder, Hardware(1), ProgressWriter(node.folder))
            store.finish(node.name, node.step, job, node.step.run(job))
    return [node.folder for node in plan.nodes.values()]


def reasons(plan):
    return {plan.nodes[key].name: reason for key, reason in plan.pending().items()}


def test_only_a_changed_step_and_its_dependants_run(tmp_path):
    assert (run(chain(tmp_path))[-1] / "word").read_text() == "abc"
    assert reasons(chain(tmp_path)) == reasons(chain(tmp_path, names="xyz")) == {}
    assert reasons(chain(tmp_path, "aXc")) == {"two": "letter changed", "three": "to changed"}
    run(chain(tmp_path, "aXc"))
    assert reasons(chain(tmp_path)) == {}


def test_a_redone_step_leaves_its_dependants_stale_across_runs(tmp_path):
    shutil.rmtree(run(chain(tmp_path))[0])
    run(chain(tmp_path), count=1)
    assert reasons(chain(tmp_path)) == {"two": "one is redone", "three": "two is redone"}


def test_deleted_files_are_made_again_only_when_needed(tmp_path):
    (run(chain(tmp_path))[1] / "word").unlink()
    assert reasons(chain(tmp_path)) == {}
    assert list(reasons(chain(tmp_path, "abX"))) == ["two", "three"]


def test_a_worker_leaves_alone_what_was_finished_while_it_waited(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda number, handler: None)
    first = run(plan := chain(tmp_path))[0]
    before = (first / "manifest.json").read_text()
    assert work(next(iter(plan.nodes.values())), Hardware(1)) == ""
    assert (first / "manifest.json").read_text() == before


def test_unfinished_work_is_kept_unless_its_input_was_redone(tmp_path):
    first, second, _ = run(plan := chain(tmp_path), count=1)
    step = list(plan.nodes.values())[1].step
    second.mkdir()
    store.begin(step, second)
    (second / "checkpoint").touch()
    assert reasons(chain(tmp_path))["two"] == "unfinished"
    store.begin(step, second)
    assert (second / "checkpoint").exists()
    shutil.rmtree(first)
    run(chain(tmp_path), count=1)
    store.begin(step, second)
    assert not (second / "checkpoint").exists()


def test_a_remembered_hash_is_dropped_when_the_file_changes(tmp_path):
    corpus = tmp_path / "corpus"
    corpus.write_bytes(b"a" * REMEMBERED_BYTES)
    digests = Digests(tmp_path / "sources.json")
    before = digests.source(corpus)
    digests.save()
    assert Digests(tmp_path / "sources.json").source(corpus) == before
    corpus.write_bytes(b"b" * REMEMBERED_BYTES)
    assert Digests(tmp_path / "sources.json").source(corpus) != before


def test_a_large_file_that_many_steps_name_is_read_once(tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr(source_files, "digest", lambda path: read.append(path) or digest(path))
    (model := tmp_path / "lid.bin").write_bytes(b"a" * REMEMBERED_BYTES)
    first, second = SourceFile.of(model), SourceFile.of(model)
    assert read == [model] and first.digest == second.digest == digest(model)
    model.write_bytes(b"b" * REMEMBERED_BYTES)
    assert SourceFile.of(model).digest == digest(model) != first.digest


def test_a_record_from_a_later_release_is_refused(tmp_path):
    write_record(tmp_path / "run.json", 2, {})
    with pytest.raises(UserError, match="later release"):
        read_record(tmp_path / "run.json", 1)
