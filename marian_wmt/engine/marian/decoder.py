"""Decode and score with Marian, on GPUs or cores."""

import secrets
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.decoding import MAX_SCORED_PIECES, IdPairs, Request, Sampling, Submit, symbols
from marian_wmt.engine.marian.process import (
    DECODER_WORKSPACE_MB,
    EngineError,
    Marian,
    Options,
    decoder_mb,
    device_options,
    free_mb,
    has_tensor_cores,
    single_devices,
)
from marian_wmt.engine.marian.session import (
    VOCABULARIES,
    DecoderPool,
    DecoderProcess,
    EndedEarly,
    write_vocabularies,
)
from marian_wmt.engine.weights import check_weights

MAX_WIDTH = 4096
PAIRS_PER_PROCESS = 500
"""Fewer pairs to score are not worth the start of another process."""


class MarianDecoder:
    """Decodes with any model or ensemble that Marian decodes correctly."""

    name = "marian"
    maxi_batch = 8192

    def __init__(
        self,
        marian: Marian,
        models: Sequence[Path],
        weights: Sequence[float],
        vocabularies: Sequence[Sequence[str]],
        hardware: Hardware,
    ) -> None:
        for model in models:
            check_weights(model)
        self.batch_size = 127 if hardware.gpus else 31
        self._marian = marian
        self._models = [str(model.absolute()) for model in models]
        self._weights = list(weights)
        self._symbols = [symbols(tokens) for tokens in vocabularies]
        self._hardware = hardware
        self.score_pieces = MarianScorer(marian, models[0], vocabularies, hardware).score_pieces
        self._memory_mb = decoder_mb(models)
        weakref.finalize(self, _idle.close, id(self))

    def options(self, request: Request, device: Hardware) -> Options:
        """The whole config of one decoder process on `device`."""
        options: Options = {
            "models": self._models,
            "weights": self._weights,
            "vocabs": VOCABULARIES,
            "beam-size": request.beam,
            "normalize": request.normalize,
            "word-penalty": request.word_penalty,
            "n-best": request.scored,
            "max-length": MAX_WIDTH,
            "max-length-crop": True,  # or else the output would end, silently, at a longer line
            "max-length-factor": request.length_factor,
            "mini-batch": request.batch_size + 1,
            "maxi-batch": 1,
            "maxi-batch-sort": "none",
            "data-threads": 1,
            "workspace": _workspace(device),
            "quiet-translation": True,
            **device_options(device),
        }
        if has_tensor_cores(device):
            options["fp16"] = True
        if request.prefix:
            options |= {"force-decode": True, "tsv": True, "tsv-fields": 2}
        if request.sampling:
            options["output-sampling"] = _sampling_arguments(request.sampling, len(self._symbols[1]))
            seed = secrets.randbits(30) if request.seed is None else request.seed
            options["seed"] = seed + 1  # for 0 Marian takes the time, which its siblings share
        return options

    def _new_pool(self, request: Request) -> DecoderPool:
        _idle.make_room(self._memory_mb, self._hardware)
        devices = single_devices(self._hardware)[: None if request.seed is None else 1]
        starters = [
            partial(
                DecoderProcess, self._marian, self.options(request, device), device, request, self._symbols
            )
            for device in devices
        ]
        return DecoderPool(request, starters)

    @contextmanager
    def running(self, request: Request) -> Iterator[Submit]:
        """Decode batches until the block ends, and keep Marian running for a next call like this one."""
        pool = _idle.take(id(self), request) or self._new_pool(request)
        reusable = False
        try:
            yield pool.submit
            reusable = request.seed is None  # a seed takes effect only as Marian starts
        except EndedEarly as ended:
            raise ended.process.failure() from None
        finally:
            if reusable:
                _idle.keep(id(self), pool, self._memory_mb if self._hardware.gpus else 0)
            else:
                pool.close()


