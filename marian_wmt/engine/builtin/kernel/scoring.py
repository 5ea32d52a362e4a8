"""Score given targets by teacher forcing. Targets of one source share the work on a common prefix."""

from marian_wmt.engine.builtin.kernel.pointers import Pointer, compiled
from marian_wmt.engine.builtin.kernel.transformer import add_node, log_probability, normalise_logits, predict


@compiled
def score(work: Pointer) -> None:
    """Give each target piece its log-probability under the first member."""
    for target in range(work.target_count):
        _add_target(work, target)
    for offset in range(0, work.node_count, work.group):
        rows = 0 if work.cancelled[0] else min(work.group, work.node_count - offset)
        predict(work, offset, rows)
        for row in range(rows):
            normalise_logits(work, row)
            place = work.nodes[offset + row].follower
            while place >= 0:
                work.target_scores[place] = log_probability(work, row, 0, work.target_pieces[place])
                place = work.target_links[place]


@compiled
def _add_target(work: Pointer, target: int) -> None:
    """Add a target to the trie. Since they are sorted, it has most in common with the one before it."""
    pieces, start, source = work.target_pieces, work.target_starts[target], work.target_sources[target]
    shares = target > 0 and work.target_sources[target - 1] == source
    back = start - work.target_starts[target - 1] if shares else 0
    node = piece = -1
    for place in range(start, work.target_starts[target + 1]):
        shares = shares and place - back < start and (place == start or pieces[place - back - 1] == piece)
        node = work.target_nodes[place - back] if shares else add_node(work, node, piece, source)
        work.target_nodes[place], work.target_links[place] = node, work.nodes[node].follower
        work.nodes[node].follower, piece = place, pieces[place]
