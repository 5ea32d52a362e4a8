"""Learning curves as inline SVG."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from marian_wmt.report.page import Html, element

Curves = Mapping[str, Sequence[Sequence[float]]]
"""For each name, its updates and values."""

_PANELS = {"bleu": "Dev BLEU", "ce-mean-words": "Dev cross-entropy", "cost": "Training cost"}
_INK = "#808080"  # readable on a light and on a dark page
_SHADES = {"authentic": "#2a9d3f", "back-translated": "#808080", "forward-translated": "#e69f00"}
_LEGEND_COLUMNS = 3


def learning_curves(trainings: Mapping[str, Curves]) -> Html:
    """One panel for each measure, with a line for each training."""
    measures = {name: None for curves in trainings.values() for name in curves}
    panels = sorted(measures, key=lambda name: [*_PANELS, name].index(name))
    if not panels:
        return Html()
    drawing = io.StringIO()
    with _figure(drawing, len(panels), len(trainings)) as row:
        for axes, measure in zip(row, panels, strict=True):
            _plot(axes, {name: curves.get(measure, []) for name, curves in trainings.items()})
            axes.set(title=_PANELS.get(measure, f"Dev {measure}"))
    return _inline(drawing)


def block_curves(curves: Curves, blocks: Sequence[tuple[str, int, int]]) -> Html:
    """Dev BLEU over a background that shows which kind of data each update saw."""
    drawing = io.StringIO()
    with _figure(drawing, 1, len(curves) + len(_SHADES)) as [axes]:
        _plot(axes, curves)
        for kind in dict.fromkeys(kind for kind, *_ in blocks):
            ranges = [(start, stop - start) for shown, start, stop in blocks if shown == kind]
            whole_height = axes.get_xaxis_transform()
            axes.broken_barh(ranges, (0, 1), transform=whole_height, fc=_SHADES[kind], alpha=0.18, label=kind)
        axes.set(ylabel="Dev BLEU")
    return _inline(drawing)


def _plot(axes: Any, curves: Curves) -> None:
    for number, (name, points) in enumerate(curves.items()):
        style = {"marker": "." if len(points) < 30 else "", "linestyle": ("-", "--", ":")[number // 10 % 3]}
        axes.plot([x for x, _ in points], [y for _, y in points], label=name, **style)
    axes.set(xlabel="Update")
    axes.grid(alpha=0.2)


@contextmanager
def _figure(drawing: io.StringIO, panels: int, labels: int) -> Iterator[Any]:
    """Yield a row of panels, and then draw them with the first one's legend."""
    import matplotlib
    from matplotlib.figure import Figure

    inks = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
    style = {"svg.fonttype": "none", "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style | dict.fromkeys(inks, _INK)):  # type: ignore[arg-type]
        figure = Figure(figsize=(10, 3 + 0.2 * -(-labels // _LEGEND_COLUMNS)), layout="constrained")
        yield figure.subplots(1, panels, squeeze=False)[0]
        entries = figure.axes[0].get_legend_handles_labels()
        figure.legend(*entries, loc="outside lower center", ncols=_LEGEND_COLUMNS, frameon=False)
        figure.savefig(drawing, format="svg", transparent=True, metadata={"Creator": None, "Date": None})


def _inline(drawing: io.StringIO) -> Html:
    svg = drawing.getvalue().partition("<svg ")[2]
    return element("div", Html(f'<svg style="width:100%;height:auto" role="img" {svg}'))
