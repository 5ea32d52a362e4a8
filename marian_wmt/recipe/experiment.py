"""A recipe, its data and its run folder: what `recipe run` and `recipe plan` work on."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.core.plan import Node
from marian_wmt.core.source_files import Digests
from marian_wmt.core.store import Store
from marian_wmt.engine.marian import using
from marian_wmt.recipe.planning import make_plan
from marian_wmt.recipe.profiles import load_profile
from marian_wmt.recipe.recipe import load
from marian_wmt.runners.allocation import allocate
from marian_wmt.runners.local import run_locally
from marian_wmt.runners.observer import Observer
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.runners.slurm import commands
from marian_wmt.runners.slurm.following import follow
from marian_wmt.runners.slurm.jobs import Jobs
from marian_wmt.runners.slurm.requests import Requests
from marian_wmt.runners.slurm.submission import Submission

_CLUSTER_GPU = Gpu("", "a card that a job will get", memory_mb=32_000, capability=7.0)


class Experiment:
    """Making one plans it, and so finds the recipe's mistakes. Only `run` writes."""

    def __init__(
        self,
        recipe: str,
        *,
        data: Path | None = None,
        preset: str | None = None,
        out: Path | None = None,
        settings: Sequence[str] = (),
        hardware: Hardware | None = None,
        on: str | None = None,
        marian: str | None = None,
    ) -> None:
        self.profile = load_profile(on or "local")
        self._marian = marian or self.profile.marian
        self.hardware = hardware or Hardware.visible()
        self.recipe = load(recipe, preset, settings, has_data=bool(data), has_gpu=bool(self.hardware.gpus))
        self.folder = RunFolder(out) if out else RunFolder.default(self.recipe.name)
        self._digests = Digests(self.folder.digests)
        self.plan = make_plan(self.recipe, data, Store(self.folder.steps.absolute()), self._digests)
        guessed_cpu = self.profile.slurm and not preset and self.recipe.preset == "cpu"
        if guessed_cpu and any(self.share(node).gpus for node in self.plan.nodes.values()):
            warnings.warn(
                "the preset is `cpu`, since this machine has no GPU. Add --preset gpu.", stacklevel=2
            )

    @property
    def place(self) -> str:
        """Where the steps run, in words."""
        return "Slurm" if self.profile.slurm else str(self.hardware)

    def share(self, node: Node) -> Hardware:
        """What `node` would get if it ran alone."""
        if not self.profile.slurm:
            return allocate(self.hardware, {node.key: node.step.resources()}, [])[node.key]
        request = self.profile.slurm.of(node.step)
        return Hardware(request.cores, (_CLUSTER_GPU,) * request.gpus)

    def pending(self) -> list[Node]:
        return [self.plan.nodes[key] for key in self.plan.pending()]

    def problems(self) -> list[str]:
        """What would stop the steps that are still to run, as far as it can be known now."""
        found = []
        if self.profile.slurm and not commands.is_installed():
            found.append("Slurm's `sbatch` is not on PATH. Run this on a login node, or leave --on out.")
        with using(self._marian):
            for node in self.pending():
                try:
                    node.step.check()
                except UserError as error:
                    found.append(f"{node.place}: in step '{node.name}', {error}")
        return found

    def run(self, observer: Observer, detach: bool = False) -> bool:
        """Run the steps that are not done, and publish the results. Return whether that is over.

        With `detach`, return as soon as Slurm has the jobs.
        """
        if detach and not self.profile.slurm:
            raise UserError("--detach needs a profile with Slurm. Add --on slurm, or use `nohup` here.")
        for problem in self.problems():
            raise UserError(problem)
        with using(self._marian):
            if not self.profile.slurm:
                self._run_here(observer)
            elif pending := self._submit(self.profile.slurm, observer):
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
            self._adopt()
            for node in (pending := self.pending()):
                node.step.fetch()
            observer.planned(pending)
            run_locally(pending, self.folder, self.hardware, observer)
            self.folder.publish(self.plan.nodes.values())

    def _submit(self, requests: Requests, observer: Observer) -> list[Node]:
        cluster, pending = commands.Cluster(), self.pending()
        for node in pending:
            cluster.fit(requests.of(node.step))  # a mistake shows before the downloads, which may take hours
        for node in pending:
            node.step.fetch()
        with self.folder.held(wait=False):
            submission = Submission(self.plan, self.folder, requests, cluster)
            self._adopt()
            observer.planned(submission.pending)
            submission.send(observer)
            self.folder.publish(submission.done)
        return submission.pending

    def _adopt(self) -> None:
        self.folder.adopt(self.plan, self.recipe.name, self.recipe.preset)
        self._digests.save()
