"""The structures in which Python hands a model and a batch to the compiled code."""

import math
from collections.abc import Mapping
from ctypes import POINTER, Structure, c_double, c_float, c_int32, c_int64, c_uint8, c_uint64, cast
from functools import cache
from typing import Any, TypeVar

LANES = 32
"""The floats in a vector. Every width of a layer is a multiple of this, and the vocabulary is padded."""
REGISTER_LANES = 8
"""The floats in one of the CPU's registers."""
TILE_ROWS, TILE_COLUMNS = 4, 16
"""The outputs that a matrix product computes at once. It reads and writes all the rows of a last tile."""
WEIGHT_NORM, INPUT_NORM = 186, 172
"""The greatest Euclidean length of 16 quantised weights, and of 16 inputs, whose products are summed in 16
bits. Rounding adds at most 2 to each, and 188 * 174 < 2**15, so that no such sum can overflow."""
POSITIONS = 4096
"""The positions that have an encoding. Any later one gets that of the last."""
NEVER = -1e30
"""The logit of the vocabulary's padding."""

ENCODER_ATTENTION, SELF_ATTENTION, CROSS_ATTENTION, RELU, SWISH = range(5)
"""The kinds of sublayer. The last two are feed-forward blocks."""

Struct = TypeVar("Struct", bound=Structure)
_FLOATS, _DOUBLES, _INTS, _BYTES = POINTER(c_float), POINTER(c_double), POINTER(c_int32), POINTER(c_uint8)


class Linear(Structure):
    """An affine layer, as `conversion` arranges it. One without outputs is absent."""

    _fields_ = (
        ("inputs", c_int64),
        ("outputs", c_int64),
        ("weights", _BYTES),  # int8 or float32
        ("scales", _FLOATS),  # for each output, what an int8 weight of 1 stands for
        ("bias", _FLOATS),
    )


class Sublayer(Structure):
    """An attention or a feed-forward block, with its residual connection or Highway gate, and its norm."""

    _fields_ = (
        ("kind", c_int64),
        ("inner", Linear),  # gives the queries, or the hidden units
        ("memory", Linear),  # gives the keys and then the values
        ("outer", Linear),
        ("gate", Linear),
        ("has_norm", c_int64),
        ("norm_scale", _FLOATS),
        ("norm_bias", _FLOATS),
        ("slot", c_int64),  # how many floats its member's earlier layers keep of a piece
    )


class Stack(Structure):
    """An encoder or a decoder."""

    _fields_ = (("embeddings", _FLOATS), ("sublayers", POINTER(Sublayer)), ("depth", c_int64))


class Transformer(Structure):
    """One member of an ensemble."""

    _fields_ = (
        ("width", c_int64),
        ("head_width", c_int64),
        ("interleaved", c_int64),  # how many heads lie side by side in a register's lanes
        ("positions", _FLOATS),
        ("encoder", Stack),
        ("decoder", Stack),
        ("output", Linear),
        ("weight", c_double),
        ("slot", c_int64),  # how many floats the earlier members keep of a piece
    )


class TrieNode(Structure):
    """The last piece of a partial output. Outputs that begin alike share the nodes of their beginning."""

    _fields_ = (
        ("parent", c_int64),  # -1 for the empty output, which has no piece
        ("piece", c_int64),
        ("position", c_int64),  # how many pieces the output has
        ("source", c_int64),
        ("score", c_double),  # in a search, its weighted log-probability
        ("follower", c_int64),  # in scoring, the last of the target pieces that follow it
    )


