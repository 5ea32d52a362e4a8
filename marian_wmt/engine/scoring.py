"""Score given targets for given sources. Like the decoders, the scorers see ids only."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.ct2_decoder import CTranslate2Decoder
from marian_wmt.engine.decoding import Ids, symbols
from marian_wmt.engine.marian import EngineError, Marian, device_options, single_devices
from marian_wmt.engine.marian_session import VOCABULARIES, write_vocabularies

MAX_PIECES = 1000
"""Callers crop each side to this, so that both engines score the same pieces."""
PAIRS_PER_START = 500
"""Fewer are not worth another process."""

Pairs = Sequence[tuple[Ids, Ids]]


@dataclass(frozen=True)
class MarianScorer:
    """Runs `marian score` on two parallel files: its own n-best mode pairs lines with the wrong source."""

    marian: Marian
    model: Path
    vocabularies: Sequence[Sequence[str]]
    hardware: Hardware

    def score(self, pairs: Pairs) -> list[float]:
        """The log-probability of each target with its end mark."""
        devices = single_devices(self.hardware)[: 1 + len(pairs) // PAIRS_PER_START]
        shares = [pairs[first :: len(devices)] for first in range(len(devices))]
        scores = [0.0] * len(pairs)
        with ThreadPoolExecutor(len(devices)) as pool:
            for first, found in enumerate(pool.map(self._score, shares, devices)):
                scores[first :: len(devices)] = found
        return scores

    def _score(self, pairs: Pairs, device: Hardware) -> list[float]:
        sides = ["source", "target"]
        options = {
            "model": str(self.model.absolute()),
            "train-sets": sides,
            "vocabs": VOCABULARIES,
            "max-length": MAX_PIECES + 1,
            "max-length-crop": True,  # or else the output would end, silently, at a longer line
            "mini-batch-words": 4000 if self.hardware.gpus else 500,
            "mini-batch": 64,
            "maxi-batch": 100,
            "maxi-batch-sort": "trg",
            "data-threads": 1,
            "workspace": 2048 if self.hardware.gpus else 128,  # it grows when needed
            **device_options(device),
        }
        options.pop("fp16", None)  # weights that were tuned on one device must hold on another
        with tempfile.TemporaryDirectory(prefix="marian-wmt-") as scratch:
            folder, vocabularies = Path(scratch), list(map(symbols, self.vocabularies))
            write_vocabularies(folder, vocabularies)
            for side, names in enumerate(vocabularies):
                rows = (" ".join([names[index] for index in pair[side]]) for pair in pairs)
                (folder / sides[side]).write_text("\n".join(rows) + "\n")
            with self.marian.start("score", options, folder / "score.yml", device) as process:
                assert process.stdout
                scores = list(map(float, process.stdout))
        if len(scores) != len(pairs):
            raise EngineError(
                f"Marian scored {len(scores):,} of {len(pairs):,} lines. Run the command again."
            )
        return scores


class CTranslate2Scorer(CTranslate2Decoder):
    """With float weights and the whole vocabulary, so that its scores are Marian's."""

    def __init__(self, model: Path, vocabularies: Sequence[Sequence[str]], cores: int, reverse: bool) -> None:
        """A right-to-left model is an ordinary one for which Marian reverses both sides."""
        super().__init__(model, vocabularies, range(len(vocabularies[1])), cores, False)
        self._step = -1 if reverse else 1

    def score(self, pairs: Pairs) -> list[float]:
        """The log-probability of each target with its end mark."""
        sides = [
            [[names[index] for index in pair[side][:: self._step]] for pair in pairs]
            for side, names in enumerate(self._symbols)
        ]
        results = self._loaded.score_batch(
            *sides, max_batch_size=256, batch_type="tokens", max_input_length=0
        )
        return [sum(result.log_probs) for result in results]
