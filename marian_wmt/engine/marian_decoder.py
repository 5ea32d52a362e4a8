"""Decode with Marian, on GPUs or cores."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.decoding import Request, Sampling, Submit, symbols
from marian_wmt.engine.marian import Marian, Options, device_options
from marian_wmt.engine.marian_session import VOCABULARIES, EndedEarly, Session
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

    def options(self, request: Request) -> Options:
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
            **device_options(self._workers(request)),
        }
        if request.prefix:
            options |= {"force-decode": True, "tsv": True, "tsv-fields": 2}
        if request.sampling:
            options["output-sampling"] = _sampling_arguments(request.sampling, len(self._symbols[1]))
            options["seed"] = 0 if request.seed is None else request.seed + 1  # to Marian, 0 is "any"
        return options

    def _workers(self, request: Request) -> Hardware:
        whole = self._hardware
        return whole if request.seed is None else replace(whole, cores=1, gpus=whole.gpus[:1])

    @contextmanager
    def running(self, request: Request) -> Iterator[Submit]:
        session = self._idle.take(request) or Session(
            self._marian, self.options(request), self._workers(request), request, self._symbols
        )
        reusable = False
        try:
            yield session.submit
            reusable = request.seed is None  # a seed takes effect only as Marian starts
        except EndedEarly:
            raise session.failure() from None
        finally:
            if reusable:
                self._idle.keep(session)
            else:
                session.close()


class _Idle:
    """The last call's Marian, kept so that the next call with the same settings need not load the models."""

    def __init__(self) -> None:
        self._session: Session | None = None
        self._lock = threading.Lock()

    def take(self, request: Request) -> Session | None:
        with self._lock:
            session, self._session = self._session, None
        if session and not (session.request == request and session.is_alive()):
            session.close()
            return None
        return session

    def keep(self, session: Session | None) -> None:
        with self._lock:
            earlier, self._session = self._session, session
        if earlier:
            earlier.close()


def _sampling_arguments(sampling: Sampling, vocabulary_size: int) -> list[str]:
    if sampling.top_k and sampling.top_k < vocabulary_size:
        return ["topk", str(sampling.top_k), str(sampling.temperature)]
    if sampling.top_p and sampling.top_p < 1:  # its `nucleus` draws from all pieces, without a word
        raise UserError("Marian cannot sample with top-p. Use --top-k, or --engine ctranslate2.")
    return ["full", str(sampling.temperature)]
