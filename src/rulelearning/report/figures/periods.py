"""Figures by period: the shares of the actions, and what the model learned."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulelearning.core.arrays import Floats
from rulelearning.data.streams import Streams
from rulelearning.models import learned
from rulelearning.models.likelihood import Likelihood
from rulelearning.report.figures import style
from rulelearning.rules.families.evidence import EVIDENCE


def shares(frame: pd.DataFrame, band: float, title: str) -> Figure:
    """A panel for each action, from one game's rows of a predictive check's paths."""
    actions = frame.index.unique("action")
    figure, plots = style.panels(len(actions), shared=True)
    for ax, action in zip(plots, actions, strict=True):
        rows = frame.xs(action, level="action")
        periods, small = rows.index.to_numpy(), len(rows) > 30
        within = f"{100 * band:g}% of simulations"
        ax.fill_between(periods, rows["low"], rows["high"], color=style.SKY, alpha=0.35, lw=0, label=within)
        if len(rows) == 1:
            ax.vlines(periods, rows["low"], rows["high"], color=style.SKY, alpha=0.35, lw=8)
        tick = "_" if len(rows) == 1 else ""
        ax.plot(rows["simulated"], "--", marker=tick, color=style.BLUE, lw=1.2, label="mean of simulations")
        ax.plot(rows["predicted"], marker=tick, color=style.VERMILION, lw=1.2, label="predicted one period ahead")
        ax.plot(rows["observed"], "o", color=style.INK, ms=1.5 if small else 3, label="observed")
        ax.set_title(style.label(action, 64 // min(len(actions), 4)), fontsize=9)
    top = min(1.0, 1.1 * float(frame[["observed", "high", "predicted"]].to_numpy().max()))
    plots[0].set_ylim(-0.03 * top, 1.03 * top)
    style.whole_ticks(plots[0], 5)
    figure.supylabel("share of choices", fontsize=10)
    for ax in plots[-plots[0].get_gridspec().ncols :]:  # type: ignore[union-attr]
        ax.set_xlabel("period of the run", fontsize=9)
    figure.suptitle(style.label(title, 75, 3), fontsize=10)
    handles, names = plots[0].get_legend_handles_labels()
    figure.legend(handles[::-1], names[::-1], loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _over_time(ax: Axes, frame: pd.DataFrame, streams: Streams, names: list[str]) -> None:
    """The mean over the learners of each column, with a rule where most of them start a run."""
    means = frame.groupby(streams.time + 1).mean()
    for number, (column, name) in enumerate(zip(means, names, strict=True)):
        # A legend leaves out any label that begins with an underscore, hence the space.
        ax.plot(means[column], label=" " + style.label(name, 20), **style.series(number, len(means)))
    opening = np.flatnonzero(np.bincount(streams.time, streams.opens_run) / np.bincount(streams.time) > 0.5)[1:]
    if len(opening) <= len(means) // 3:
        for number, time in enumerate(opening):
            ax.axvline(time + 0.5, color=style.GREY, lw=0.8, label=None if number else " new run")
    learners = "subjects" if streams.level == "individual" else "populations"
    ax.set_xlabel("period of the session" + f" (mean of {len(streams):,} {learners})" * (len(streams) > 1))
    style.whole_ticks(ax)
    style.legend_beside(ax)


def propensities(likelihood: Likelihood, values: Floats, title: str, ax: Axes | None) -> Figure:
    frame, ax = learned.propensities(likelihood, values, "kind"), style.axes(ax)
    _over_time(ax, frame, likelihood.streams, list(frame.columns))
    ax.set(ylabel="probability of the kind of rule", ylim=(-0.03, 1.03))
    return style.titled(ax, title)


def dominant_mode(likelihood: Likelihood, values: Floats, title: str, ax: Axes | None) -> Figure:
    """The scale is logarithmic over the grid's values, and linear below the least of them, to show 0."""
    frame = learned.dominant_mode(likelihood, values).drop(columns="theta", errors="ignore")
    ax, grid = style.axes(ax), np.sort(likelihood.model.grid.nus)
    names = [f"{name} ({EVIDENCE[name]})" if name in EVIDENCE else name for name in frame.columns]
    _over_time(ax, frame, likelihood.streams, names)
    ax.set_yscale("symlog", base=grid[-1] / grid[-2] if len(grid) > 2 else 4, linthresh=grid[1], linscale=0.75)
    ax.set_yticks(grid, [f"{value:.3g}" for value in grid])
    ax.minorticks_off()
    ax.set(ylabel="weight of the evidence (log scale)", ylim=(-0.2 * grid[1], 1.3 * grid[-1]))
    return style.titled(ax, title)
