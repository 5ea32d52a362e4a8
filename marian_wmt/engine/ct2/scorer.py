"""Score given translations on the CPU with CTranslate2."""

from collections.abc import Sequence
from pathlib import Path

from marian_wmt.engine.ct2.decoder import CTranslate2Decoder
from marian_wmt.engine.decoding import IdPairs


class CTranslate2Scorer(CTranslate2Decoder):
    """Scores pairs with CTranslate2. With float weights and all `outputs`, its scores equal Marian's.

    With `quantize` and the shortlist as `outputs`, they equal those of CTranslate2's search instead.
    With `reverse` the model is right-to-left, which is an ordinary one for which Marian reverses both sides.
    """

    def __init__(
        self,
        model: Path,
        vocabularies: Sequence[Sequence[str]],
        outputs: Sequence[int],
        cores: int,
        quantize: bool,
        reverse: bool,
    ) -> None:
        super().__init__(model, vocabularies, outputs, cores, quantize)
        self._step = -1 if reverse else 1

    def score(self, pairs: IdPairs) -> list[float]:
        """The log-probability of each target with its end mark."""
        ordered = [(source[:: self._step], target[:: self._step]) for source, target in pairs]
        return [sum(logs) for logs in self.score_pieces(ordered)]
