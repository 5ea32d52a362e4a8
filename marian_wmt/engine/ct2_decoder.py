"""Decode on the CPU with CTranslate2, one batch per core."""

import math
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from marian_wmt.core.files import digest
from marian_wmt.engine.ct2_cache import load_cached
from marian_wmt.engine.ct2_conversion import POSITIONS, convert
from marian_wmt.engine.decoding import END, UNKNOWN, Batch, Output, Request, Submit, symbols

CONVERSION = 2
PATIENCE = 1.0
"""Raise this when `convert` changes, so that older entries in the cache are not used."""


class CTranslate2Decoder:
    """One Transformer, loaded once for all calls."""

    name = "ctranslate2"
    batch_size = 32

    def __init__(
        self, model: Path, vocabularies: Sequence[Sequence[str]], cores: int, quantize: bool
    ) -> None:
        self._model = model
        self._symbols = [symbols(tokens) for tokens in vocabularies]
        self._cores = cores
        self._quantize = quantize
        self._loaded = self._load(workers=cores)

    def _load(self, workers: int) -> Any:
        import ctranslate2

        layout = [(len(rows), rows.index(END), rows.index(UNKNOWN)) for rows in self._symbols]
        identity = (CONVERSION, ctranslate2.__version__, digest(self._model), layout, self._quantize)
        return load_cached(
            xxhash.xxh3_128_hexdigest(repr(identity).encode()),
            lambda folder: convert(self._model, self._symbols, self._quantize, folder),
            lambda folder: ctranslate2.Translator(
                str(folder), inter_threads=workers, intra_threads=self._cores // workers
            ),
        )

    @contextmanager
    def running(self, request: Request) -> Iterator[Submit]:
        import ctranslate2

        translator, callers = self._loaded, 2 * self._cores  # a batch waits ready behind each running one
        if request.sampling:
            ctranslate2.set_random_seed(secrets.randbits(31) if request.seed is None else request.seed)
        if request.seed is not None:  # a worker thread takes the seed once, on its first draw
            translator, callers = self._load(workers=1), 1
        pool = ThreadPoolExecutor(callers)
        try:
            yield lambda batch: pool.submit(self._decode, translator, request, batch)
        finally:
            pool.shutdown(cancel_futures=True)

    def _decode(self, translator: Any, request: Request, batch: Batch) -> list[list[Output]]:
        names, prefix = self._symbols[0], [str(index) for index in request.prefix]
        results = translator.translate_batch(
            [[names[index] for index in source] for source in batch.sources],
            [prefix] * len(batch.sources) if prefix else None,
            beam_size=request.beam,
            patience=PATIENCE,
            num_hypotheses=request.beam if request.scored else 1,
            length_penalty=request.normalize,
            max_input_length=0,
            min_decoding_length=len(prefix) + 1,
            max_decoding_length=min(math.ceil(request.length_factor * batch.width), POSITIONS),
            disable_unk=True,
            return_scores=request.scored,
            return_end_token=request.scored,
            **_sampling_options(request, len(self._symbols[1])),
        )
        if not request.scored:
            return [[Output(_ids(result.hypotheses[0]))] for result in results]
        return [
            [
                Output(_ids(output), (score * len(output) ** request.normalize,))
                for output, score in zip(result.hypotheses, result.scores, strict=True)
            ]
            for result in results
        ]


def _sampling_options(request: Request, vocabulary_size: int) -> dict[str, float]:
    if not (sampling := request.sampling):
        return {}
    return {
        "sampling_topk": min(sampling.top_k or 0, vocabulary_size),
        "sampling_topp": sampling.top_p or 1,
        "sampling_temperature": sampling.temperature,
    }


def _ids(output: Sequence[str]) -> tuple[int, ...]:
    return tuple(map(int, filter(str.isdigit, output)))
