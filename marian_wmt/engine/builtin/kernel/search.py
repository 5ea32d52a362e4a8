"""Marian's beam search, with threshold pruning.

Each step keeps the best extensions of a source's live hypotheses, and the beam narrows by one whenever a
hypothesis ends. Pruning also drops those that are more than `margin` behind the best one, live or ended.
"""

from marian_wmt.engine.builtin.kernel.pointers import Pointer, compiled
from marian_wmt.engine.builtin.kernel.sampling import sample
from marian_wmt.engine.builtin.kernel.transformer import add_node, log_probability, normalise_logits, predict
from marian_wmt.engine.builtin.kernel.vectors import any_above, load, splat, store
from marian_wmt.engine.builtin.structs import LANES, NEVER


@compiled
def search(work: Pointer) -> None:
    """Translate the encoded sources. The live hypotheses are the newest nodes, source by source."""
    for source in range(work.source_count):
        work.finished[source] = work.best[source] = 0
        add_node(work, -1, -1, source)
    for place in range(work.source_count * work.member_count):
        work.node_logs[place] = 0.0
    offset = step_end = 0
    while offset < work.node_count and not work.cancelled[0]:
        if offset == step_end:
            step_end = work.node_count
        end = _source_end(work, offset, step_end)
        while end < step_end and _source_end(work, end, step_end) - offset <= work.group:
            end = _source_end(work, end, step_end)
        predict(work, offset, end - offset)
        work.candidate_count = 0
        for node in range(offset, end):
            _propose(work, node, node - offset)
            if node + 1 == end or work.nodes[node + 1].source != work.nodes[node].source:
                _extend(work, offset)
        offset = end


@compiled
def _source_end(work: Pointer, node: int, step_end: int) -> int:
    """Find the first node after the live hypotheses of one source."""
    source = work.nodes[node].source
    while node < step_end and work.nodes[node].source == source:
        node += 1
    return node


@compiled
def _propose(work: Pointer, parent: int, row: int) -> None:
    """Offer a hypothesis's extensions as candidates. No output is empty, or has the unknown piece."""
    node, members = work.nodes[parent], work.member_count
    normalise_logits(work, row)
    if node.position < work.prefix_length or node.position == work.limit:
        piece, score = (
            work.prefix[node.position] if node.position < work.prefix_length else work.end,
            node.score,
        )
        for member in range(members):
            score += work.members[member].weight * log_probability(work, row, member, piece)
        _offer(work, parent, piece, score)
        return
    logits, base = _mixed_logits(work, row), node.score
    for member in range(members):
        base -= work.members[member].weight * work.normalisers[row * members + member]
    may_end = node.position > work.prefix_length
    if work.temperature:
        drawn = sample(work, logits, may_end)
        if drawn >= 0:
            _offer(work, parent, work.column_ids[drawn], base + logits[drawn])
        return
    floor = _score_to_beat(work, node.source) - base
    for start in range(0, work.shortlisted, LANES):
        if any_above(load(logits + start), floor):
            for column in range(start, start + LANES):
                if logits[column] > floor:
                    piece = work.column_ids[column]
                    if piece != work.unknown and (piece != work.end or may_end):
                        _offer(work, parent, piece, base + logits[column])
                        floor = _score_to_beat(work, node.source) - base


@compiled
def _mixed_logits(work: Pointer, row: int) -> Pointer:
    """Give the weighted sum of the members' logits."""
    logits = work.logits + row * work.member_count * work.columns
    if work.member_count == 1:
        return logits
    for start in range(0, work.shortlisted, LANES):
        total = splat(0.0)
        for member in range(work.member_count):
            total = total + load(logits + (member * work.columns + start)) * work.members[member].weight
        store(work.mixture + start, total)
    return work.mixture


@compiled
def _score_to_beat(work: Pointer, source: int) -> float:
    count = work.candidate_count
    if count == work.beam - work.finished[source]:
        return float(max(work.candidates[count - 1].score, work.candidates[0].score - work.margin))
    return float(max(work.candidates[0].score - work.margin, NEVER / 2)) if count else NEVER / 2


@compiled
def _offer(work: Pointer, parent: int, piece: int, score: float) -> None:
    """Insert a candidate by its score. The list has one spare place, for the one that falls off its end."""
    rank = work.candidate_count
    while rank and work.candidates[rank - 1].score < score:
        old, new = work.candidates[rank - 1], work.candidates[rank]
        new.parent, new.piece, new.score = old.parent, old.piece, old.score
        rank -= 1
    new = work.candidates[rank]
    new.parent, new.piece, new.score = parent, piece, score
    work.candidate_count = min(work.candidate_count + 1, work.beam - work.finished[work.nodes[parent].source])


@compiled
def _extend(work: Pointer, offset: int) -> None:
    """Turn one source's candidates into outputs and live hypotheses."""
    members = work.member_count
    for rank in range(work.candidate_count):
        candidate = work.candidates[rank]
        parent, score = work.nodes[candidate.parent], candidate.score
        source, length = parent.source, parent.position + 1
        if score + work.margin < work.candidates[0].score:
            break
        if candidate.piece == work.end:
            logs = work.output_logs + _finish(work, parent, _normalised(work, score, length)) * members
        elif work.finished[source] and _normalised(work, score + work.margin, length + 1) < _best(
            work, source
        ):
            continue
        else:
            number = add_node(work, candidate.parent, candidate.piece, source)
            work.nodes[number].score, logs = score, work.node_logs + number * members
        for member in range(members):
            log = log_probability(work, candidate.parent - offset, member, candidate.piece)
            logs[member] = work.node_logs[candidate.parent * members + member] + log
    work.candidate_count = 0


@compiled
def _finish(work: Pointer, node: Pointer, score: float) -> int:
    """Write a hypothesis to its source's next place among the outputs, and return that place."""
    source = node.source
    place: int = source * work.beam + work.finished[source]
    if not work.finished[source] or score > _best(work, source):
        work.best[source] = place
    work.finished[source] = work.finished[source] + 1
    work.output_scores[place], work.output_lengths[place] = score, node.position
    while node.position:
        work.output_pieces[place * work.limit + node.position - 1] = node.piece
        node = work.nodes[node.parent]
    return place


@compiled
def _best(work: Pointer, source: int) -> float:
    return float(work.output_scores[work.best[source]])


@compiled
def _normalised(work: Pointer, score: float, length: int) -> float:
    return float((score - work.word_penalty * length) / length**work.normalize)
