"""Word the result of a tuning, for the command, the step and the report."""

from collections.abc import Mapping
from typing import Any


def verdict(tuning: Mapping[str, Any], baseline: str, margin: float | None) -> str:
    """The gain to expect."""
    if margin is None:
        return f"no gain holds on held-out segments, so {baseline} translates alone"
    return f"expect {tuning['expected_gain']:+.2f} ± {tuning['standard_error']:.2f} BLEU over {baseline}"


def scores(tuning: Mapping[str, Any], baseline: str) -> list[tuple[str, str]]:
    """BLEU on the tuning segments, from the best single system to the oracle."""
    rows = {
        f"Best single system, {baseline}": tuning["systems"][baseline],
        "Reranked, held out, without the guard": tuning.get("unguarded"),
        "Reranked, held out": tuning["held_out"],
        "Oracle, which sees the references": tuning["oracle"],
    }
    return [(name, f"{score:.2f}") for name, score in rows.items() if score is not None]


def basis(tuning: Mapping[str, Any]) -> str:
    """What it was tuned on."""
    part = "" if tuning["on"] == "all" else f"{tuning['on']} "
    return f"{tuning['candidates']:,} candidates for {tuning['segments']:,} {part}segments"
