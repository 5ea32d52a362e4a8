"""The trainer's compiled loops: all that is neither a large matrix product nor a quick NumPy call.

They check no bounds. Every matrix is C-contiguous float32, with a width that is a multiple of `LANES`.
"""

# mypy: allow-untyped-calls

import math
from typing import Any, NamedTuple

from numba import extending, types

from marian_wmt.core.arrays import Floats32, Ids, Ints
from marian_wmt.core.kernels import kernel
from marian_wmt.engine.builtin.kernel.pointers import Pointer
from marian_wmt.engine.builtin.kernel.rows import exp, greatest
from marian_wmt.engine.builtin.kernel.vectors import Vector, first, fold_sum, load, splat, store, where_above
from marian_wmt.engine.builtin.structs import LANES

_NEGLIGIBLE = -30.0
"""A probability under e to this power counts as 0, since its products would be slow denormal numbers."""


def _first_item(context: Any, array: Any) -> Any:
    """Point at the first item of an array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), emit


_start: Any = extending.intrinsic(_first_item)


def _total(vector: Vector) -> Any:
    return first(fold_sum(vector, 7))


def _exponentiate(row: Pointer, count: int) -> tuple[Any, Any]:
    """Replace logits by e to their distance from the greatest. Return that greatest, and their sum."""
    highest, total = greatest(row, count), splat(0.0)
    for place in range(0, count, LANES):
        distance = load(row + place) - highest
        powers = where_above(distance, _NEGLIGIBLE, exp(distance))
        store(row + place, powers)
        total = total + powers
    return first(highest), _total(total)


class Dropout(NamedTuple):
    """A dropout mask. Row n is the stretch of `pool` that begins at `offsets[n]`."""

    pool: Floats32
    offsets: Ints


@kernel()
def add_and_normalise(
    branch: Floats32, residual: Floats32, mask: Dropout, affine: Floats32, output: Floats32, factors: Floats32
) -> None:
    """Apply a sublayer's last bias, dropout, residual connection and layer normalisation.

    `affine` holds that bias, and the norm's scale and bias. For `normalise_backward`, `branch` becomes the
    standardised sum, and `factors` gets what each row was multiplied by.
    """
    rows, width = branch.shape
    bias, scale, shift = _start(affine), _start(affine) + width, _start(affine) + 2 * width
    for row in range(rows):
        values, skipped = _start(branch) + row * width, _start(residual) + row * width
        kept, result = _start(mask.pool) + mask.offsets[row], _start(output) + row * width
        total = squares = splat(0.0)
        for at in range(0, width, LANES):
            summed = (load(values + at) + load(bias + at)) * load(kept + at) + load(skipped + at)
            store(values + at, summed)
            total, squares = total + summed, squares + summed * summed
        mean = _total(total) / width
        factor = factors[row] = 1 / math.sqrt(max(_total(squares) / width - mean * mean, 0.0) + 1e-6)
        for at in range(0, width, LANES):
            standard = (load(values + at) - mean) * factor
            store(values + at, standard)
            store(result + at, standard * load(scale + at) + load(shift + at))


@kernel()
def normalise_backward(
    gradient: Floats32, branch: Floats32, mask: Dropout, affine: Floats32, sums: Floats32, factors: Floats32
) -> None:
    """Turn the `gradient` of the output into that of the residual, and `branch` into its own gradient.

    The gradient of `affine` is added to `sums`.
    """
    rows, width = branch.shape
    scale = _start(affine) + width
    of_bias, of_scale, of_shift = _start(sums), _start(sums) + width, _start(sums) + 2 * width
    for row in range(rows):
        incoming, values = _start(gradient) + row * width, _start(branch) + row * width
        kept = _start(mask.pool) + mask.offsets[row]
        total = along = splat(0.0)
        for at in range(0, width, LANES):
            given, standard = load(incoming + at), load(values + at)
            store(of_scale + at, load(of_scale + at) + given * standard)
            store(of_shift + at, load(of_shift + at) + given)
            scaled = given * load(scale + at)
            total, along = total + scaled, along + scaled * standard
        mean, slope = _total(total) / width, _total(along) / width
        for at in range(0, width, LANES):
            passed = (load(incoming + at) * load(scale + at) - mean - load(values + at) * slope) * factors[
                row
            ]
            store(incoming + at, passed)
            dropped = passed * load(kept + at)
            store(values + at, dropped)
            store(of_bias + at, load(of_bias + at) + dropped)


@kernel()
def rectify(hidden: Floats32, bias: Floats32) -> None:
    """Add a bias and apply ReLU, in place."""
    rows, width = hidden.shape
    for row in range(rows):
        values = _start(hidden) + row * width
        for at in range(0, width, LANES):
            summed = load(values + at) + load(_start(bias) + at)
            store(values + at, where_above(summed, 0.0, summed))


@kernel()
def rectify_backward(gradient: Floats32, hidden: Floats32, of_bias: Floats32) -> None:
    """Pass `gradient` back through `rectify`, whose result was `hidden`, and add its rows to `of_bias`."""
    rows, width = hidden.shape
    for row in range(rows):
        incoming, values = _start(gradient) + row * width, _start(hidden) + row * width
        for at in range(0, width, LANES):
            passed = where_above(load(values + at), 0.0, load(incoming + at))
            store(incoming + at, passed)
            store(_start(of_bias) + at, load(_start(of_bias) + at) + passed)


@kernel()
def cross_entropy(
    logits: Floats32, bias: Floats32, labels: Ids, smoothing: Floats32, costs: Floats32, of_bias: Floats32
) -> None:
    """Write each row's cost, replace its logits by their gradient, and add that to `of_bias`.

    `smoothing` is the probability that label smoothing gives each column. The label gets the rest.
    """
    rows, width = logits.shape
    spread, rest = _start(smoothing), 1.0
    for at in range(0, width, LANES):
        rest -= _total(load(spread + at))
    for row in range(rows):
        values, smoothed = _start(logits) + row * width, splat(0.0)
        for at in range(0, width, LANES):
            biased = load(values + at) + load(_start(bias) + at)
            store(values + at, biased)
            smoothed = smoothed + biased * load(spread + at)
        expected = rest * values[labels[row]] + _total(smoothed)
        highest, total = _exponentiate(values, width)
        costs[row] = highest + math.log(total) - expected
        values[labels[row]] -= rest * total
        share = splat(1 / total)
        for at in range(0, width, LANES):
            error = load(values + at) * share - load(spread + at)
            store(values + at, error)
            store(_start(of_bias) + at, load(_start(of_bias) + at) + error)


@kernel()
def add_rows(sums: Floats32, places: Ids, rows: Floats32) -> None:
    """Do `sums[places] += rows`, counting a place as often as it occurs."""
    count, width = rows.shape
    for row in range(count):
        total, added = _start(sums) + places[row] * width, _start(rows) + row * width
        for at in range(0, width, LANES):
            store(total + at, load(total + at) + load(added + at))


class AttentionLayout(NamedTuple):
    """Which rows attend to which. Sentences lie end to end, so no work is spent on padding."""

    query_starts: Ints
    key_starts: Ints
    heads: int
    causal: bool
    mask: Floats32
    """Zeros in its first half and `NEVER` in its second. Each half is as long as the most keys, padded."""
    scratch: Floats32
    """Room for one head's transposed keys, and after them its scores."""


