"""Figures that the commands and the reports share."""

from datetime import datetime

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from shared.decomposition.series import centre_periods, power_spectra
from shared.readings.trailing import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777")

mpl.rcParams.update(
    {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "date.converter": "concise",
        "figure.constrained_layout.use": True,
        "font.size": 9,
        "legend.frameon": False,
        "lines.linewidth": 0.9,
        "text.parse_math": False,  # a station's name stays text
    }
)


def hours_from(start: datetime, count: int) -> np.typing.NDArray[np.datetime64]:
    return np.datetime64(int(start.timestamp()), "s") + np.arange(count) * np.timedelta64(1, "h")


def modes_figure(start: datetime, components: Floats, title: str) -> Figure:
    """The series, its modes and the residual, each beside its spectrum."""
    rows = np.vstack([components.sum(axis=0), components])
    names = ["series", *(f"mode {k}" for k in range(1, len(components))), "residual"]
    frequencies, power = power_spectra(rows)
    figure = Figure((11, 1.15 * len(rows) + 0.6))
    axes = figure.subplots(len(rows), 2, sharex="col", width_ratios=(3, 1))
    for (trace, spectrum), name, row, row_power, period in zip(
        axes, names, rows, power, centre_periods(rows), strict=True
    ):
        trace.plot(hours_from(start, len(row)), row, linewidth=0.6)
        trace.set_ylabel(name)
        spectrum.plot(24 * frequencies[1:], np.sqrt(row_power[1:]), color=COLOURS[1], linewidth=0.6)
        if period and name.startswith("mode"):
            spectrum.annotate(
                f"centre {period:,.1f} h", (1, 1), xycoords="axes fraction", ha="right", va="top"
            )
    axes[0, 0].set_title(title, loc="left")
    axes[0, 1].set_title("Amplitude spectrum", loc="left")
    axes[-1, 0].set_xlabel("UTC")
    axes[-1, 1].set_xlabel("cycles a day")
    return figure
