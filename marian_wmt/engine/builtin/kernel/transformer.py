"""The forward pass. There is no padding: a row is one source piece, or one node of the trie of outputs."""

import math

from marian_wmt.engine.builtin.kernel.linear import multiply, quantise
from marian_wmt.engine.builtin.kernel.pointers import Pointer, compiled
from marian_wmt.engine.builtin.kernel.rows import attend, log_sum_exp, normalise, sigmoid
from marian_wmt.engine.builtin.kernel.vectors import load, store
from marian_wmt.engine.builtin.structs import (
    CROSS_ATTENTION,
    ENCODER_ATTENTION,
    LANES,
    POSITIONS,
    RELU,
    SELF_ATTENTION,
    SWISH,
)


@compiled
def encode(work: Pointer) -> None:
    """Encode the sources, and keep the keys and values that each layer of each decoder needs of them."""
    starts, source = work.source_starts, 0
    while source < work.source_count and not work.cancelled[0]:
        offset, rows = starts[source], 0
        while source < work.source_count and (not rows or starts[source + 1] - offset <= work.group):
            for row in range(rows, starts[source + 1] - offset):
                work.row_sources[row] = source
            source += 1
            rows = starts[source] - offset
        for number in range(work.member_count):
            member = work.members[number]
            for row in range(rows):
                piece, position = (
                    work.source_pieces[offset + row],
                    offset + row - starts[work.row_sources[row]],
                )
                _embed(work, member, member.encoder, row, piece, position)
            _apply_stack(work, member, member.encoder, offset, rows)
            for index in range(member.decoder.depth):
                sublayer = member.decoder.sublayers[index]
                if sublayer.kind == CROSS_ATTENTION:
                    memory = _memory(work, member, sublayer) + offset * 2 * member.width
                    _affine(work, sublayer.memory, work.states, rows, memory, -math.inf)


@compiled
def predict(work: Pointer, offset: int, rows: int) -> None:
    """Compute each member's logits of the piece that follows each of `rows` nodes, from `offset` on.

    A node's ancestors must have been here before, or be among these.
    """
    columns, members = work.columns, work.member_count
    for number in range(members):
        member = work.members[number]
        for row in range(rows):
            node = work.nodes[offset + row]
            work.row_sources[row] = node.source
            _embed(work, member, member.decoder, row, node.piece, node.position)
        _apply_stack(work, member, member.decoder, offset, rows)
        logits = work.logits + number * columns
        multiply(work, member.output, work.states, rows, logits, members * columns, columns, -math.inf)


@compiled
def normalise_logits(work: Pointer, row: int) -> None:
    """Compute a row's softmax over the shortlist, unless the search is greedy and needs no scores."""
    for place in range(row * work.member_count, (row + 1) * work.member_count):
        count = work.shortlisted if work.scored or work.beam > 1 else 0
        work.normalisers[place] = log_sum_exp(work.logits + place * work.columns, count) if count else 0.0


@compiled
def log_probability(work: Pointer, row: int, member: int, piece: int) -> float:
    """Give a member's log-probability of a piece. One outside the shortlist joins it for this purpose."""
    place, column = row * work.member_count + member, work.id_columns[piece]
    log: float = work.logits[place * work.columns + column] - work.normalisers[place]
    return log if column < work.shortlisted else min(log, 0.0) - math.log(1 + math.exp(-abs(log)))


@compiled
def add_node(work: Pointer, parent: int, piece: int, source: int) -> int:
    """Add a node to the trie, and return its number. A source's root has -1 as its parent and its piece."""
    number: int = work.node_count
    node = work.nodes[number]
    node.parent, node.piece, node.source, node.score, node.follower = parent, piece, source, 0.0, -1
    node.position = work.nodes[parent].position + 1 if parent >= 0 else 0
    work.node_count = number + 1
    return number


@compiled
def _embed(work: Pointer, member: Pointer, stack: Pointer, row: int, piece: int, position: int) -> None:
    width = member.width
    embedding, scale = stack.embeddings + max(piece, 0) * width, math.sqrt(width) if piece >= 0 else 0.0
    encoding, state = member.positions + min(position, POSITIONS - 1) * width, work.states + row * width
    for place in range(0, width, LANES):
        store(state + place, load(embedding + place) * scale + load(encoding + place))


@compiled
def _apply_stack(work: Pointer, member: Pointer, stack: Pointer, offset: int, rows: int) -> None:
    """Take the states through every sublayer, and leave them quantised for the next product."""
    states, hidden = work.states, work.hidden
    quantise(work, states, rows, member.width)
    for index in range(stack.depth):
        sublayer = stack.sublayers[index]
        _affine(work, sublayer.gate, states, rows, work.gates, -math.inf)
        _affine(work, sublayer.inner, states, rows, hidden, 0.0 if sublayer.kind == RELU else -math.inf)
        if sublayer.kind == SWISH:
            for place in range(0, rows * sublayer.inner.outputs, LANES):
                store(hidden + place, load(hidden + place) * sigmoid(load(hidden + place)))
        elif sublayer.kind != RELU:
            _attention(work, member, sublayer, offset, rows)
        quantise(work, hidden, rows, sublayer.outer.inputs)
        _affine(work, sublayer.outer, hidden, rows, work.update, -math.inf)
        _merge(work, sublayer, rows, member.width)
        quantise(work, states, rows, member.width)


@compiled
def _attention(work: Pointer, member: Pointer, sublayer: Pointer, offset: int, rows: int) -> None:
    """Replace the queries by the results. A node sees itself and its ancestors, or else its whole source."""
    kind, width, memory = sublayer.kind, member.width, _memory(work, member, sublayer)
    if kind == ENCODER_ATTENTION:  # its memory begins with this group
        memory = memory + -offset * 2 * width
    if kind != CROSS_ATTENTION:
        _affine(work, sublayer.memory, work.states, rows, memory + offset * 2 * width, -math.inf)
    for row in range(rows):
        if kind == SELF_ATTENTION:
            node = offset + row
            count = work.nodes[node].position + 1
            for position in range(count - 1, -1, -1):
                work.visible[position] = node
                node = work.nodes[node].parent
        else:
            starts = work.source_starts + work.row_sources[row]
            count = starts[1] - starts[0]
            for position in range(count):
                work.visible[position] = starts[0] + position
        attend(work, member, work.hidden + row * width, memory, count)


@compiled
def _merge(work: Pointer, sublayer: Pointer, rows: int, width: int) -> None:
    """Add the update to the states, or mix the two by the Highway gates, and normalise."""
    states, update, gates, gated = work.states, work.update, work.gates, sublayer.gate.outputs
    for row in range(rows):
        for place in range(row * width, (row + 1) * width, LANES):
            old, new = load(states + place), load(update + place)
            store(states + place, old + ((new - old) * sigmoid(load(gates + place)) if gated else new))
        if sublayer.has_norm:
            normalise(states + row * width, width, sublayer.norm_scale, sublayer.norm_bias)


@compiled
def _memory(work: Pointer, member: Pointer, sublayer: Pointer) -> Pointer:
    """Find the keys and values that an attention looks at."""
    if sublayer.kind == ENCODER_ATTENTION:
        return work.encoder_memory
    if sublayer.kind == CROSS_ATTENTION:
        return work.source_memory + (member.slot + sublayer.slot) * work.source_room
    return work.node_memory + (member.slot + sublayer.slot) * work.node_room


@compiled
def _affine(work: Pointer, layer: Pointer, inputs: Pointer, rows: int, out: Pointer, floor: float) -> None:
    multiply(work, layer, inputs, rows, out, layer.outputs, layer.outputs, floor)
