"""Share one machine's cores and GPUs among the steps that are ready."""

from collections.abc import Mapping

from marian_wmt.core.hardware import Hardware
from marian_wmt.core.step import Resources


def allocate(
    machine: Hardware, ready: Mapping[str, Resources], running: list[tuple[Resources, Hardware]]
) -> dict[str, Hardware]:
    """Choose which of `ready` start now, and on what.

    GPU steps compete for GPUs and the others for cores. In each group, short steps go first and long ones
    wait for them: a training keeps to the end the share that it starts with.
    """
    on_gpu = {key: wish for key, wish in ready.items() if wish.gpus and machine.gpus}
    on_cpu = {key: wish for key, wish in ready.items() if key not in on_gpu}

    cores = machine.cores - sum(share.cores for _, share in running if not share.gpus)
    turn = _turn(on_cpu, [wish for wish, share in running if not share.gpus])
    shares = {key: Hardware(n) for key, n in _divide(cores, {k: on_cpu[k].cores for k in turn}).items()}

    gpus = [gpu for gpu in machine.gpus if all(gpu not in share.gpus for _, share in running)]
    turn = _turn(on_gpu, [wish for wish, share in running if share.gpus])
    for key, count in _divide(len(gpus), {key: on_gpu[key].gpus for key in turn}).items():
        shares[key] = Hardware(max(1, machine.cores * count // len(machine.gpus)), tuple(gpus[:count]))
        del gpus[:count]
    return shares


def _turn(ready: Mapping[str, Resources], running: list[Resources]) -> list[str]:
    if all(wish.long for wish in (*ready.values(), *running)):
        return list(ready)
    return [key for key, wish in ready.items() if not wish.long]


def _divide(units: int, wishes: dict[str, int]) -> dict[str, int]:
    """Deal `units` out one at a time, in order, to those who can use more."""
    shares: dict[str, int] = {}
    for level in range(1, units + 1):
        for key, wish in wishes.items():
            if wish >= level and units:
                shares[key] = level
                units -= 1
    return shares
