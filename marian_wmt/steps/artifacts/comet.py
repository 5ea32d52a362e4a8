"""A COMET model as a setting of the steps `report` and `rerank`."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from marian_wmt.core.errors import UserError
from marian_wmt.scoring import comet_files


class ChosenComet(BaseModel):
    """A COMET model. It enters a step's key by its content, or by its name if it is a published one."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(exclude=True)
    """The absolute path or the published name."""
    key: str

    @classmethod
    def of(cls, written: str | None) -> Self:
        """Find the model that a recipe names, or else the environment. Nothing is downloaded."""
        name = comet_files.chosen(written)
        return cls(name=name, key=comet_files.content_key(name))

    def fetch(self) -> None:
        """Download a published model, unless it is in the cache."""
        comet_files.find(self.name)


def _named_model(value: object) -> object:
    try:
        return ChosenComet.of(value) if isinstance(value, str) else value
    except UserError as error:
        raise ValueError(f"names no COMET model: {error}") from error


CometSetting = Annotated[ChosenComet | None, BeforeValidator(_named_model)]
"""An optional setting that a recipe gives as a folder, a file or a published name."""