def _product(
    result: Pointer, result_step: int, left: Pointer, steps: Any, right: Pointer, right_step: int, sizes: Any
) -> None:
    """Multiply small matrices, two rows at a time. `sizes` are the rows, the inner size and the columns.

    The steps are those from row to row. `left` has one for columns too, so that it can be read transposed.
    """
    rows, inner, columns = sizes
    for row in range(0, rows, 2):
        other = min(row + 1, rows - 1)
        upper, lower = left + row * steps[0], left + other * steps[0]
        for at in range(0, columns, LANES):
            above = below = splat(0.0)
            for index in range(inner):
                values = load(right + (index * right_step + at))
                above = above + values * upper[index * steps[1]]
                below = below + values * lower[index * steps[1]]
            store(result + (row * result_step + at), above)
            store(result + (other * result_step + at), below)


def _dot_rows(
    result: Pointer, left: Pointer, right: Pointer, width: int, sizes: Any, scratch: Pointer
) -> None:
    """Multiply each row of `left` with each of `right`. `sizes` are as for `_product`."""
    rows, head, count = sizes
    padded = -(-count // LANES) * LANES
    for index in range(count):
        for column in range(head):
            scratch[column * padded + index] = right[index * width + column]
    _product(result, padded, left, (width, 1), scratch, padded, (rows, head, padded))


def _sentence(layout: AttentionLayout, number: int) -> tuple[int, int, int, int]:
    """Give a sentence's first query, its number of queries, its first key and its number of keys."""
    query, key = layout.query_starts[number], layout.key_starts[number]
    return query, layout.query_starts[number + 1] - query, key, layout.key_starts[number + 1] - key


class Projections(NamedTuple):
    """The queries, keys and values of all heads, or their gradients."""

    queries: Floats32
    keys: Floats32
    values: Floats32


@kernel()
def attend(layout: AttentionLayout, given: Projections, probabilities: Floats32, mixed: Floats32) -> None:
    """Write the result of multi-head attention to `mixed`, and keep its `probabilities`."""
    width = mixed.shape[1]
    head, shares = width // layout.heads, _start(probabilities)
    scale, hidden = splat(1 / math.sqrt(head)), _start(layout.mask) + len(layout.mask) // 2
    for number in range(len(layout.query_starts) - 1):
        query, rows, key, count = _sentence(layout, number)
        padded = -(-count // LANES) * LANES
        for column in range(0, width, head):
            here, there = query * width + column, key * width + column
            queries, keys = _start(given.queries) + here, _start(given.keys) + there
            _dot_rows(shares, queries, keys, width, (rows, head, count), _start(layout.scratch))
            for row in range(rows):
                scores, mask = shares + row * padded, hidden + -(row + 1 if layout.causal else count)
                for at in range(0, padded, LANES):
                    store(scores + at, load(scores + at) * scale + load(mask + at))
                share = splat(1 / _exponentiate(scores, padded)[1])
                for at in range(0, padded, LANES):
                    store(scores + at, load(scores + at) * share)
            values = _start(given.values) + there
            _product(_start(mixed) + here, width, shares, (padded, 1), values, width, (rows, count, head))
            shares = shares + rows * padded


@kernel()
def attend_backward(
    layout: AttentionLayout, given: Projections, probabilities: Floats32, gradient: Floats32, of: Projections
) -> None:
    """Write to `of` the gradients of what `attend` was given, from the `gradient` of its result."""
    width = gradient.shape[1]
    head, shares = width // layout.heads, _start(probabilities)
    scale, scratch = splat(1 / math.sqrt(head)), _start(layout.scratch)
    for number in range(len(layout.query_starts) - 1):
        query, rows, key, count = _sentence(layout, number)
        padded = -(-count // LANES) * LANES
        errors, by_row, by_column = scratch + head * padded, (padded, 1), (1, padded)
        for column in range(0, width, head):
            here, there = query * width + column, key * width + column
            incoming = _start(gradient) + here
            _product(
                _start(of.values) + there, width, shares, by_column, incoming, width, (count, rows, head)
            )
            _dot_rows(errors, incoming, _start(given.values) + there, width, (rows, head, count), scratch)
            for start in range(0, rows * padded, padded):
                weighted = splat(0.0)
                for at in range(start, start + padded, LANES):
                    weighted = weighted + load(errors + at) * load(shares + at)
                mean = fold_sum(weighted, 7)
                for at in range(start, start + padded, LANES):
                    store(errors + at, (load(errors + at) - mean) * load(shares + at) * scale)
            queries, keys = _start(given.queries) + here, _start(given.keys) + there
            _product(_start(of.queries) + here, width, errors, by_row, keys, width, (rows, count, head))
            _product(_start(of.keys) + there, width, errors, by_column, queries, width, (count, rows, head))
            shares = shares + rows * padded
