"""Each row's first fault, and the search for duplicates among the rest, which goes through the disk."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from marian_wmt.cleaning.rules import FILTERS

VERDICT = np.dtype([("fault", "u1"), ("fingerprint", "<u8")])
"""Shards store these, so a change here or in `FILTERS` needs a new version of their step."""
Verdicts = NDArray[np.void]
Faults = NDArray[np.uint8]
KEPT = 0
CODES = {name: code for code, name in enumerate(FILTERS, 1)}

CHUNK_ROWS = 1 << 20
_PARTS = 256
_PLACE = np.dtype([("fingerprint", "<u8"), ("row", "<i8")])


def read_verdicts(path: Path) -> Iterator[Verdicts]:
    with path.open("rb") as file:
        while len(verdicts := np.fromfile(file, VERDICT, CHUNK_ROWS)):
            yield verdicts


def settle(verdicts: Iterable[Verdicts], duplicates: bool, scratch: Path) -> Faults:
    """The fault of every row. With `duplicates`, a sound row is kept only where it first occurs.

    Fingerprints are dealt into files by their first bits, so that equal ones meet in a file that fits memory.
    """
    codes = bytearray()
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".partial-") as folder:
        for chunk in _chunks(verdicts):
            if duplicates:
                sound = np.flatnonzero(chunk["fault"] == KEPT)
                _deal(_firsts(chunk["fingerprint"][sound], sound + len(codes)), Path(folder))
                chunk["fault"][sound] = CODES["duplicate"]
            codes += chunk["fault"].tobytes()
        faults = np.frombuffer(codes, np.uint8)
        for path in Path(folder).iterdir():
            places = np.frombuffer(path.read_bytes(), _PLACE)
            faults[_firsts(places["fingerprint"], places["row"])["row"]] = KEPT
    return faults


def _chunks(batches: Iterable[Verdicts]) -> Iterator[Verdicts]:
    held = bytearray()
    for batch in batches:
        held += batch.tobytes()
        if len(held) >= CHUNK_ROWS * VERDICT.itemsize:
            yield np.frombuffer(held, VERDICT)
            held = bytearray()
    yield np.frombuffer(held, VERDICT)


def _firsts(fingerprints: NDArray[np.uint64], rows: NDArray[np.int64]) -> NDArray[np.void]:
    """Each fingerprint once and in order, with the first of its rows."""
    order = np.argsort(fingerprints)
    ordered = fingerprints[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=~ordered[:1]))
    places = np.empty(len(starts), _PLACE)
    places["fingerprint"], places["row"] = ordered[starts], np.minimum.reduceat(rows[order], starts)
    return places


def _deal(places: NDArray[np.void], folder: Path) -> None:
    limits = np.arange(1, _PARTS, dtype=np.uint64) * np.uint64(2**64 // _PARTS)
    for number, part in enumerate(np.split(places, places["fingerprint"].searchsorted(limits))):
        if len(part):
            with (folder / str(number)).open("ab") as file:
                file.write(part.tobytes())
