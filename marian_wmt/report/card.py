"""The model card: a `README.md` with a model's languages, data, recipe, scores and versions.

Its header is the metadata that Hugging Face's hub reads. Files appear by their names alone, and none of their
text does, so the card can be published with the model.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import yaml

from marian_wmt.core.files import replacing
from marian_wmt.core.manifest import Manifest
from marian_wmt.corpus.languages import language_of
from marian_wmt.engine import weights
from marian_wmt.model.folder import CARD_FILE, ModelFolder
from marian_wmt.report.results import FINAL, RunResults
from marian_wmt.report.score_text import margin
from marian_wmt.scoring.catalog import METRICS

CORPUS_KINDS = ("read", "read_mtdata", "read_sacrebleu", "generate", "hold_out")
"""The kinds of step that bring a corpus into a run."""
_IMPORT = "import_model"
_LIBRARIES = ("marian-wmt", "ctranslate2", "sentencepiece", "sacrebleu")
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class ModelCard:
    """What a run knows of its final model."""

    model: ModelFolder
    pair: tuple[str, str]
    title: str
    recipe: str
    results: RunResults
    lineage: Sequence[Manifest]
    """The steps that led to the model."""
    sets: Sequence[Manifest]
    """The steps that led to the sets on which it was scored."""

    def write(self) -> None:
        """Put the card into the model's folder, in the place of any card of a parent."""
        header = yaml.safe_dump(self._metadata(), sort_keys=False, allow_unicode=True, width=math.inf)
        parts = [
            f"---\n{header}---",
            f"# {_text(self._name)}",
            f"**{self.results.notice}**" if self.results.notice else "",
            _table(["Property", "Value"], self._properties()),
            "## Use",
            "```sh\nmarian-wmt translate THIS_FOLDER < source.txt > translations.txt\n```",
            "## Scores",
            *self._scores(),
            "## Data",
            _table(["Corpus", "Content"], self._corpora()),
            *(
                f"The data of the imported model '{_text(step.name)}' is not listed here."
                for step in self.lineage
                if step.kind == _IMPORT
            ),
            "## Recipe",
            f"The recipe was {_text(self.recipe)}. These of its steps made the model:",
            _table(["Step", "Kind", "Result"], self._steps()),
            "## Versions",
            _table(["Program", "Version"], self._versions()),
        ]
        with replacing(self.model.path / CARD_FILE) as partial:
            partial.write_text("\n\n".join(filter(None, parts)) + "\n", "utf-8", "backslashreplace")

    @property
    def _name(self) -> str:
        return " ".join(f"{self.title}, {'-'.join(self.pair)}".split())

    def _metadata(self) -> dict[str, Any]:
        task, metrics = "translation", list(self.results.signatures)
        results = [
            {
                "task": {"type": task},
                "dataset": {"name": name, "type": re.sub(r"[^\w.-]", "-", name, flags=re.ASCII)},
                "metrics": [
                    {"type": key, "name": METRICS[key].title, "value": round(scores[key], 2)}
                    for key in metrics
                ],
            }
            for name, scores in self.results.systems[FINAL].items()
        ]
        return {
            "language": list(dict.fromkeys(map(language_of, self.pair))),
            "pipeline_tag": task,
            "tags": [task, "marian", "marian-wmt"],
            "metrics": metrics,
            "model-index": [{"name": self._name, "results": results}],
        }

    def _properties(self) -> list[tuple[str, str]]:
        model, network = self.model, weights.architecture(self.model.checkpoints[0])
        size = sum(weights.tensor_sizes(model.checkpoints[0]))
        shape = (
            f"{network.get('type')}, {network.get('enc-depth')} + {network.get('dec-depth')} layers of width "
            f"{network.get('dim-emb')}, {size:,} parameters"
        )
        count = len(model.checkpoints)
        return [
            ("Source language", _language(self.pair[0])),
            ("Target language", _language(self.pair[1])),
            ("Network", shape if count == 1 else f"an ensemble of {count}; the first is a {shape}"),
            *((step.name.capitalize(), step.summary) for step in self.lineage if step.kind == _IMPORT),
            ("Search", f"beam {model.beam}, length normalisation {model.normalize:g}"),
            ("Layers around the network", ", ".join(model.record.layers) or "none"),
        ]

    def _scores(self) -> list[str]:
        signatures = self.results.signatures
        rows = [
            [name, f"{scores['segments']:,}", *(f"{scores[k]:.2f} {margin(scores, k)}" for k in signatures)]
            for name, scores in self.results.systems[FINAL].items()
        ]
        about = "The scores are of the model with all its layers, ± half the width of a 95% interval."
        if any(step.kind == "hold_out" for step in self.sets):
            about += " A set that was held out of the training data is closer to it than new text will be."
        return [
            _table(["Set", "Segments", *(METRICS[key].title for key in signatures)], rows),
            about,
            "\n".join(f"- {METRICS[key].title}: `{text}`" for key, text in signatures.items()),
        ]

    def _corpora(self) -> Iterable[tuple[str, str]]:
        steps = (step for step in (*self.lineage, *self.sets) if step.kind in CORPUS_KINDS)
        return dict.fromkeys((step.name, _origin(step)) for step in steps)

    def _steps(self) -> list[tuple[str, str, str]]:
        """List the recipe's own steps. The planner's helpers have a dot in their names."""
        steps = (step for step in self.lineage if step.kind not in CORPUS_KINDS)
        return [
            (step.name, step.kind, step.summary) for step in steps if "." not in step.name.partition("+")[0]
        ]

    def _versions(self) -> list[tuple[str, str]]:
        trained_by = weights.architecture(self.model.checkpoints[0]).get("version")
        marian = [("Marian, which trained it", str(trained_by))] if trained_by else []
        return [*((name, version(name)) for name in _LIBRARIES), *marian]


def _origin(step: Manifest) -> str:
    """Say what a corpus holds, and by which id it was downloaded."""
    return f"{step.settings['id']}: {step.summary}" if step.kind == "read_mtdata" else step.summary


def _language(code: str) -> str:
    from babel import Locale

    name = Locale("en").languages.get(language_of(code))
    return f"{name} ({code})" if name else code


def _text(text: str) -> str:
    """Make one line of Markdown that shows `text` as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_text, cells))} |" for cells in lines)
