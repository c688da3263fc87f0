"""The chart of speed-ups: a bar for each comparison, on a logarithmic axis, starting from equal speed."""

import io
from typing import NamedTuple

FASTER, SLOWER, FAINT = "#2a6fc9", "#d9772b", "#666666"


class Bar(NamedTuple):
    work: str
    peer: str
    ratio: float
    label: str


def draw(panels):
    """`panels` has a list of bars for each title."""
    from matplotlib.figure import Figure

    heights = [len(bars) + 0.4 for bars in panels.values()]
    figure = Figure(figsize=(10, 0.6 + 0.4 * len(panels) + 0.23 * sum(heights)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, bars) in zip(column, panels.items(), strict=True):
        for at, bar in enumerate(bars):
            axes.barh(at, bar.ratio - 1, 0.7, left=1, color=FASTER if bar.ratio >= 1 else SLOWER)
            label = f"{bar.label}  {bar.peer}"
            axes.annotate(label, (max(bar.ratio, 1), at), (4, 0), textcoords="offset points", va="center", size=8.5)
        axes.set_yticks(range(len(bars)), [bar.work for bar in bars], size=8.5)
        axes.set(xscale="log", ylim=(len(bars) - 0.3, -0.7))
        axes.set_title(title, loc="left", weight="bold")
        axes.axvline(1, color=FAINT, linewidth=0.8)
        axes.spines[["left", "top", "right"]].set_visible(False)
        axes.tick_params(left=False)
    ratios = [bar.ratio for bars in panels.values() for bar in bars]
    axes.set_xlim(min(0.5, 0.9 * min(ratios)), max(100, 1.5 * max(ratios) ** 1.7))
    axes.xaxis.set_major_formatter("{x:g}\N{MULTIPLICATION SIGN}")
    axes.set_xlabel("Clarion's speed over its peer's; to the left of the line, Clarion is slower")
    return figure


def svg(panels):
    """Text stays text, and the same results give the same file."""
    import matplotlib

    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "clarion"}):
        draw(panels).savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
