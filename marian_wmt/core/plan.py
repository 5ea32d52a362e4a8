"""The plan: a graph of steps, and which of them still have to run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from marian_wmt.core import store
from marian_wmt.core.manifest import Manifest, can_recur
from marian_wmt.core.step import AddStep, Artifact, Output, Step
from marian_wmt.core.store import Store


@dataclass(frozen=True)
class Node:
    """A step in a plan. `place` is where the recipe asks for it."""

    name: str
    key: str
    folder: Path
    step: Step[Any]
    place: str
    needs: tuple[str, ...]
    """The keys of the steps that it waits for: its inputs, and any checks on them."""
    files_to_restore: set[str] = field(default_factory=set, compare=False)
    """The lost files for which a finished step must run again. `Plan.pending` fills it in."""
    readers: list[Step[Any]] = field(default_factory=list, compare=False)
    """For a training, the steps that read it. They say whether a pruned result of the same can be reused."""

    def saved_progress(self) -> object:
        """Ask the step how much work it has saved. See `Step.saved_progress`."""
        return self.step.saved_progress(store.work_folder(self.folder))


def sharded(name: str) -> str | None:
    """Return the step that `name` is a shard of, such as `back` for `back.7`, or else None."""
    whole, _, number = name.rpartition(".")
    return whole if whole and number.isdecimal() else None


class _NotStoredError(Exception):
    """A variant of a step needs a step that the store lacks, so the store cannot hold that variant."""


class Plan:
    """Steps by key, each after its inputs. Two steps with the same key are one node."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.nodes: dict[str, Node] = {}

    def add(self, name: str, step: Step[Output], place: str) -> Output:
        """Add `step` with the helper steps that it expands to, and return its output.

        If the store has a variant of the step that differs only in `neutral_settings`, that one is added.
        """
        if step.neutral_settings() and self.store.finished:
            for variant, inputs in self._variants(step):
                if output := self._add_if_stored(name, variant, inputs, place):
                    return output
        return self._add(
            name, step, place, lambda suffix, helper: self.add(f"{name}.{suffix}", helper, place)
        )

    def wait_for(self, key: str, checks: Sequence[Artifact]) -> None:
        """Hold a step back until `checks` have succeeded. They are no inputs, so its key and result stay."""
        node = self.nodes[key]
        self.nodes[key] = replace(node, needs=(*node.needs, *(check.key for check in checks)))

    def pending(self) -> dict[str, str]:
        """Say why each step has to run, by key and in order.

        A finished step whose files were deleted is redone only when a step that runs needs those files.
        A finished step after a redone one is listed, but its worker keeps it if its inputs come out the same.
        """
        done = {key: manifest for key, node in self.nodes.items() if (manifest := Manifest.find(node.folder))}
        for node in self.nodes.values():
            node.files_to_restore.clear()
            node.readers.clear()
        for node in self.nodes.values():
            for source in map(self.nodes.__getitem__, set(node.needs)):
                if source.step.resumes:
                    source.readers.append(node.step)
        while True:
            found = _PendingSteps(self, done)
            lost = {
                key: done[key].lost_files(self.nodes[key].folder, files) - self.nodes[key].files_to_restore
                for key, files in found.needed_files().items()
            }
            if not any(lost.values()):
                return found.reasons
            for key, files in lost.items():
                self.nodes[key].files_to_restore.update(files)

    def _add(self, name: str, step: Step[Output], place: str, add_helper: AddStep) -> Output:
        output = step.output()
        step = step.expand(add_helper)
        key = step.key()
        needs = tuple(artifact.key for artifact in step.inputs())
        node = self.nodes.setdefault(key, Node(name, key, self.store.folder(name, key), step, place, needs))
        return replace(output, name=name, key=key, folder=node.folder)

    def _add_if_stored(
        self, name: str, step: Step[Output], inputs: Mapping[str, Step[Any]], place: str
    ) -> Output | None:
        """Add `step` with other steps for some of its inputs, but only if it has work in the store."""

        def add_stored(suffix: str, step: Step[Any]) -> Any:
            output = self.add(f"{name}.{suffix}", step, place)
            if not self.store.has(output.key):
                raise _NotStoredError
            return output

        size = len(self.nodes)
        with suppress(_NotStoredError):
            step = step.model_copy(update={key: add_stored(key, maker) for key, maker in inputs.items()})
            output = self._add(name, step, place, add_stored)
            if Manifest.find(output.folder) or (step.resumes and store.is_unfinished(output.folder)):
                return output
        while len(self.nodes) > size:
            self.nodes.popitem()
        return None

    def _variants(self, step: Step[Output]) -> Iterator[tuple[Step[Output], dict[str, Step[Any]]]]:
        """Yield the steps with the same result, each with the steps for its inputs. `step` comes first."""
        settings: defaultdict[str, list[str]] = defaultdict(list)
        for dotted in step.neutral_settings():
            source, _, setting = dotted.rpartition(".")
            settings[source].append(setting)
        own = self._with_stored_values(step, settings.pop("", []))
        makers = {
            source: self._with_stored_values(self.nodes[artifact.key].step, names)
            for source, names in settings.items()
            if (artifact := getattr(step, source)) and artifact.key in self.nodes
        }
        for variant, *chosen in product(own, *makers.values()):
            yield (
                variant,
                {s: maker for s, maker in zip(makers, chosen, strict=True) if maker is not makers[s][0]},
            )

    def _with_stored_values(self, step: Step[Output], settings: Sequence[str]) -> list[Step[Output]]:
        """List `step` and its copies with each value of `settings` that a stored step may have."""
        variants = [step]
        for setting in settings:
            if definition := type(step).model_fields.get(setting):
                now = getattr(step, setting)
                candidates = [definition.default, *self.store.values_of(setting)]
                others = [value for value in candidates if type(value) is type(now) and value != now]
                variants += [copy.model_copy(update={setting: v}) for copy in variants for v in others]
        return variants


