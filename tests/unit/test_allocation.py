import pytest

from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.core.step import Resources
from marian_wmt.runners.allocation import allocate

TRAIN, DECODE, CLEAN = Resources(8, 8, long=True), Resources(64, 8), Resources()
CARDS = tuple(Gpu(f"GPU-{n}", "A100", 40_000, 8.0) for n in range(4))


@pytest.mark.parametrize(
    ("cores", "ready", "running", "expected"),
    [
        (2, [TRAIN, TRAIN], [], [1, 1]),
        (2, [TRAIN], [], [2]),
        (1, [TRAIN, TRAIN], [], [1, 0]),
        (64, [TRAIN], [], [8]),
        (5, [CLEAN, DECODE], [], [1, 4]),
        (2, [TRAIN, CLEAN], [], [0, 1]),
        (2, [TRAIN], [(CLEAN, 1)], [0]),
        (2, [DECODE, DECODE], [(TRAIN, 1)], [1, 0]),
    ],
)
def test_cores_are_shared_and_trainings_wait_for_short_steps(cores, ready, running, expected):
    shares = allocate(Hardware(cores), dict(enumerate(ready)), [(w, Hardware(n)) for w, n in running])
    assert [shares[n].cores if n in shares else 0 for n in range(len(ready))] == expected


def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(64))
    monkeypatch.setattr("marian_wmt.core.hardware._QUOTA", tmp_path / "cpu.max")
    for quota, cores in (("250000 100000", 3), ("max 100000", 64)):
        (tmp_path / "cpu.max").write_text(quota)
        assert Hardware.visible().cores == cores


def test_no_gpu_is_given_twice_and_cpu_steps_do_not_hold_them_up():
    shares = allocate(Hardware(8, CARDS), {"a": TRAIN, "b": TRAIN, "c": CLEAN}, [])
    assert [shares[name].gpus for name in "abc"] == [CARDS[:2], CARDS[2:], ()]
    later = allocate(Hardware(8, CARDS), {"d": DECODE}, [(TRAIN, shares["a"])])
    assert later["d"].gpus == CARDS[2:]


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        (None, ["GPU-aa", "GPU-bb"]),
        ("1,0", ["GPU-bb", "GPU-aa"]),
        ("GPU-b", ["GPU-bb"]),
        ("-1", []),
        ("", []),
    ],
)
def test_visible_gpus_follow_cudas_variable(tmp_path, monkeypatch, allowed, expected):
    program = tmp_path / "nvidia-smi"
    program.write_text(
        "#!/bin/sh\necho '0, GPU-aa, 81559, 9.0, H100'\necho '1, GPU-bb, 11178, 6.1, GTX 1080'\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", allowed or "")
    if allowed is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert [gpu.id for gpu in Hardware.visible().gpus] == expected
