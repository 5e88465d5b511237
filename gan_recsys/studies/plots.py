"""The figures of reports, drawn without pyplot so that no global state or display is involved."""

import io
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

_STYLES = cycler(linestyle=["-", "--", ":"]) * cycler(color=matplotlib.color_sequences["tab10"])
_LEGEND: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}


def intervals(mean: pd.Series, half_width: pd.Series, title: str) -> bytes:
    axes = _axes(title, "", height=1 + 0.3 * len(mean))
    axes.errorbar(mean, np.arange(len(mean)), xerr=half_width[mean.index].fillna(0), fmt="o", capsize=3)
    axes.grid(axis="y", color="#eee")
    axes.set_yticks(np.arange(len(mean)), [_plain(name) for name in mean.index])
    axes.invert_yaxis()
    axes.margins(y=0.5 / len(mean))
    return _svg(axes)


def lines(series: Mapping[str, pd.Series], x: str, y: str) -> bytes:
    """A line for each series, from its index and its values. A series of one value is a dot."""
    axes = _axes(x, y, height=max(4, 0.25 * len(series)))
    drawn = [
        axes.plot(values.index, values, marker="o", markersize=3 if len(values) > 1 else 8)[0]
        for values in series.values()
    ]
    axes.legend(drawn, [_plain(name) for name in series], **_LEGEND)
    return _svg(axes)


def histograms(samples: Mapping[str, np.ndarray], x: str) -> bytes:
    axes = _axes(x, "count")
    axes.hist(list(samples.values()), bins=80, histtype="step", log=True, label=list(samples))
    axes.legend(**_LEGEND)
    return _svg(axes)


def _axes(x: str, y: str, height: float = 4) -> Axes:
    axes = Figure((6.5, height)).add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_prop_cycle(_STYLES)
    return axes


def _plain(text: str) -> str:
    """Between dollar signs, Matplotlib would read a label as a formula."""
    return text.replace("$", r"\$")


def _svg(axes: Axes) -> bytes:
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        axes.get_figure(root=True).savefig(picture, format="svg", bbox_inches="tight", metadata=metadata)  # type: ignore[union-attr]
    return picture.getvalue()