class _PendingSteps:
    """One pass over a plan, which decides for each step whether it runs, may run or is done."""

    def __init__(self, plan: Plan, done: Mapping[str, Manifest]) -> None:
        self._plan, self._done = plan, done
        self.reasons: dict[str, str] = {}
        self._certain: list[Node] = []
        """The steps that run however their inputs come out."""
        self._changing: set[str] = set()
        """The keys of the steps that are not expected to give their earlier result again."""
        self._namesakes: dict[str, Manifest] = {}
        for node in plan.nodes.values():
            self._judge(node)

    def needed_files(self) -> dict[str, set[str]]:
        """List by key the files of finished steps that a step will read, or that are the plan's results."""
        nodes, done = self._plan.nodes, self._done
        inner = {key for node in nodes.values() for key in node.needs}
        whole = {key for key in done.keys() - inner if not nodes[key].step.resumes}
        needed: defaultdict[str, set[str]] = defaultdict(set)
        for node in self._certain:
            for source in node.step.inputs():
                if source.key not in done:
                    continue
                if (files := node.step.needed_files(source)) is None:
                    whole.add(source.key)
                else:
                    needed[source.key].update(files)
        return needed | {key: set(done[key].files) for key in whole}

    def _judge(self, node: Node) -> None:
        inputs = [self._plan.nodes[source.key] for source in node.step.inputs()]
        manifest = self._done.get(node.key)
        changed = [source for source in inputs if self._has_changed(source, manifest)]
        if not manifest:
            self.reasons[node.key] = self._why_new(node)
        elif changed:
            self.reasons[node.key] = f"{changed[0].name} is redone"
        elif node.files_to_restore:
            self.reasons[node.key] = f"{min(node.files_to_restore)} was deleted or changed"
        else:
            if redone := [source for source in inputs if source.key in self.reasons]:
                self.reasons[node.key] = f"if {redone[0].name} comes out differently"
            return
        self._certain.append(node)
        if changed or node.step.resumes:  # a training is not exactly repeatable
            self._changing.add(node.key)

    def _has_changed(self, source: Node, reader: Manifest | None) -> bool:
        """Tell whether the input `source` differs, or is expected to differ, from what `reader` once read."""
        if source.key in self._changing or not reader:
            return source.key in self._changing
        stamp = reader.inputs.get(source.folder.name, "")
        if source.key in self.reasons and not can_recur(stamp):
            return True
        return source.key in self._done and stamp != self._done[source.key].stamp

    def _why_new(self, node: Node) -> str:
        """Explain a step that has no result, by comparing it with the last finished step of its name."""
        if store.is_unfinished(node.folder):
            return "unfinished"
        if not self._namesakes:
            self._namesakes = {done.name: done for done in self._plan.store.finished.values()}
        if not (earlier := self._namesakes.get(node.name)):
            return "new"
        before, now = earlier.settings, node.step.settings()
        changed = [name for name in {**before, **now} if before.get(name) != now.get(name)]
        return f"{', '.join(changed) or 'the kind of step or its version'} changed"
