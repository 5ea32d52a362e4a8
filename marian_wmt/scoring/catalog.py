"""The list of metrics. It loads none of them, so `--help` and planning can use it without NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from marian_wmt.core.errors import UserError, suggest

if TYPE_CHECKING:
    from marian_wmt.scoring.metric import Metric


class ListedMetric(NamedTuple):
    """A metric's title in tables, and its class in a module of this package."""

    title: str
    module: str
    class_name: str
    lower_is_better: bool = False

    def load(self) -> "type[Metric]":
        """Import the class."""
        metric: type[Metric] = getattr(import_module(f"{__package__}.{self.module}"), self.class_name)
        return metric


METRICS = {
    "bleu": ListedMetric("BLEU", "bleu", "Bleu"),
    "chrf": ListedMetric("chrF", "chrf", "Chrf"),
    "chrf++": ListedMetric("chrF++", "chrf", "ChrfPlusPlus"),
    "ter": ListedMetric("TER", "ter", "Ter", lower_is_better=True),
    "comet": ListedMetric("COMET", "comet", "Comet"),
    "terms": ListedMetric("Terms", "terms", "TermUse"),
    "tags": ListedMetric("Tags", "tags", "TagStructure"),
    "tagged-text": ListedMetric("Tagged text", "tags", "TaggedText"),
}
"""Every metric, by the name that users give it, in the order in which scores are shown."""
DEFAULT_METRICS = ("bleu", "chrf")


def metric_name(written: str) -> str:
    """Give the name of a metric as it is listed, or refuse one that is not."""
    if (name := written.strip().lower()) not in METRICS:
        raise UserError(f"There is no metric '{name}'. {suggest('', METRICS)}")
    return name
