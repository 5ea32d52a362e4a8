"""Bring a finished model into a run: one of ours, or someone else's."""

import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import xxhash
from pydantic import BeforeValidator

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.source_files import SourceFile
from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.corpus.languages import is_code, same_language, script_of
from marian_wmt.engine.weights import check_weights
from marian_wmt.model.folder import CARD_FILE, SUBFOLDER, ModelFolder
from marian_wmt.model.record import ModelRecord
from marian_wmt.steps.artifacts import ImportedSystem, Pair
from marian_wmt.training.lending import STAND_IN, LentNetwork, copy_layers, lend


def _content(model: ModelFolder) -> str:
    digests = sorted(SourceFile.of(file).digest for file in model.files)
    return xxhash.xxh3_128_hexdigest(" ".join(digests).encode())


def _named_model(value: object) -> object:
    if not isinstance(value, str | Path):
        return value
    path = Path(value).expanduser().absolute()
    return SourceFile(path=path, digest=_content(ModelFolder.open(path)))


class ImportModel(Step[ImportedSystem]):
    """Copies the model at `path` into the run, with its layers. Its key follows the model's content."""

    pair: Pair
    path: Annotated[SourceFile | None, BeforeValidator(_named_model)] = None
    """Without it a recipe can be planned, with a stand-in of the size of Transformer Base, but not run."""
    direction: Literal["forward", "reverse"] = "forward"
    adapt: Literal["none", "related", "any"] = "none"
    """Which other languages than its own the model may stand for, as the parent of a fine-tuning does."""
    source_tag: str | None = None
    """Picks the target of a model that has several. The default is the tag that names the target language."""

    @property
    def _languages(self) -> tuple[str, str]:
        return self.pair if self.direction == "forward" else (self.pair[1], self.pair[0])

    @property
    def _origin(self) -> Path:
        if not self.path:
            raise UserError("there is no model to start from. Give --model MODEL.")
        return self.path.path

    def output(self) -> ImportedSystem:
        """Describe the model, and refuse one that is incomplete or has the wrong languages."""
        source, target = self._languages
        if not self.path:
            return ImportedSystem(source=source, target=target, lent=STAND_IN)
        return self._described

    @cached_property
    def _described(self) -> ImportedSystem:
        model, (source, target) = self._opened(), self._languages
        return ImportedSystem(
            source=source,
            target=target,
            origin=self._origin,
            recorded_pair=model.languages,
            layers=tuple(model.record.layers),
            lent=LentNetwork.of(model),
        )

    def check(self) -> None:
        """Make sure that a model is named, and that its weights are whole."""
        for checkpoint in ModelFolder.open(self._origin).checkpoints:
            check_weights(checkpoint)

    def _opened(self) -> ModelFolder:
        """Open the original, with the tag that makes it translate into the target language."""
        model = ModelFolder.open(self._origin)
        for layer in model.record.layers:
            model.check_layer(layer)
        if model.languages:
            self._check_languages(model.languages)
        tags = (self.source_tag,) if self.source_tag else model.record.source_tags or self._target_tag(model)
        return replace(model, record=replace(model.record, source_tags=tags))

    def _check_languages(self, own: tuple[str, str]) -> None:
        wanted = self._languages
        changed = [(old, new) for old, new in zip(own, wanted, strict=True) if not same_language(old, new)]
        if not changed or self.adapt == "any":
            return
        found = f"{self._origin} translates {'-'.join(own)}"
        if any(map(same_language, own, wanted[::-1])):
            raise UserError(
                f"{found}, not {'-'.join(wanted)}. Check the direction of the model and of --pair."
            )
        if self.adapt == "none":
            raise UserError(
                f"{found}, not {'-'.join(wanted)}. Name another model, or --pair {'-'.join(own)}."
            )
        scripts = {script_of(code) for code in changed[0]}
        if len(changed) == 2 or (len(scripts) == 2 and None not in scripts):
            reason = "shares no language with" if len(changed) == 2 else "has another script than"
            raise UserError(
                f"{found}, which {reason} {'-'.join(wanted)}. Name a model of closer languages, "
                "or set this step's `adapt` to `any`."
            )

    def _target_tag(self, model: ModelFolder) -> tuple[str, ...]:
        """Find a tag such as `>>deu<<` in a model that translates into several languages."""
        from marian_wmt.model.codec import Codec

        tags, target = [tag for tag in Codec(model.sides[0]).tags if tag.startswith(">>")], self._languages[1]
        if len(tags) < 2:
            return ()
        if fitting := [tag for tag in tags if is_code(tag[2:-2]) and same_language(tag[2:-2], target)]:
            return (min(fitting, key=lambda tag: (script_of(tag[2:-2]) != script_of(target), len(tag))),)
        raise UserError(
            f"{self._origin} translates into several languages, but has no tag for {target}. "
            f"Check --pair, or set this step's `source_tag`. {suggest('', tags)}"
        )

    def run(self, job: Job) -> Outcome:
        """Write the model, its network without the layers, and its vocabulary as `subwords` would."""
        model, original = self._opened(), self._origin
        whole = lend(model, job.folder, self._languages)
        copy_layers(model, whole, model.record.layers)
        if (card := model.path / CARD_FILE).is_file():
            shutil.copyfile(card, whole / CARD_FILE)
        source, target = model.languages or self._languages
        replace(ModelRecord.read(whole), source=source, target=target).write(whole)
        if _content(ModelFolder.open(original)) != (self.path and self.path.digest):
            raise UserError(f"{original} changed during the run. Run the same command again.")
        name = original.parent.name if original.name == SUBFOLDER or original.is_file() else original.name
        return Outcome(f"{source}-{target}, from {name}", {"name": name})
