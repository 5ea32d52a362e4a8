"""Kernels give what their Python code says, and are loaded again without numba."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

from marian_wmt.core import kernel_store
from marian_wmt.core.kernel_compiler import machine_code
from marian_wmt.core.kernels import kernel

SCRIPT = """
import sys
import numpy as np
from marian_wmt.core.kernels import kernel

FACTOR = int(sys.argv[1])

def scaled(value):
    return FACTOR * value

@kernel()
def total(values):
    result = 0
    for value in values:
        result += scaled(value)
    return result

print(total(np.arange(5)), "numba" in sys.modules)
"""


class Rows(NamedTuple):
    values: np.ndarray
    scale: float


@kernel()
def fill(rows, shift, wanted, out):
    if shift < 0:
        raise ValueError
    for row in range(len(out)):
        for value in rows.values[row]:
            out[row] += np.exp(value) * rows.scale + shift if wanted else 0
    return len(out), shift


@pytest.mark.parametrize("step", [1, 2])
def test_arrays_numbers_and_records_reach_a_kernel(step):
    values, out = np.linspace(0, 1, 24, dtype=np.float32).reshape(4, 6)[:, ::step], np.zeros(4 * step)
    assert fill(Rows(values, 0.5), 3, True, out[::step]) == (4, 3)
    assert out[::step] == pytest.approx((np.exp(values) * 0.5 + 3).sum(axis=1))


def test_an_exception_in_a_kernel_is_raised():
    with pytest.raises(RuntimeError, match="fill"):
        fill(Rows(np.zeros((1, 1), np.float32), 1.0), -1, True, np.zeros(1))


def test_threads_may_share_a_kernel():
    def run(shift):
        return fill(Rows(np.zeros((2, 1), np.float32), 1.0), shift, False, np.zeros(2))[1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(50))) == list(range(50))


def test_a_kernel_that_allocates_is_refused():
    @kernel()
    def allocate(size, out):
        scratch = np.zeros(size)
        out[0] = scratch[out[0]]

    with pytest.raises(TypeError, match="no runtime"):
        allocate(3, np.zeros(1, np.int64))


def test_a_cpu_without_avx2_gets_code_of_its_own(tmp_path, monkeypatch):
    def fresh(values):
        for place in range(len(values)):
            values[place] *= 3

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    levels = {kernel_store.cpu_level(), "generic"}
    for level in levels:
        for module in ("kernel_store", "kernel_compiler"):
            monkeypatch.setattr(f"marian_wmt.core.{module}.cpu_level", lambda level=level: level)
        kernel()(fresh)(values := np.arange(99.0))
        assert values.tolist() == list(range(0, 297, 3))
    assert len(list(tmp_path.glob("*.kernel"))) == len(levels)


def test_a_read_only_package_is_read_first_and_then_the_cache_is_used(tmp_path, monkeypatch):
    def one():
        return 1

    def load(name):
        return kernel_store.load_kernel(name, 0, tmp_path / "package", lambda: compiled.append(name) or code)

    code, compiled = machine_code(kernel()(one), ()), []
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "package").mkdir()
    load("installed")
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(load, ["installed", "later"] * 4))
    assert compiled == ["installed", "later"]
    assert [path.name.partition("-")[0] for path in (tmp_path / "cache").rglob("*.kernel")] == ["later"]


def test_stored_code_is_used_until_it_is_stale_or_damaged(tmp_path):
    script, cache = tmp_path / "script.py", tmp_path / "cache"
    script.write_text(SCRIPT)

    def run(factor):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        return subprocess.check_output([sys.executable, script, factor], env=environment, text=True).split()

    assert run("2") == ["20", "True"]
    assert run("2") == ["20", "False"]
    [stored] = cache.glob("*.kernel")
    stored.write_bytes(stored.read_bytes()[:-20])
    assert run("2") == ["20", "True"]
    assert run("3") == ["30", "True"]
