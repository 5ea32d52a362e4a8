"""What a Transformer does to one row at a time: attention, layer normalisation and the softmax."""

import math

from marian_wmt.engine.builtin.kernel.pointers import Pointer, compiled
from marian_wmt.engine.builtin.kernel.vectors import (
    Vector,
    add_to_exponent,
    first,
    fold_max,
    fold_sum,
    load,
    load_register,
    maximum,
    minimum,
    splat,
    store,
    store_register,
)
from marian_wmt.engine.builtin.structs import LANES, NEVER, REGISTER_LANES

ROUNDING = 1.5 * 2**23
"""Adding this to a float32 rounds it, and leaves the integer in the lowest bits."""
_LN2 = math.log(2)


@compiled
def exp(values: Vector) -> Vector:
    """Compute e^x to six digits, as 2^n times a Taylor series. x must be at most 60."""
    values = maximum(values, splat(-60.0))
    whole = values * (1 / _LN2) + ROUNDING
    rest = values - (whole - ROUNDING) * _LN2
    series = ((((rest * (1 / 120) + 1 / 24) * rest + 1 / 6) * rest + 1 / 2) * rest + 1.0) * rest + 1.0
    return add_to_exponent(series, whole)


@compiled
def sigmoid(values: Vector) -> Vector:
    """Compute the logistic function."""
    return splat(1.0) / (exp(minimum(values * -1.0, splat(60.0))) + 1.0)


@compiled
def greatest(values: Pointer, count: int) -> Vector:
    """Find the maximum, and give it in every lane."""
    highest = splat(NEVER)
    for place in range(0, count, LANES):
        highest = maximum(load(values + place), highest)
    return fold_max(highest, 7)


@compiled
def log_sum_exp(logits: Pointer, count: int) -> float:
    """Compute the logarithm of the softmax's denominator."""
    highest, total = greatest(logits, count), splat(0.0)
    for place in range(0, count, LANES):
        total = total + exp(load(logits + place) - highest)
    return float(first(highest)) + math.log(first(fold_sum(total, 7)))


@compiled
def normalise(state: Pointer, width: int, scale: Pointer, bias: Pointer) -> None:
    """Apply layer normalisation in place, with Marian's epsilon."""
    total = squares = splat(0.0)
    for place in range(0, width, LANES):
        total = total + load(state + place)
    mean = fold_sum(total, 7) * (1 / width)
    for place in range(0, width, LANES):
        deviation = load(state + place) - mean
        squares = squares + deviation * deviation
    factor = 1 / math.sqrt(first(fold_sum(squares, 7)) / width + 1e-6)
    for place in range(0, width, LANES):
        store(state + place, (load(state + place) - mean) * factor * load(scale + place) + load(bias + place))


@compiled
def attend(work: Pointer, member: Pointer, query: Pointer, memory: Pointer, count: int) -> None:
    """Replace a query by the result of its attention to the first `count` rows that `work.visible` names.

    A row of `memory` has keys and then values. The heads of a block are interleaved, so that each lane
    belongs to one head and all are computed at once. `work.attention` gets a register for each row.
    """
    width, visible, weights = member.width, work.visible, work.attention
    block, same_head = member.interleaved * member.head_width, REGISTER_LANES - member.interleaved
    for start in range(0, width, block):
        highest = splat(NEVER)
        for index in range(count):
            keys, products = memory + visible[index] * 2 * width, splat(0.0)
            for place in range(start, start + block, LANES):
                products = products + load(query + place) * load(keys + place)
            products = fold_sum(products, same_head)
            store_register(weights + index * REGISTER_LANES, products)
            highest = maximum(products, highest)
        store(weights + count * REGISTER_LANES, splat(NEVER))
        total = splat(0.0)
        for place in range(0, count * REGISTER_LANES, LANES):
            powers = exp(load(weights + place) - highest)
            store(weights + place, powers)
            total = total + powers
        share = splat(1.0) / fold_sum(total, 0)
        for place in range(start, start + block, LANES):
            values, mixed = memory + (width + place), splat(0.0)
            for index in range(count):
                weight = load_register(weights + index * REGISTER_LANES)
                mixed = mixed + weight * load(values + visible[index] * 2 * width)
            store(query + place, mixed * share)
