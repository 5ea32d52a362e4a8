"""What a profile asks of Slurm for each step."""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, NonNegativeInt, PositiveInt

from marian_wmt.core.step import Step

_OWN_SETTINGS = {"partition": "partition", "account": "account", "time": "time", "mem": "memory"}
_OWN_SETTINGS |= {"cpus-per-task": "cores", "gpus": "gpus", "gpus-per-node": "gpus"}
_MANAGED = "array chdir dependency error job-name no-requeue nodes ntasks output signal wait wrap"


def minutes(value: object) -> int:
    """Read a time as `90m`, `12h` or `2d`, or in any of sbatch's forms."""
    text = str(value).strip().lower()
    if short := re.fullmatch(r"(\d+(?:\.\d+)?) ?(m|min|h|d)", text):
        return math.ceil(float(short[1]) * {"h": 60, "d": 1440}.get(short[2], 1))
    if not (clock := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", text)):
        raise ValueError(f"cannot be {value!r}. Write it like 90m, 12h, 2d or 1-12:00:00")
    fields = [int(field) for field in clock[2].split(":")]
    seconds = (3600, 60, 1) if clock[1] or len(fields) == 3 else (60, 1)
    return int(clock[1] or 0) * 1440 + math.ceil(sum(map(int.__mul__, fields, seconds)) / 60)


def _megabytes(value: object) -> int:
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mgt])(?:i?b)?", str(value).strip().lower())):
        raise ValueError(f"cannot be {value!r}. Write it with its unit, like 500M or 16G")
    return math.ceil(float(size[1]) * {"m": 1, "g": 1 << 10, "t": 1 << 20}[size[2]])


def _unmanaged(options: dict[str, Any]) -> dict[str, Any]:
    options = {name.lstrip("-").replace("_", "-").lower(): value for name, value in options.items()}
    for name, value in options.items():
        if name in _OWN_SETTINGS:
            raise ValueError(f"cannot hold `{name}`. Use the profile's own setting `{_OWN_SETTINGS[name]}`")
        if name in _MANAGED.split():
            raise ValueError(f"cannot hold `{name}`, which marian-wmt sets for each job. Remove it")
        if not re.fullmatch(r"[a-z][a-z-]+", name) or "\n" in str(value):
            raise ValueError(f"cannot hold `{name}`. Give one of sbatch's long options and one line for it")
    return options


def _word(value: object) -> str:
    if not isinstance(value, str | int) or not re.fullmatch(r"\S+", str(value)):
        raise ValueError(f"cannot be {value!r}. Write it as one word")
    return str(value)


Word = Annotated[str, BeforeValidator(_word)]


class Request(BaseModel):
    """One job's wishes. `cores` and `gpus` are ceilings: a step asks for no more than it can use."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    partition: Word | None = None
    account: Word | None = None
    time: Annotated[PositiveInt, BeforeValidator(minutes)] = 12 * 60
    memory: Annotated[PositiveInt, BeforeValidator(_megabytes)] | None = None
    cores: PositiveInt = 8
    gpus: NonNegativeInt = 0
    gpu_type: Word | None = None
    parallel: PositiveInt = 256
    """How many shards of one array may run at once."""
    setup: Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = ()
    """Shell commands that run before the step."""
    sbatch: Annotated[dict[str, bool | int | str], AfterValidator(_unmanaged)] = {}

    def under(self, other: "Request") -> "Request":
        """This request with all that `other` spells out laid over it."""
        changes = {name: getattr(other, name) for name in other.model_fields_set}
        return self.model_copy(update=changes | {"sbatch": self.sbatch | other.sbatch})


@dataclass(frozen=True)
class Requests:
    """For every step, then for steps that can use a GPU, then by kind of step. The later wins."""

    default: Request
    gpu: Request
    kinds: dict[str, Request]

    def of(self, step: Step[Any]) -> Request:
        wish = step.resources()
        request = self.default.under(self.gpu) if wish.gpus else self.default
        if step.kind in self.kinds:
            request = request.under(self.kinds[step.kind])
        gpus = min(request.gpus, wish.gpus)
        cores = request.cores if gpus else min(request.cores, wish.cores)
        return request.model_copy(update={"cores": cores, "gpus": gpus})
