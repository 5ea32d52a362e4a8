"""Update a model's weights batch by batch, on several threads."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from marian_wmt.core.arrays import Floats
from marian_wmt.engine.trainer.corpus import SentencePairs
from marian_wmt.engine.trainer.network import BatchPass, Gradients
from marian_wmt.engine.trainer.optimiser import Optimiser
from marian_wmt.engine.trainer.parameters import Parameters
from marian_wmt.engine.trainer.softmax import ColumnSampler


class WeightUpdater:
    """Trains `weights` in place. Each thread takes a part of every batch, and then a part of the tensors.

    `counts` are those of the target pieces in the corpus. All that is random follows from the seed and the
    number of the update, so a resumed training ends with the same weights as one that was never stopped.
    """

    def __init__(
        self, options: Mapping[str, Any], weights: Parameters, counts: Floats, threads: Executor
    ) -> None:
        self._options, self._weights, self._sampler = options, weights, ColumnSampler(counts)
        self._parts: int = options["cpu-threads"]
        self._map = threads.map if self._parts > 1 else map
        self.optimiser = Optimiser(weights)

    def update(self, batch: SentencePairs, number: int, rate: float) -> float:
        """Make update `number`, counted from 1, and return the summed cost of the batch."""
        rng = np.random.default_rng([self._options["seed"], 0, number])
        columns = self._sampler.draw(batch.target.ids, rng)

        def differentiate(part: SentencePairs, rng: np.random.Generator) -> tuple[float, Gradients]:
            network = BatchPass(self._options, self._weights, rng)
            return network.forward(*part, columns), network.backward()

        results = self._map(differentiate, batch.split(self._parts), rng.spawn(self._parts))
        costs, gradients = zip(*results, strict=True)
        list(self._map(lambda task: task(), self.optimiser.tasks(gradients, number, rate)))
        return float(sum(costs))
