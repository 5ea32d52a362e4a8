"""A recipe, its data and its run folder: what `recipe run` and `recipe plan` work on."""

from collections.abc import Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.source_files import Digests
from marian_wmt.core.store import Store
from marian_wmt.recipe.planning import make_plan
from marian_wmt.recipe.recipe import load
from marian_wmt.runners.local import Observer, run_locally
from marian_wmt.runners.run_folder import RunFolder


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
    ) -> None:
        self.hardware = hardware or Hardware.visible()
        self.recipe = load(recipe, preset, settings, has_data=bool(data), has_gpu=bool(self.hardware.gpus))
        self.folder = RunFolder(out) if out else RunFolder.default(self.recipe.name)
        self._digests = Digests(self.folder.digests)
        self.plan = make_plan(self.recipe, data, Store(self.folder.steps.absolute()), self._digests)

    def problems(self) -> list[str]:
        """What would stop the steps that are still to run, as far as it can be known now."""
        found = []
        for node in map(self.plan.nodes.__getitem__, self.plan.pending()):
            try:
                node.step.check()
            except UserError as error:
                found.append(f"{node.place}: in step '{node.name}', {error}")
        return found

    def run(self, observer: Observer) -> None:
        """Run the steps that are not done, and publish the results."""
        for problem in self.problems():
            raise UserError(problem)
        with self.folder.claimed(self.plan, self.recipe.name, self.recipe.preset):
            self._digests.save()
            pending = [self.plan.nodes[key] for key in self.plan.pending()]
            for node in pending:
                node.step.fetch()
            run_locally(pending, self.hardware, observer)
            self.folder.publish(self.plan)