class Workload(Structure):
    """A batch with its settings, its working memory and its results."""

    _fields_ = (
        ("members", POINTER(Transformer)),
        ("member_count", c_int64),
        ("quantised", c_int64),
        ("cancelled", _INTS),  # another thread sets this to end the work early
        # The output layer has a column for each target id, and those of the shortlist come first.
        ("column_ids", _INTS),
        ("id_columns", _INTS),
        ("shortlisted", c_int64),
        ("columns", c_int64),  # those to compute: more than the shortlist if another piece is forced
        ("end", c_int64),
        ("unknown", c_int64),
        # The sources, one after another and each with its end mark, and where each begins.
        ("source_count", c_int64),
        ("source_pieces", _INTS),
        ("source_starts", _INTS),
        # Targets to score instead of a search: in the same form, sorted, and each with its source's number.
        ("target_count", c_int64),
        ("target_pieces", _INTS),
        ("target_starts", _INTS),
        ("target_sources", _INTS),
        ("target_nodes", _INTS),  # for each piece, the node that it follows
        ("target_links", _INTS),  # and the previous piece that follows the same node, or -1
        ("target_scores", _DOUBLES),
        # The search.
        ("beam", c_int64),
        ("limit", c_int64),  # of an output's length
        ("normalize", c_double),
        ("word_penalty", c_double),
        ("margin", c_double),  # by which a hypothesis may fall behind the best
        ("scored", c_int64),
        ("prefix_length", c_int64),
        ("prefix", _INTS),
        ("temperature", c_double),  # 0 unless it samples
        ("top_k", c_double),
        ("top_p", c_double),
        ("random", c_uint64),  # the state of the generator
        # Its results: `beam` places for each source, in the order in which their hypotheses ended.
        ("finished", _INTS),  # by source, how many have ended
        ("best", _INTS),  # by source, the place of the best
        ("output_lengths", _INTS),
        ("output_pieces", _INTS),  # `limit` ids for each place
        ("output_scores", _DOUBLES),  # normalised by length
        ("output_logs", _DOUBLES),  # each member's log-probability
        # The trie, and the best extensions of one source's hypotheses.
        ("node_count", c_int64),
        ("nodes", POINTER(TrieNode)),
        ("node_logs", _DOUBLES),  # each member's log-probability
        ("candidate_count", c_int64),
        ("candidates", POINTER(TrieNode)),
        # A group of rows goes through the layers together. A row is a source piece or a node.
        ("group", c_int64),  # the most rows, unless one source has more
        ("row_sources", _INTS),
        ("states", _FLOATS),
        ("hidden", _FLOATS),
        ("update", _FLOATS),
        ("gates", _FLOATS),
        ("encoder_memory", _FLOATS),
        ("row_bytes", _BYTES),  # the quantised inputs of a product
        ("row_steps", _FLOATS),  # and what 1 stands for in each row
        ("logits", _FLOATS),  # by row, member and column
        ("normalisers", _DOUBLES),  # the logarithm of the softmax's denominator, by row and member
        # One row's scratch space.
        ("visible", _INTS),
        ("attention", _FLOATS),
        ("mixture", _FLOATS),  # an ensemble's logits
        ("odds", _FLOATS),  # in sampling, each piece's probability over that of the likeliest
        # The keys and values of the source pieces and of the nodes. Each layer has room for this many.
        ("source_room", c_int64),
        ("source_memory", _FLOATS),
        ("node_room", c_int64),
        ("node_memory", _FLOATS),
    )


def filled(kind: type[Struct], values: Mapping[str, Any], base: int) -> Struct:
    """Make a structure from plain values. A pointer is given as an offset from `base`, or as a list."""
    types, struct = field_types(kind), kind()
    for name, value in values.items():
        field = types[name]
        if isinstance(value, dict):
            value = filled(field, value, base)
        elif isinstance(value, list):
            value = (field._type_ * len(value))(*(filled(field._type_, item, base) for item in value))
        elif hasattr(field, "contents"):
            value = cast(base + value, field)
        setattr(struct, name, value)
    return struct


@cache
def field_types(kind: type[Structure]) -> dict[str, Any]:
    """Map each field of a structure to its ctypes type."""
    return {field[0]: field[1] for field in kind._fields_}


def interleaved_heads(heads: int) -> int:
    """How many of a model's attention heads share a register."""
    return math.gcd(heads, REGISTER_LANES)


def hidden_width(options: Mapping[str, Any], side: str) -> int:
    """The width of the feed-forward blocks of the `encoder` or the `decoder`."""
    own = side == "decoder" and options.get("transformer-decoder-dim-ffn")
    return int(own or options.get("transformer-dim-ffn", 2048))
