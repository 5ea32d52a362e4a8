"""Decode with Marian, in batches of our own making.

Marian cuts outputs at a multiple of the longest source in their batch, which would let one line change
another. So it reads batches of a fixed size, unsorted, and each ends in a filler of the batch's full width.
A filler consists of end marks: Marian takes it for a blank line and drops it after one step.
"""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from subprocess import Popen

from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.decoding import END, Batch, Output, Request, Sampling, Submit, symbols
from marian_wmt.engine.marian import EngineError, Marian, Options, device_options
from marian_wmt.engine.weights import check_weights

MAX_WIDTH = 4096


class MarianDecoder:
    """Any model or ensemble that Marian decodes correctly, on GPUs or cores."""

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

    def options(self, request: Request) -> Options:
        """Marian's whole configuration."""
        options: Options = {
            "models": self._models,
            "weights": self._weights,
            "vocabs": ["source.txt", "target.txt"],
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
        with tempfile.TemporaryDirectory(prefix="marian-wmt-") as scratch:
            folder = Path(scratch)
            for name, rows in zip(("source.txt", "target.txt"), self._symbols, strict=True):
                (folder / name).write_text("\n".join(rows) + "\n")
            options, workers = self.options(request), self._workers(request)
            with self._marian.start("decode", options, folder / "decode.yml", workers) as process:
                pipes = _Pipes(process, request, self._symbols[0])
                try:
                    yield pipes.submit
                    return pipes.finish()
                except _EndedEarly:
                    pass  # leaving the block reports Marian's own error, if it gave one
                except BaseException:
                    process.kill()
                    raise
                finally:
                    pipes.close()
            raise EngineError("Marian ended without translating every line. Run the same command again.")


def _sampling_arguments(sampling: Sampling, vocabulary_size: int) -> list[str]:
    if sampling.top_k and sampling.top_k < vocabulary_size:
        return ["topk", str(sampling.top_k), str(sampling.temperature)]
    if sampling.top_p and sampling.top_p < 1:
        return ["nucleus", str(sampling.top_p), str(sampling.temperature)]
    return ["full", str(sampling.temperature)]


class _EndedEarly(Exception):
    """Marian's output ended before its input."""


class _Pipes:
    """One thread feeds Marian and another reads it, so that neither full pipe blocks the other."""

    def __init__(self, process: Popen[bytes], request: Request, source_symbols: Sequence[str]) -> None:
        assert process.stdin and process.stdout
        self._stdin, self._stdout = process.stdin, process.stdout
        self._request = request
        self._symbols = source_symbols
        self._writer, self._reader = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._sent = 0

    def submit(self, batch: Batch) -> Future[list[list[Output]]]:
        first, self._sent = self._sent, self._sent + self._request.batch_size + 1
        self._writer.submit(self._write, batch)  # if this fails, Marian has ended and the reader says so
        return self._reader.submit(self._read, first, len(batch.sources))

    def finish(self) -> None:
        """Let Marian end by itself."""
        self._writer.submit(self._stdin.close)
        self._reader.submit(self._stdout.read).result()

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)
        self._reader.shutdown(cancel_futures=True)

    def _write(self, batch: Batch) -> None:
        rows = [" ".join([self._symbols[index] for index in source]) for source in batch.sources]
        rows += [""] * (self._request.batch_size - len(rows))
        rows.append(" ".join([END] * (batch.width - 1)))
        prefix = " ".join(map(str, self._request.prefix))
        end = f"\t{prefix}\n" if prefix else "\n"
        self._stdin.write("".join(row + end for row in rows).encode())
        self._stdin.flush()

    def _read(self, first: int, count: int) -> list[list[Output]]:
        size = self._request.batch_size
        if not self._request.scored:
            return [[Output(_ids(self._line()))] for _ in range(size + 1)][:count]
        outputs: list[list[Output]] = [[] for _ in range(count)]
        while True:  # a list may be shorter than the beam, so read on to the first line of the filler's
            number, ids, features, _ = self._line().split(b" ||| ")
            row = int(number) - first
            if row == size:
                break
            if 0 <= row < count:
                outputs[row].append(Output(_ids(ids), tuple(map(float, features.split()[1::2]))))
        if not all(outputs):
            raise EngineError("Marian left a line out of its n-best list. Try a smaller beam.")
        return outputs

    def _line(self) -> bytes:
        line = self._stdout.readline()
        if not line.endswith(b"\n"):
            raise _EndedEarly
        return line


def _ids(text: bytes) -> tuple[int, ...]:
    return tuple(int(symbol) for symbol in text.split() if symbol.isdigit())
