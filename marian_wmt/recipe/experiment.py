"""A recipe, its data and its run folder: what `recipe run` and `recipe plan` work on."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Gpu, Hardware, visible_cores
from marian_wmt.core.plan import Node
from marian_wmt.core.source_files import Digests
from marian_wmt.core.store import Store
from marian_wmt.engine.marian.process import using
from marian_wmt.recipe.corpora import Corpora
from marian_wmt.recipe.extending import RecipeFile
from marian_wmt.recipe.given_models import IMPORT, model_setting, refuse_own_result, require_models
from marian_wmt.recipe.migration import kept_note
from marian_wmt.recipe.parts import JoinedParts
from marian_wmt.recipe.planning import kind_of, make_plan
from marian_wmt.recipe.profiles import load_profile
from marian_wmt.recipe.recipe import (
    Change,
    PresetChoice,
    default_preset,
    named_preset,
    parse_setting,
    resolve,
)
from marian_wmt.recipe.resolved import recipe_files, sections
from marian_wmt.runners.local import expected_shares, run_locally
from marian_wmt.runners.run_folder import RECIPE_FILE, RunFolder
from marian_wmt.runners.slurm import commands
from marian_wmt.runners.slurm.jobs import Jobs
from marian_wmt.runners.slurm.requests import Requests
from marian_wmt.runners.slurm.submission import Submission, follow
from marian_wmt.runners.status import Observer
from marian_wmt.steps.data.read import Read

if TYPE_CHECKING:  # a recipe without a time budget starts faster without its code
    from marian_wmt.recipe.budget.fitting import Budget

_CLUSTER_GPU = Gpu("", "a card that a job will get", memory_mb=32_000, capability=7.0)
_READERS = ("read", "read_mtdata", "read_sacrebleu")


class Experiment:
    """A planned recipe. Making one finds the recipe's mistakes, and only `run` writes anything."""

    def __init__(
        self,
        recipe: str,
        *,
        data: Path | None = None,
        model: Path | None = None,
        preset: str | None = None,
        out: Path | None = None,
        settings: Sequence[str] = (),
        hardware: Hardware | None = None,
        on: str | None = None,
        marian: str | None = None,
    ) -> None:
        file, changes = RecipeFile.read(recipe), [parse_setting(text) for text in settings]
        changes += [model_setting(file, model)] if model else []
        for step in file.tree.get("steps").entries().values() if on else ():
            with suppress(UserError):  # a profile may name the user's own kinds; planning reports mistakes
                kind_of(step, file.path)
        self.profile = load_profile(on or "local")
        self._marian = marian or self.profile.marian
        self.hardware = hardware or (Hardware(visible_cores()) if self.profile.slurm else Hardware.visible())
        self.folder = RunFolder(out) if out else RunFolder.default(file.path.stem)
        self._data, self._digests = data, Digests(self.folder.digests)
        self.preset = named_preset(file.presets, preset) if preset else self._default_preset(file, changes)
        self.recipe = resolve(file, self.preset.name, changes)
        refuse_own_result(self.recipe.tree.get("steps"), self.folder.path)
        try:
            self._corpora = Corpora(self.recipe, data, self._digests)
            self.plan = make_plan(self.recipe, self._corpora, Store(self.folder.steps.absolute()))
        except UserError:
            require_models(self.recipe.tree.get("steps"))  # without them, the languages were only a guess
            raise
        self._budget = self._fitted_budget() if self.recipe.minutes else None
        if self._budget:
            self.recipe = self._budget.recipe
            with warnings.catch_warnings(action="ignore"):  # the first plan gave them
                self.plan = make_plan(self.recipe, self._corpora, Store(self.folder.steps.absolute()))

    def _fitted_budget(self) -> "Budget | None":
        """Fit the recipe to its `minutes`. Without all its files it cannot run, and its work is unknown."""
        from marian_wmt.recipe.budget.fitting import Budget
        from marian_wmt.recipe.budget.machine import Machine

        if any(map(_lacks_files, self.plan.nodes.values())):
            warnings.warn("`minutes` is left out of this plan, since it needs the data.", stacklevel=1)
            return None
        machine = Machine(self.hardware, on_slurm=bool(self.profile.slurm))
        return Budget(self.recipe, self._corpora, machine, self._job_share, self.folder.budget)

    def _default_preset(self, file: RecipeFile, changes: list[Change]) -> PresetChoice:
        is_data_set = any(key.partition(".")[0] == "data" and value.plain() for key, value in changes)
        slurm = self.profile.slurm
        return default_preset(
            file.presets,
            stored=self.folder.record()["preset"] if self.folder.exists() else None,
            has_data=bool(self._data or file.tree.get("data").plain() or is_data_set),
            has_gpu=bool(_training_gpus(slurm) if slurm else self.hardware.gpus),
            count_pairs=partial(self._count_pairs, file, changes),
        )

    def _count_pairs(self, file: RecipeFile, changes: list[Change]) -> int:
        """Estimate the training data from the openings and sizes of its files. 0 is unknown."""
        with suppress(UserError):  # planning reports it
            train = Corpora(resolve(file, "gpu", changes), self._data, self._digests).step("train")
            parts = train.parts if isinstance(train, JoinedParts) else [train]
            sizes: list[int] = [part.output().expected_lines for part in parts]
            return sum(sizes) if all(sizes) else 0
        return 0

    @property
    def place(self) -> str:
        """Where the steps run, in words."""
        return "Slurm" if self.profile.slurm else str(self.hardware)

    @property
    def notes(self) -> list[str]:
        """What was decided for the user: the preset, the lengths, and any earlier release's kept results."""
        budget = self._budget.note if self._budget else ""
        return list(filter(None, [self.preset.reason and str(self.preset), budget, kept_note(self.plan)]))

    def resolved(self) -> dict[str, Any]:
        """Give the sections of the recipe with its preset, data and settings filled in."""
        return sections(self.recipe, self._corpora)

    def share(self, node: Node) -> Hardware:
        """Return the cores and GPUs that `node` is expected to get."""
        return self._job_share(node) if self.profile.slurm else self._shares[node.key]

    def _job_share(self, node: Node) -> Hardware:
        """Return what the job of `node` asks Slurm for, or without Slurm the whole machine."""
        if not self.profile.slurm:
            return self.hardware
        request = self.profile.slurm.of(node.step)
        return Hardware(request.cores, (_CLUSTER_GPU,) * request.gpus)

    @cached_property
    def _shares(self) -> dict[str, Hardware]:
        """The shares in a run of what is pending. A finished step has the share that a whole run gives it."""
        nodes, pending = self.plan.nodes.values(), self.pending()
        finished = expected_shares(nodes, self.hardware) if len(pending) < len(nodes) else {}
        return finished | expected_shares(pending, self.hardware)

    def pending(self) -> list[Node]:
        """List the steps that have yet to run, each after its inputs."""
        return [self.plan.nodes[key] for key in self.plan.pending()]

    def problems(self) -> list[str]:
        """List all that would stop the run, as far as it can be known before it starts."""
        return [*self.mistakes(), *self.missing()]

    def missing(self) -> list[str]:
        """List what a run needs and a plan does not: its model, the files of its corpora, and Slurm."""
        found = self._failed_checks(node for node in self.pending() if _lacks_files(node))
        if self.profile.slurm and not commands.is_installed():
            found.insert(0, "Slurm's `sbatch` is not on PATH. Run this on a login node, or leave --on out.")
        return found

    def mistakes(self) -> list[str]:
        """List what is wrong with the command or the recipe, such as an option that Marian does not have."""
        found = []
        if self._corpora.generated and any(s.kind in _READERS for s in self.plan.store.finished.values()):
            found.append(
                f"{self.folder.path} holds a run on real data, which the demo's toy model would replace. "
                "Give that run's --data again, or give the demo another --out."
            )
        return found + self._failed_checks(node for node in self.pending() if not _lacks_files(node))

    def _failed_checks(self, nodes: Iterable[Node]) -> list[str]:
        found = []
        with using(self._marian):
            for node in nodes:
                try:
                    node.step.check()
                    if not self.profile.slurm:
                        node.step.check_hardware(self.share(node))
                except UserError as error:
                    found.append(f"{node.place}: in step '{node.name}', {error}")
        return found

    def run(self, observer: Observer, detach: bool = False) -> bool:
        """Run the steps that are not done, and publish the results. Return whether the run is finished.

        With `detach`, return as soon as Slurm has the jobs.
        """
        if detach and not self.profile.slurm:
            raise UserError("--detach needs a profile with Slurm. Add --on slurm, or use `nohup` here.")
        if problems := self.problems():
            raise UserError(problems[0])
        if self.notes and self.pending():
            observer.note("\n".join(self.notes))
        with using(self._marian):
            if not self.profile.slurm:
                self._run_here(observer)
            elif pending := self._submit(self.profile.slurm, observer, detach):
                if detach:
                    return False
                follow(self.plan, pending, self.folder, observer)
                with self.folder.held():
                    self.folder.publish(self.plan.nodes.values())
        return True

    def _run_here(self, observer: Observer) -> None:
        with self.folder.held(wait=False):
            if Jobs(self.folder.path).queue():
                raise UserError(
                    f"Slurm has jobs for {self.folder.path}. Add their --on, or `recipe cancel` them."
                )
            pending = self._fetch()
            self._adopt()
            observer.planned(pending)
            run_locally(pending, self.folder, self.hardware, observer)
            self.folder.publish(self.plan.nodes.values())

    def _submit(self, requests: Requests, observer: Observer, detach: bool) -> list[Node]:
        """Send the pending steps to Slurm, and return them."""
        cluster = commands.Cluster(requests)
        for node in self.pending():
            cluster.fit(requests.of(node.step))  # a mistake shows before the downloads, which may take hours
        self._fetch()
        with self.folder.held(wait=False):
            submission = Submission(self.plan, self.folder, requests, cluster)
            self._adopt()
            observer.planned(submission.pending)
            submission.send(observer, wait=not detach)
            self.folder.publish(submission.done)
        return submission.pending

    def _fetch(self) -> list[Node]:
        """Download what the pending steps need, and return them.

        A step that must do without a download gets another key, so the run is then planned again.
        """
        pending = self.pending()
        while any(node.step.fetch() for node in pending):
            self.plan = make_plan(self.recipe, self._corpora, Store(self.folder.steps.absolute()))
            pending = self.pending()
        return pending

    def _adopt(self) -> None:
        files = recipe_files(self.recipe, self._corpora)
        self.folder.adopt(self.plan, self.recipe.name, self.recipe.preset, files)
        self._digests.save()
        if self._budget:
            self._budget.save()
        if self.recipe.grid.axes and not self._is_repeated_by(kept := self.folder.path / RECIPE_FILE):
            warnings.warn(f"{kept} does not give all of this grid's steps. Keep the command.", stacklevel=1)

    def _is_repeated_by(self, recipe: Path) -> bool:
        """Tell whether `recipe` has this plan. A grid may vary what cannot be written out, such as a path."""
        with suppress(UserError):
            again = Experiment(str(recipe), out=self.folder.path, hardware=self.hardware)
            return again.plan.nodes.keys() == self.plan.nodes.keys()
        return False


def _lacks_files(node: Node) -> bool:
    step = node.step
    return not step.parts if isinstance(step, Read) else step.kind == IMPORT and "path" not in step.settings()


def _training_gpus(requests: Requests) -> int:
    request = requests.default.overridden_by(requests.gpu)
    return request.overridden_by(requests.kinds.get("train", request)).gpus
