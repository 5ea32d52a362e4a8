"""Load what the built-in engine runs: its machine code, and models that are mapped from the cache."""

import ctypes
import json
import mmap
import os
import subprocess
import sys
from array import array
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from marian_wmt.core.errors import UserError
from marian_wmt.core.kernel_store import AVX2, cpu_level, load_kernel
from marian_wmt.engine.builtin.structs import LANES, Transformer, filled, hidden_width, interleaved_heads
from marian_wmt.engine.cache import load_cached, load_once
from marian_wmt.engine.ct2 import conversion as ct2
from marian_wmt.engine.decoding import END, UNKNOWN
from marian_wmt.engine.weights import fingerprint, is_pre_norm

CONVERSION = 1
"""Raise this when `conversion` changes, so that older entries in the cache are not used."""
_FILES = ("tensors.bin", "layout.json")
_CONNECTIONS = ("an", "h", "hn")
"""What may follow a sublayer, apart from dropout: a residual connection with a norm, or a Highway gate."""


def unsupported(options: Mapping[str, Any]) -> str | None:
    """Name what keeps the built-in engine from running a model on this machine, if anything does."""
    if is_pre_norm(options):
        return "a pre-norm model"
    plain = {**options, "right-left": False}
    if str(options.get("transformer-postprocess")).removeprefix("d") in _CONNECTIONS:
        plain["transformer-postprocess"] = "dan"
    if options.get("transformer-ffn-activation") == "gelu":
        return "a model with transformer-ffn-activation: gelu"
    if option := ct2.unsupported_option(plain):
        return f"a model with {option}"
    width, heads = options.get("dim-emb", 0), options.get("transformer-heads", 0)
    widths = [hidden_width(options, side) for side in ("encoder", "decoder")]
    widths.append(width // heads * interleaved_heads(heads) if heads > 0 and not width % heads else 0)
    if any(size <= 0 or size % LANES for size in widths):
        return f"a model whose widths are not multiples of {LANES}"
    return None if cpu_level() == AVX2 else "on a CPU without AVX2"


@cache
def compiled_engine() -> Any:
    """The C function that works on a `Workload`. The first call after installing compiles it."""
    package = Path(__file__).parent
    sources = [package / "structs.py", *sorted(package.glob("kernel/*.py"))]
    identity = xxhash.xxh3_128_hexdigest(b"".join(path.read_bytes() for path in sources))
    return load_kernel("engine", identity, package, _machine_code)


def precompile() -> None:
    """Compile the engine now if this CPU can run it, as an image does while it is built."""
    if cpu_level() == AVX2:
        compiled_engine()


def _machine_code() -> bytes:
    """Compile in another process, so that neither this CPU nor the user's settings of numba show."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"NUMBA_CPU_NAME": AVX2, "NUMBA_CPU_FEATURES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", "marian_wmt.engine.builtin.kernel"]
    compiler = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if compiler.returncode:
        cause = compiler.stderr.decode(errors="replace").strip()[-2000:] or f"exit {compiler.returncode}"
        raise UserError(f"The built-in engine failed to compile. Name another with --engine.\n{cause}")
    return compiler.stdout


class LoadedModels:
    """The members of an ensemble, with the order of their outputs: the ids of `shortlist`, then the rest.

    Their tensors are mapped into memory, so processes that use the same model share them.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        weights: Sequence[float],
        vocabularies: Sequence[Sequence[str]],
        shortlist: Sequence[int],
        quantize: bool,
        cached: bool,
    ) -> None:
        self.quantize, self.sizes = quantize, [len(tokens) for tokens in vocabularies]
        self.ends = [tokens.index(END) for tokens in vocabularies]
        self.unknown = vocabularies[1].index(UNKNOWN)
        self.shortlist = {*shortlist, self.ends[1], self.unknown}
        listed = _padded(sorted(self.shortlist))
        self._order = listed + _padded([n for n in range(self.sizes[1]) if n not in self.shortlist])
        self.shortlisted = len(listed)
        self.column_ids = array("i", [self.unknown if n < 0 else n for n in self._order])
        columns = sorted(range(len(self._order)), key=self._order.__getitem__)
        self.id_columns = array("i", columns[-self.sizes[1] :])
        self._loaded = [self._load(path, cached) for path in paths]
        self.members = (Transformer * len(paths))(*(member for member, _ in self._loaded))
        self.kept = self.widest = 0
        """How many floats the decoders keep of each piece, and the most that any sublayer has for a row."""
        for member, weight in zip(self.members, weights, strict=True):
            member.weight, member.slot = weight, self.kept
            self.kept += 2 * member.width * (member.decoder.depth // 3)
            for stack in (member.encoder, member.decoder):
                inner = [sublayer.inner.outputs for sublayer in stack.sublayers[: stack.depth]]
                self.widest = max(self.widest, member.width, *inner)
        self.width: int = max(member.width for member in self.members)

    def _load(self, path: Path, cached: bool) -> tuple[Transformer, mmap.mmap]:
        def build(folder: Path) -> None:
            from marian_wmt.engine.builtin.conversion import convert

            convert(path, self.sizes, self._order, self.quantize, (folder / _FILES[0], folder / _FILES[1]))

        if not cached:
            return load_once(build, _mapped)
        identity = repr((CONVERSION, fingerprint(path), self.sizes, self.quantize)).encode() + array(
            "i", self._order
        )
        return load_cached(f"builtin-{xxhash.xxh3_128_hexdigest(identity)}", build, _mapped)


def address(memory: mmap.mmap) -> int:
    """Where mapped memory begins."""
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def _mapped(folder: Path) -> tuple[Transformer, mmap.mmap]:
    layout = json.loads((folder / _FILES[1]).read_bytes())
    with (folder / _FILES[0]).open("rb") as file:
        memory = mmap.mmap(file.fileno(), layout["size"], access=mmap.ACCESS_COPY)  # fails if it is cut short
    return filled(Transformer, layout["transformer"], address(memory)), memory


def _padded(ids: list[int]) -> list[int]:
    return ids + [-1] * (-len(ids) % LANES)