@dataclass(frozen=True)
class MarianScorer:
    """Scores pairs with `marian score`, in float32 so that weights tuned on one device hold on another.

    It writes two parallel files, because Marian's own n-best mode pairs lines with the wrong source.
    """

    marian: Marian
    model: Path
    vocabularies: Sequence[Sequence[str]]
    hardware: Hardware

    def score(self, pairs: IdPairs) -> list[float]:
        """The log-probability of each target with its end mark."""
        return [float(line) for line in self._output(pairs, by_piece=False)]

    def score_pieces(self, pairs: IdPairs) -> list[list[float]]:
        """The log-probability of each target piece in the order of writing, and then of the end mark."""
        lines = self._output(pairs, by_piece=True)
        return [list(map(float, line.partition(b"WordScores=")[2].split())) for line in lines]

    def _output(self, pairs: IdPairs, by_piece: bool) -> list[bytes]:
        """Share the pairs out among the devices, and return Marian's line for each."""
        _idle.make_room(decoder_mb([self.model]), self.hardware)
        devices = single_devices(self.hardware)[: 1 + len(pairs) // PAIRS_PER_PROCESS]
        shares = [pairs[first :: len(devices)] for first in range(len(devices))]
        scores = [b""] * len(pairs)
        with ThreadPoolExecutor(len(devices)) as pool:
            for first, found in enumerate(pool.map(partial(self._score, by_piece), shares, devices)):
                scores[first :: len(devices)] = found
        return scores

    def _score(self, by_piece: bool, pairs: IdPairs, device: Hardware) -> list[bytes]:
        sides = ["source", "target"]
        options = {
            "model": str(self.model.absolute()),
            "train-sets": sides,
            "word-scores": by_piece,
            "vocabs": VOCABULARIES,
            "max-length": MAX_SCORED_PIECES + 1,
            "max-length-crop": True,  # or else the output would end, silently, at a longer line
            "mini-batch-words": 4000 if self.hardware.gpus else 500,
            "mini-batch": 64,
            "maxi-batch": 100,
            "maxi-batch-sort": "trg",
            "data-threads": 1,
            "workspace": _workspace(device),
            **device_options(device),
        }
        with tempfile.TemporaryDirectory(prefix="marian-wmt-") as scratch:
            folder, vocabularies = Path(scratch), list(map(symbols, self.vocabularies))
            write_vocabularies(folder, vocabularies)
            for side, names in enumerate(vocabularies):
                rows = (" ".join([names[index] for index in pair[side]]) for pair in pairs)
                (folder / sides[side]).write_text("\n".join(rows) + "\n")
            with self.marian.start("score", options, folder / "score.yml", device) as process:
                assert process.stdout
                scores = list(process.stdout)
        if len(scores) != len(pairs):
            raise EngineError(
                f"Marian scored {len(scores):,} of {len(pairs):,} lines. Run the command again."
            )
        return scores


class _IdlePools:
    """Each decoder's last processes, kept so that a call with the same settings need not load the models."""

    def __init__(self) -> None:
        self._pools: dict[int, tuple[DecoderPool, float]] = {}
        """By the decoder's id and oldest first: its processes, and the GPU memory that each holds."""
        self._lock = threading.RLock()

    def take(self, decoder: int, request: Request) -> DecoderPool | None:
        with self._lock:
            pool, _ = self._pools.pop(decoder, (None, 0))
        if pool and not (pool.request == request and pool.is_alive()):
            pool.close()
            return None
        return pool

    def keep(self, decoder: int, pool: DecoderPool, memory_mb: float) -> None:
        with self._lock:
            self.close(decoder)
            self._pools[decoder] = pool, memory_mb

    def close(self, decoder: int) -> None:
        with self._lock:
            pool, _ = self._pools.pop(decoder, (None, 0))
        if pool:
            pool.close()

    def make_room(self, needed_mb: float, hardware: Hardware) -> None:
        """Stop idle processes, oldest first, until a new one of `needed_mb` fits beside the rest."""
        if not hardware.gpus:
            return
        with self._lock:
            held = {decoder: memory_mb for decoder, (_, memory_mb) in list(self._pools.items()) if memory_mb}
            while held and sum(held.values()) + needed_mb > free_mb(hardware):
                oldest = next(iter(held))
                self.close(oldest)
                del held[oldest]


_idle = _IdlePools()


def _workspace(device: Hardware) -> int:
    return DECODER_WORKSPACE_MB if device.gpus else 128  # it grows when needed


def _sampling_arguments(sampling: Sampling, vocabulary_size: int) -> list[str]:
    if sampling.top_k and sampling.top_k < vocabulary_size:
        return ["topk", str(sampling.top_k), str(sampling.temperature)]
    if sampling.top_p and sampling.top_p < 1:  # its `nucleus` draws from all pieces, without a word
        raise UserError("Marian cannot sample with top-p. Use --top-k, or the CPU with another engine.")
    return ["full", str(sampling.temperature)]
