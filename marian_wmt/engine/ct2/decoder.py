"""Decode and score on the CPU with CTranslate2, one batch per core."""

import math
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from marian_wmt.engine.cache import load_cached, load_once
from marian_wmt.engine.ct2.conversion import POSITIONS, convert
from marian_wmt.engine.decoding import END, UNKNOWN, Batch, IdPairs, Output, Request, Submit, symbols
from marian_wmt.engine.weights import fingerprint

CONVERSION = 1
"""Raise this when `convert` changes, so that older entries in the cache are not used."""

PATIENCE = 1.5
"""CTranslate2 refills its beam and so ends sooner than Marian, on shorter outputs. This makes up for it."""


class CTranslate2Decoder:
    """Decodes with one Transformer, which is loaded once. `outputs` is its shortlist of target ids."""

    name = "ctranslate2"
    batch_size, maxi_batch = 32, 8192

    def __init__(
        self,
        model: Path,
        vocabularies: Sequence[Sequence[str]],
        outputs: Sequence[int],
        cores: int,
        quantize: bool,
        cached: bool = True,
    ) -> None:
        self._model = model
        self._symbols = [symbols(tokens) for tokens in vocabularies]
        self._outputs = outputs
        self._cores = cores
        self._quantize = quantize
        self._cached = cached
        self._loaded = self._load(outputs, workers=cores)

    def _load(self, outputs: Sequence[int], workers: int) -> Any:
        import ctranslate2

        def build(folder: Path) -> None:
            convert(self._model, self._symbols, outputs, self._quantize, folder)

        def load(folder: Path) -> Any:
            threads = self._cores // workers
            return ctranslate2.Translator(str(folder), inter_threads=workers, intra_threads=threads)

        if not self._cached:
            return load_once(build, load)
        layout = [(len(rows), rows.index(END), rows.index(UNKNOWN)) for rows in self._symbols]
        identity = (
            CONVERSION,
            ctranslate2.__version__,
            fingerprint(self._model),
            layout,
            outputs,
            self._quantize,
        )
        return load_cached(xxhash.xxh3_128_hexdigest(repr(identity).encode()), build, load)

    @contextmanager
    def running(self, request: Request) -> Iterator[Submit]:
        """Decode batches until the block ends."""
        import ctranslate2

        translator, outputs = self._loaded, self._outputs
        if 2 * request.beam > len(outputs) or not all(index in outputs for index in request.prefix):
            outputs = range(len(self._symbols[1]))
        if request.sampling:
            ctranslate2.set_random_seed(secrets.randbits(31) if request.seed is None else request.seed)
        seeded = request.seed is not None  # a worker takes the seed once, on its first draw: start a new one
        if seeded or outputs is not self._outputs:
            translator = self._load(outputs, workers=1 if seeded else self._cores)
        options = _options(request, len(outputs))
        pool = ThreadPoolExecutor(1 if seeded else 2 * self._cores)  # one batch waits behind each that runs
        try:
            yield lambda batch: pool.submit(self._decode, translator, request, options, batch)
        finally:
            pool.shutdown(cancel_futures=True)

    def _decode(
        self, translator: Any, request: Request, options: dict[str, float], batch: Batch
    ) -> list[list[Output]]:
        names, prefix = self._symbols[0], [str(index) for index in request.prefix]
        results = translator.translate_batch(
            [[names[index] for index in source] for source in batch.sources],
            [prefix] * len(batch.sources) if prefix else None,
            max_decoding_length=min(math.ceil(request.length_factor * batch.width), POSITIONS),
            **options,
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

    def score_pieces(self, pairs: IdPairs) -> list[list[float]]:
        """The log-probability of each target piece, and then of the end mark."""
        sides = [
            [[names[index] for index in pair[side]] for pair in pairs]
            for side, names in enumerate(self._symbols)
        ]
        results = self._loaded.score_batch(
            *sides, max_batch_size=256, batch_type="tokens", max_input_length=0
        )
        return [result.log_probs for result in results]


def _options(request: Request, vocabulary_size: int) -> dict[str, float]:
    options = {
        "beam_size": request.beam,
        "patience": PATIENCE,
        "num_hypotheses": request.beam if request.scored else 1,
        "length_penalty": request.normalize,
        "max_input_length": 0,  # or else it crops silently
        "min_decoding_length": len(request.prefix) + 1,
        "disable_unk": True,
        "return_scores": request.scored,
        "return_end_token": request.scored,
    }
    if sampling := request.sampling:
        options["sampling_topk"] = min(sampling.top_k or 0, vocabulary_size)
        options["sampling_topp"] = sampling.top_p or 1
        options["sampling_temperature"] = sampling.temperature
    return options


def _ids(output: Sequence[str]) -> tuple[int, ...]:
    return tuple(map(int, filter(str.isdigit, output)))
