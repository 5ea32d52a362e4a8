"""The names of a reranker's features, metrics and tuners. `--help` and planning need them without NumPy."""

from collections.abc import Collection, Iterable

from marian_wmt.core.errors import UserError, suggest

TUNING_METRICS = ("bleu", "chrf")
REGRESSION, MIRA = TUNERS = ("regression", "mira")
POSTERIOR, COMET = "posterior", "comet"
GROUPS = {
    "scores": "an n-best list with scores of its own",
    "system": "",
    "rank": "an n-best list",
    "length": "",
    "consensus": "",
    POSTERIOR: "the tuner `regression`",
    "numbers": "",
    "models": "a model to score with (--model)",
    "reverse": "a model for the other direction (--reverse-model, or `scorers` in a recipe)",
    "lm": "a language model (--lm, or `mono` in a recipe)",
    "lex": "word translation tables (--lexicon, or `parallel` in a recipe)",
    COMET: "a reference-free COMET model (--comet-model, or `comet_model` in a recipe)",
}
"""What each group needs besides the source and the candidates."""


def choose_groups(wanted: Iterable[str] | None, available: Collection[str]) -> tuple[str, ...]:
    """Check the `wanted` groups, or else take all that are possible. The needs of the `available` are met."""
    possible = [group for group, needs in GROUPS.items() if group in available or not needs]
    if wanted is None:  # consensus with a system already marks its texts, and `system` beside it adds noise
        return tuple(group for group in possible if group != "system")
    names = [name.strip().lower() for name in wanted if name.strip()]
    for name in names or [""]:
        if name not in GROUPS:
            raise UserError(f"There is no feature '{name}'. {suggest(name, GROUPS)}")
        if name not in possible:
            raise UserError(
                f"The feature '{name}' needs {GROUPS[name]}. Give that, or leave the feature out."
            )
    return tuple(group for group in possible if group in names)


def choose_method(metric: str, tuner: str) -> tuple[str, str]:
    """Check the names of a metric and a tuner, and that they go together. Return them in lower case."""
    metric, tuner = metric.strip().lower(), tuner.strip().lower()
    if metric not in TUNING_METRICS:
        raise UserError(f"A reranker cannot be tuned for '{metric}'. {suggest('', TUNING_METRICS)}")
    if tuner not in TUNERS:
        raise UserError(f"There is no tuner '{tuner}'. {suggest(tuner, TUNERS)}")
    if tuner == MIRA and metric != "bleu":
        raise UserError(f"MIRA tunes only for BLEU. For {metric}, use the tuner `{REGRESSION}`.")
    return metric, tuner
