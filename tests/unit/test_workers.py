"""A function spread over forked processes."""

import os
from itertools import count, islice

import pytest

from marian_wmt.core.errors import UserError
from marian_wmt.core.workers import Workers


def test_results_come_in_order_from_other_processes():
    with Workers(lambda number: (number, os.getpid()), 2) as workers:
        numbers, processes = zip(*workers.map(range(50)), strict=True)
    assert numbers == tuple(range(50))
    assert os.getpid() not in processes


@pytest.mark.parametrize(("cores", "items"), [(1, 10), (2, 3)])
def test_one_core_or_a_short_stream_starts_no_process(cores, items):
    with Workers(lambda _: os.getpid(), cores, alone=3) as workers:
        assert list(workers.map(range(items))) == [os.getpid()] * items


def test_only_a_few_items_are_read_ahead():
    numbers = count()
    with Workers(str, 2) as workers:
        assert list(islice(workers.map(numbers), 3)) == ["0", "1", "2"]
    assert next(numbers) < 10


def test_a_workers_error_reaches_the_caller():
    def refuse(number):
        raise UserError(f"line {number} is bad.")

    with Workers(refuse, 2) as workers, pytest.raises(UserError, match="line 0 is bad"):
        list(workers.map(range(9)))
