"""Steps, the units of work in a recipe, and artifacts, which are what one step hands to the next."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Protocol, Self, TypeVar

import xxhash
from pydantic import BaseModel, BeforeValidator, ConfigDict, GetCoreSchemaHandler, PositiveInt, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from marian_wmt.core.hardware import Hardware
from marian_wmt.core.manifest import Facts, Manifest
from marian_wmt.core.progress import ProgressWriter


def _spelt_out(value: object) -> object:
    if isinstance(value, str) and (short := re.fullmatch(r"(\d+(?:\.\d+)?)([km])", value.lower())):
        return Decimal(short[1]) * (1000 if short[2] == "k" else 1_000_000)
    return value


Count = Annotated[PositiveInt, BeforeValidator(_spelt_out)]
"""A whole number, which may be written as 32k or 12.5M."""


def listed(value: object) -> object:
    """Let a list of one string be written as that string alone."""
    return [value] if isinstance(value, str) else value


def switched(value: object) -> object:
    """Let a group of settings be written as true, for its defaults, or as false, for none."""
    word = str(value).lower()
    if word in ("true", "yes", "on"):
        return {}
    return None if word in ("false", "no", "off") else value


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """A step's typed output. The plan fills in which step makes it, and where.

    A step's field of this type is an input. A recipe gives it as the name of another step, and it enters
    the key as that step's key.
    """

    noun: ClassVar[str] = "a result"
    """What error messages call this type of output."""

    name: str = ""
    key: str = ""
    folder: Path = Path()

    @property
    def expected_bytes(self) -> float:
        """About how much disk space it will take, as far as planning can tell."""
        return 0

    def facts(self, shape: type[Facts]) -> Facts:
        """Read the facts that its finished step recorded, checked against a dataclass or TypedDict."""
        return Manifest.read(self.folder).facts_as(shape)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        by_key = core_schema.plain_serializer_function_ser_schema(lambda artifact: artifact.key)
        return core_schema.with_info_plain_validator_function(cls._resolve, serialization=by_key)

    @classmethod
    def _resolve(cls, value: object, info: ValidationInfo) -> Self:
        if isinstance(value, str) and info.context:
            value = info.context["resolve"](value)
        if isinstance(value, cls):
            return value
        if isinstance(value, Artifact):
            raise ValueError(f"needs {cls.noun}, but '{value.name}' gives {value.noun}")
        raise ValueError(f"needs the name of a step that gives {cls.noun}")


class FileArtifact(Artifact):
    """An artifact that is one file in its step's folder."""

    file_name: ClassVar[str]

    @property
    def path(self) -> Path:
        """The file."""
        return self.folder / self.file_name


Output = TypeVar("Output", bound=Artifact)


@dataclass(frozen=True)
class Resources:
    """The most cores and GPUs that a step can use. It must also run on one core, and without a GPU."""

    cores: int = 1
    gpus: int = 0
    long: bool = False
    """Whether it runs so long that it should wait for shorter steps to end, and take their share too."""


@dataclass(frozen=True)
class Job:
    """What a running step is given: the folder to write in, its share of the machine and its progress."""

    folder: Path
    hardware: Hardware
    progress: ProgressWriter


@dataclass(frozen=True)
class Outcome:
    """What a step returns: one line for the screen, and facts for later steps and the report."""

    summary: str
    facts: Any = field(default_factory=dict)
    """A dataclass or a dictionary of JSON values. `Artifact.facts` reads it back as a checked type."""


class AddStep(Protocol):
    """A function that adds a helper step to the plan, as `NAME.suffix`, and returns its output."""

    def __call__(self, suffix: str, step: "Step[Output]") -> Output: ...


class Step(BaseModel, Generic[Output]):
    """A kind of step. Fields typed as artifacts are its inputs, and the others are its settings.

    A subclass defines `output` and `run`. The other methods are hooks with defaults.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    version: ClassVar[int] = 1
    """Raise it when the same settings would give another result, also through a changed default."""
    resumes: ClassVar[bool] = False
    """Whether `run` continues from what an interrupted run left. Otherwise it gets an empty folder."""
    leftovers: ClassVar[tuple[str, ...]] = ()
    """Patterns of files that are needed only until the step is done."""
    publishes: ClassVar[tuple[str, ...]] = ()
    """The outputs to copy to the top of the run folder."""
    learns: ClassVar[bool | tuple[str, ...]] = False
    """Whether it learns from the corpora that it reads, all but `dev`, or else the settings that name those
    that it learns from. They may hold no test line. A step that makes a model or a vocabulary always learns.
    """

    def output(self) -> Output:
        """Describe the result, raising UserError if the inputs do not fit together."""
        raise NotImplementedError

    def run(self, job: Job) -> Outcome:
        """Write the result into `job.folder`."""
        raise NotImplementedError

    def expand(self, add: AddStep) -> "Step[Output]":
        """Add any helper steps, and return the step that takes this one's place in the plan."""
        return self

    def resources(self) -> Resources:
        """Say how many cores and GPUs the step can use."""
        return Resources()

    def check(self) -> None:
        """Raise UserError if a program or file that `run` needs is missing. It is called before any step."""

    def check_hardware(self, hardware: Hardware) -> None:
        """Raise UserError if the step cannot run on this share of the machine."""

    def fetch(self) -> bool | None:
        """Download what `run` needs. The driver calls this first, since compute nodes may be offline.

        Return True if a failed download changes the step's settings, so that the run must be planned again.
        """
        return None

    def preview(self, hardware: Hardware) -> str:
        """Return any details for `recipe plan` to print."""
        return ""

    def neutral_settings(self) -> tuple[str, ...]:
        """Name the settings that cannot change this step's result, such as `shards`.

        `init.beam` means the setting `beam` of the step that made the input `init`. Where the run folder
        has this step with other values for them, the plan uses that one.
        """
        return ()

    def needed_files(self, source: Artifact) -> Collection[str] | None:
        """Name the files that `run` reads in the folder of the finished input `source`, or None for all.

        Other files of that input can be deleted without its being made again for this step.
        """
        return None

    def saved_progress(self, folder: Path) -> object:
        """Return a value that changes whenever a step that `resumes` has saved more work in `folder`.

        None means that the step cannot tell. A job that ran out of time is requeued only if it got further.
        """
        return None

    @property
    def kind(self) -> str:
        """The name that follows `do:` in a recipe: `hold_out` for the class `HoldOut`."""
        return re.sub(r"(?<!^)(?=[A-Z])", "_", type(self).__name__).lower()

    def settings(self) -> dict[str, Any]:
        """Return what decides the result. Defaults stay out, so a new setting leaves old runs valid."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def key(self) -> str:
        """Hash the step's kind, version and settings, which include the keys of its inputs."""
        identity = json.dumps([self.kind, self.version, self.settings()])
        return xxhash.xxh3_64_hexdigest(identity.encode())

    def inputs(self) -> list[Artifact]:
        """List the artifacts that the step reads, and so has to wait for."""
        return list(artifacts_in([value for _, value in self]))


def artifacts_in(value: object) -> Iterator[Artifact]:
    """Yield the artifacts in a setting's value, at any depth."""
    if isinstance(value, Artifact):
        yield value
    elif isinstance(value, dict):
        yield from artifacts_in(list(value.values()))
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from artifacts_in(item)
