"""Decode with Marian, on GPUs or cores."""

import secrets
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.decoding import Request, Sampling, Submit, symbols
from marian_wmt.engine.marian import Marian, Options, device_options, single_devices
from marian_wmt.engine.marian_session import VOCABULARIES, Crew, EndedEarly, Session
from marian_wmt.engine.weights import check_weights

MAX_WIDTH = 4096


class MarianDecoder:
    """Any model or ensemble that Marian decodes correctly."""

    name = "marian"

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
        self._idle = _Idle()
        weakref.finalize(self, self._idle.keep, None)

    def options(self, request: Request, device: Hardware) -> Options:
        """Marian's whole configuration."""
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
            "workspace": 2048 if self._hardware.gpus else 128,  # it grows when needed
            "quiet-translation": True,
            **device_options(device),
        }
        if request.prefix:
            options |= {"force-decode": True, "tsv": True, "tsv-fields": 2}
        if request.sampling:
            options["output-sampling"] = _sampling_arguments(request.sampling, len(self._symbols[1]))
            seed = secrets.randbits(30) if request.seed is None else request.seed
            options["seed"] = seed + 1  # for 0 Marian takes the time, which its siblings share
        return options

    def _crew(self, request: Request) -> Crew:
        devices = single_devices(self._hardware)[: None if request.seed is None else 1]
        starters = [
            partial(Session, self._marian, self.options(request, device), device, request, self._symbols)
            for device in devices
        ]
        return Crew(request, starters)

    @contextmanager
    def running(self, request: Request) -> Iterator[Submit]:
        crew = self._idle.take(request) or self._crew(request)
        reusable = False
        try:
            yield crew.submit
            reusable = request.seed is None  # a seed takes effect only as Marian starts
        except EndedEarly as ended:
            raise ended.session.failure() from None
        finally:
            if reusable:
                self._idle.keep(crew)
            else:
                crew.close()


class _Idle:
    """The last call's Marians, kept so that the next call with the same settings need not load the models."""

    def __init__(self) -> None:
        self._crew: Crew | None = None
        self._lock = threading.Lock()

    def take(self, request: Request) -> Crew | None:
        with self._lock:
            crew, self._crew = self._crew, None
        if crew and not (crew.request == request and crew.is_alive()):
            crew.close()
            return None
        return crew

    def keep(self, crew: Crew | None) -> None:
        with self._lock:
            earlier, self._crew = self._crew, crew
        if earlier:
            earlier.close()


def _sampling_arguments(sampling: Sampling, vocabulary_size: int) -> list[str]:
    if sampling.top_k and sampling.top_k < vocabulary_size:
        return ["topk", str(sampling.top_k), str(sampling.temperature)]
    if sampling.top_p and sampling.top_p < 1:  # its `nucleus` draws from all pieces, without a word
        raise UserError("Marian cannot sample with top-p. Use --top-k, or --engine ctranslate2.")
    return ["full", str(sampling.temperature)]
