"""The reports' plots."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from hazecast.plots import COLOURS, hours_from
from hazecast.reproduce.experiment import Run, Way
from shared.modelling.model import Attention
from shared.readings.trailing import Floats


def traces(runs: Sequence[Run], target: str, station: int = 0) -> Figure:
    """Each run's forecast over the observations, beside its error."""
    split = runs[0].split
    times = hours_from(split.cube.time_at(split.test_from), len(split.test_origins))
    figure = Figure((11, 1.35 * len(runs) + 0.5))
    axes = figure.subplots(len(runs), 2, sharex=True, sharey="col", width_ratios=(2, 1), squeeze=False)
    for (trace, error), run in zip(axes, runs, strict=True):
        forecast, truth = (values[:, station] for values in run.pair(target))
        colour = COLOURS[run.way == Way.LEAKING]
        trace.plot(times, truth, color="#222222", linewidth=0.7, label="observed")
        trace.plot(times, forecast, color=colour, linewidth=0.7, label="forecast")
        trace.set_title(f"{run.label}: {run.way}", loc="left")
        trace.set_ylabel(target)
        error.plot(times, forecast - truth, color=colour, linewidth=0.6)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    axes[0, 1].set_title("Forecast minus observed", loc="left")
    return figure


def bars(labels: Sequence[str], panels: Mapping[str, Sequence[float | None]]) -> Figure:
    figure = Figure((11, 0.24 * len(labels) + 0.8))
    colours = [COLOURS[Way.LEAKING in label] for label in labels]
    for axis, (title, values) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
    ):
        axis.barh(labels, np.array(values, dtype=float), color=colours)
        axis.set_title(title, loc="left")
    figure.axes[0].invert_yaxis()
    return figure


def convergence_curves(curves: Mapping[str, Mapping[str, Floats]]) -> Figure:
    figure = Figure((11, 3.2))
    for axis, (function, by_search) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        for search, best in by_search.items():
            axis.semilogy(np.arange(1, len(best) + 1), best, label=search)
        axis.set_title(function, loc="left")
        axis.set_xlabel("evaluations")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def attention_map(attention: Attention) -> Figure:
    figure = Figure((9.5, 8.5))
    axis = figure.subplots()
    figure.colorbar(axis.imshow(attention.weights, cmap="Blues"), label="mean attention")
    size = min(9, 450 / len(attention.nodes))
    axis.set_xticks(range(len(attention.nodes)), attention.nodes, rotation=90, fontsize=size)
    axis.set_yticks(range(len(attention.nodes)), attention.nodes, fontsize=size)
    axis.set(xlabel="attends to", ylabel="station")
    return figure
