"""Run one batch in the compiled engine, with room for the worst case: it checks no bounds itself."""

import ctypes
import math
import mmap
from array import array
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.engine.builtin.loading import LoadedModels, address, compiled_engine
from marian_wmt.engine.builtin.structs import (
    LANES,
    POSITIONS,
    REGISTER_LANES,
    TILE_ROWS,
    Workload,
    field_types,
)
from marian_wmt.engine.decoding import Batch, IdPairs, Output, PieceIds, Request

MARGIN = 2.0
"""With the logarithm of the beam, how far a hypothesis may fall behind the best when only that is wanted."""
MEMORY_BYTES = 2**30
"""The most that a thread's keys and values can take, unless a single source needs more."""


class Workspace:
    """One thread's memory, which it keeps from batch to batch. Only the pages that get used take up RAM.

    `order` is -1 for right-to-left models, which are ordinary ones that get both sides reversed.
    """

    def __init__(self, models: LoadedModels, order: int, cancelled: ctypes.c_int32) -> None:
        self._models, self._order, self._buffers = models, order, dict[str, mmap.mmap]()
        self._work = Workload(
            members=models.members,
            quantised=models.quantize,
            cancelled=ctypes.pointer(cancelled),
            shortlisted=models.shortlisted,
            end=models.ends[1],
            unknown=models.unknown,
            group=64 if models.width < 256 else 128,  # larger weights take more rows to be worth fetching
        )
        self._give("column_ids", models.column_ids)
        self._give("id_columns", models.id_columns)

    def search(self, batch: Batch, request: Request, seed: int) -> list[list[Output]]:
        """Give each source's outputs, best first. Unless they are scored, only the best."""
        work, sampling = self._work, request.sampling
        work.member_count, work.target_count = len(self._models.members), 0
        work.beam, work.scored, work.random = request.beam, request.scored, seed
        work.normalize, work.word_penalty = request.normalize, request.word_penalty
        work.limit = max(
            min(math.ceil(request.length_factor * batch.width), POSITIONS), len(request.prefix) + 1
        )
        prunes = self._models.quantize and not request.scored
        work.margin = request.margin or (MARGIN + math.log(request.beam) if prunes else math.inf)
        work.temperature = min(max(sampling.temperature, 1e-6), 1e6) if sampling else 0
        if sampling:
            work.top_k, work.top_p = min(sampling.top_k or math.inf, 2**31), sampling.top_p or math.inf
        size = max(MEMORY_BYTES // (4 * max(self._models.kept, 1) * work.beam * work.limit), 1)
        parts = (batch.sources[first : first + size] for first in range(0, len(batch.sources), size))
        return [outputs for part in parts for outputs in self._search(part, request)]

    def _search(self, sources: Sequence[PieceIds], request: Request) -> list[list[Output]]:
        work = self._work
        beam, limit, members = work.beam, work.limit, work.member_count
        work.prefix_length, places = len(request.prefix), len(sources) * beam
        forced = self._give_pieces("prefix", [request.prefix], 1)
        self._reserve(finished=len(sources), best=len(sources), candidates=beam + 1)
        self._reserve(output_lengths=places, output_scores=places, output_logs=places * members)
        self._reserve(output_pieces=places * limit)
        self._run(sources, forced, nodes=places * limit + len(sources), longest_target=limit)
        counts = work.finished[: len(sources)]
        if not all(counts):
            raise UserError(
                "The model's scores are not numbers, so its training diverged. Use another model."
            )
        pieces, lengths, order = work.output_pieces, work.output_lengths, self._order

        def ids(place: int) -> PieceIds:
            return tuple(pieces[place * limit : place * limit + lengths[place]][::order])

        if not request.scored:
            return [[Output(ids(place))] for place in work.best[: len(sources)]]
        scores, logs = work.output_scores[:places], work.output_logs[: places * members]
        ended = (range(source * beam, source * beam + count) for source, count in enumerate(counts))
        ranked = (sorted(own, key=scores.__getitem__, reverse=True) for own in ended)
        return [[Output(ids(n), tuple(logs[n * members : (n + 1) * members])) for n in own] for own in ranked]

    def score(self, pairs: IdPairs) -> list[list[float]]:
        """Give the log-probability of each target piece and end mark. Sorted pairs share the most work."""
        work, numbers = self._work, dict[PieceIds, int]()
        work.member_count, work.target_count, work.beam, work.scored = 1, len(pairs), 1, True
        targets = [target for _, target in pairs]
        self._give("target_sources", array("i", [numbers.setdefault(own, len(numbers)) for own, _ in pairs]))
        forced, starts = self._give_pieces("target_pieces", targets, 1), _starts(targets)
        self._give("target_starts", starts)
        self._reserve(target_nodes=len(forced), target_links=len(forced), target_scores=len(forced))
        self._run(list(numbers), forced, nodes=len(forced), longest_target=max(map(len, targets)))
        scores = work.target_scores[: len(forced)]
        return [scores[start:end] for start, end in pairwise(starts)]

    def _run(
        self, sources: Sequence[PieceIds], forced: Sequence[int], nodes: int, longest_target: int
    ) -> None:
        work, models, members = self._work, self._models, self._work.member_count
        pieces = len(self._give_pieces("source_pieces", sources, 0))
        self._give("source_starts", _starts(sources))
        work.source_count, work.node_count = len(sources), 0
        work.columns = models.shortlisted if models.shortlist.issuperset(forced) else len(models.column_ids)
        # The room changes only as it grows, so that the same pages are used again.
        work.source_room = max(work.source_room, pieces + TILE_ROWS)
        work.node_room = max(work.node_room, nodes + TILE_ROWS)
        longest_source = max(map(len, sources)) + 1
        node_rows, visible = max(work.group, work.beam) + TILE_ROWS, max(longest_source, longest_target + 1)
        rows = max(node_rows, longest_source + TILE_ROWS)
        self._reserve(
            nodes=nodes,
            node_logs=nodes * members,
            row_sources=rows,
            row_steps=rows,
            **dict.fromkeys(("states", "update", "gates"), rows * models.width),
            **dict.fromkeys(("hidden", "row_bytes"), rows * models.widest),
            encoder_memory=rows * 2 * models.width,
            logits=node_rows * members * work.columns,
            normalisers=node_rows * members,
            visible=visible,
            attention=visible * REGISTER_LANES + LANES,
            mixture=work.columns,
            odds=work.columns,
            source_memory=work.source_room * models.kept,
            node_memory=work.node_room * models.kept,
        )
        compiled_engine()(ctypes.addressof(work), None)

    def _give_pieces(self, name: str, rows: Sequence[PieceIds], side: int) -> "array[int]":
        """Hand over the rows of a side end to end, each in the model's order and with its end mark."""
        pieces, end = list[int](), self._models.ends[side]
        for row in rows:
            pieces += row[:: self._order]
            pieces.append(end)
        if min(pieces) < 0 or max(pieces) >= self._models.sizes[side]:
            raise ValueError("an id is outside the vocabulary")
        self._give(name, ids := array("i", pieces))
        return ids

    def _give(self, name: str, values: "array[int]") -> None:
        self._reserve(**{name: len(values)})
        self._buffers[name][: len(values) * values.itemsize] = values.tobytes()

    def _reserve(self, **counts: int) -> None:
        """Point each named field of the workload at room for at least so many items."""
        for name, count in counts.items():
            pointer: Any = field_types(Workload)[name]
            size = max(count * ctypes.sizeof(pointer._type_), 1)
            if len(self._buffers.get(name, b"")) < size:
                try:
                    self._buffers[name] = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
                except (OSError, OverflowError) as error:
                    raise UserError(
                        f"Decoding could need {size / 1e9:,.1f} GB of memory, which this machine does not "
                        "give. Use a smaller beam or max-length."
                    ) from error
                setattr(self._work, name, ctypes.cast(address(self._buffers[name]), pointer))


def _starts(rows: Sequence[PieceIds]) -> "array[int]":
    return array("i", accumulate([len(row) + 1 for row in rows], initial=0))
