"""Learning curves as inline SVG."""

import io
from collections.abc import Mapping, Sequence

from marian_wmt.report.page import Html, element

Curves = Mapping[str, Sequence[Sequence[float]]]
"""For each measure, its updates and values."""

_PANELS = {"bleu": "Dev BLEU", "ce-mean-words": "Dev cross-entropy", "cost": "Training cost"}
_INK = "#808080"  # readable on a light and on a dark page


def learning_curves(trainings: Mapping[str, Curves]) -> Html:
    """One panel for each measure, with a line for each training."""
    import matplotlib
    from matplotlib.figure import Figure

    measures = {name: None for curves in trainings.values() for name in curves}
    panels = sorted(measures, key=lambda name: [*_PANELS, name].index(name))
    if not panels:
        return Html()
    inks = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
    style = {"svg.fonttype": "none", "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    drawing = io.StringIO()
    with matplotlib.rc_context(style | dict.fromkeys(inks, _INK)):  # type: ignore[arg-type]
        figure = Figure(figsize=(10, 3.2), layout="constrained")
        for axes, measure in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for name, curves in trainings.items():
                points = curves.get(measure, [])
                marker = "." if len(points) < 30 else ""
                axes.plot([x for x, _ in points], [y for _, y in points], marker=marker, label=name)
            axes.set(title=_PANELS.get(measure, f"Dev {measure}"), xlabel="Update")
            axes.grid(alpha=0.2)
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
        )
        figure.savefig(drawing, format="svg", transparent=True, metadata={"Creator": None, "Date": None})
    svg = drawing.getvalue().partition("<svg ")[2]
    return element("div", Html(f'<svg style="width:100%;height:auto" role="img" {svg}'))
