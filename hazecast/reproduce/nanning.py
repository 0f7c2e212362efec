"""The experiments of the Nanning paper: one station's AQI, 2,000 hours in each quarter."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from hazecast.reproduce.experiment import STANDARD, Experiment, Split
from shared.aqi.catalogue import with_aqi
from shared.errors import InputError
from shared.modelling.budgets import BUDGETS, PAPER_SCHEDULE, Budget, BudgetName, Settings
from shared.modelling.grey_relational import Ranking, rank_cube
from shared.modelling.recipes import RECIPES, Form, ModelName, Style
from shared.readings.cube import Cube

HOURS, TEST_FROM, VALIDATION_FROM = 2000, 1400, 1120
MIN_PRESENT = 0.7  # of a quarter's training, validation and test hours
STYLE = Style(scaling="min-max", loss="squared", features="lags")

HEADLINE = "SSA-VMD-GRU"
ABLATION = ("persistence", "GRU", "VMD-GRU", HEADLINE, "VMD-GRU, modes as channels")
_MODELS: dict[str, tuple[ModelName, Form]] = {
    "persistence": ("persistence", "channels"),
    "GRU": ("gru", "channels"),
    "VMD-GRU": ("vmd-gru", "per-mode"),
    HEADLINE: ("ssa-vmd-gru", "per-mode"),
    "VMD-GRU, modes as channels": ("vmd-gru", "channels"),
    "random forest": ("random-forest", "channels"),
    "XGBoost": ("xgboost", "channels"),
    "EMD-LSTM": ("emd-lstm", "per-mode"),
    "CNN-GRU": ("cnn-gru", "channels"),
    "VMD-BiLSTM": ("vmd-bilstm", "per-mode"),
}
MODELS = tuple(_MODELS)
DEPTHS = (1, 2, 3, 4)

_PAPER = BUDGETS["paper"]
PAPER_BUDGETS: dict[BudgetName, Budget] = {
    "paper": _PAPER,
    "default": _PAPER.but(
        recurrent=Settings(widths=(64, 32), learning_rate=0.01),
        widest=(64, 64),
        trial=PAPER_SCHEDULE.but(epochs=6),
        final=PAPER_SCHEDULE.but(epochs=40),
        sparrows=6,
        iterations=2,
        tune_each_component=False,
    ),
    "quick": _PAPER.but(
        examples=200,
        recurrent=Settings(widths=(16, 16), learning_rate=0.01),
        widest=(24, 24),
        trial=PAPER_SCHEDULE.but(epochs=1),
        final=PAPER_SCHEDULE.but(epochs=4, trees=0.03),
        sparrows=3,
        iterations=1,
        tune_each_component=False,
    ),
}


def depth_label(layers: int) -> str:
    return f"GRU of depth {layers}"


def fullest_station(cube: Cube) -> Cube:
    return cube.at_stations([int((~np.isnan(cube.values)).sum(axis=(1, 2)).argmax())])


def quarters(station: Cube) -> dict[int, tuple[int, Cube]]:
    """By number, the year and first 2,000 hours of the newest quarter that is full enough."""
    station, found = with_aqi(station, STANDARD), {}
    zone = ZoneInfo(station.stations[0].timezone)
    for year in range(station.start.year, station.time_at(station.hours).year + 1):
        for quarter in range(1, 5):
            first = station.hour_at(datetime(year, 3 * quarter - 2, 1, tzinfo=zone))
            if 0 <= first <= station.hours - HOURS:
                cube = station.between(first, first + HOURS)
                periods = np.split(cube.reported()[0], [VALIDATION_FROM, TEST_FROM])
                if all(period.mean() >= MIN_PRESENT for period in periods):
                    found[quarter] = year, cube
    if not found:
        raise InputError(
            f"station {station.stations[0].id!r} has no calendar quarter whose first {HOURS:,} hours "
            f"are at least {MIN_PRESENT:.0%} complete"
        )
    return dict(sorted(found.items()))


def first_value_ranking(quarter: Cube) -> Ranking:
    """The paper's analysis, on training hours. It cannot rank a variable whose first value is zero."""
    training = quarter.between(0, VALIDATION_FROM)
    while True:
        ranked = [row.variable for row in rank_cube(training, "aqi").ranking]
        values = training.select(["aqi", *ranked]).values[0]
        first = values[~np.isnan(values).any(axis=1)][0]
        if first[1:].all():
            return rank_cube(training, "aqi", "first")
        training = training.select(
            ["aqi", *(name for name, value in zip(ranked, first[1:], strict=True) if value)]
        )


def split_of(number: int, year: int, quarter: Cube) -> Split:
    inputs = [row.variable for row in first_value_ranking(quarter).ranking if row.selected]
    return Split(f"Q{number} {year}", quarter.select(["aqi", *inputs]), ("aqi",), VALIDATION_FROM, TEST_FROM)


def experiments(splits: list[Split], budget_name: BudgetName) -> list[Experiment]:
    budget, planned = PAPER_BUDGETS[budget_name], []
    for split in splits:
        for label, (name, form) in _MODELS.items():
            experiment = Experiment(
                label,
                split,
                name,
                RECIPES[name].but(form=form, style=STYLE),
                budget,
                search=label == HEADLINE,
                repeats=2 if label == HEADLINE and split is splits[0] else 0,
                scores_training=label in ABLATION,
            )
            planned += experiment.ways()
            if label == "GRU":
                planned += [_at_depth(experiment, layers) for layers in DEPTHS]
    return planned


def _at_depth(gru: Experiment, layers: int) -> Experiment:
    """Each layer is half as wide as the one before, as the paper's 256 and 128 are."""
    settings = gru.budget.recurrent
    settings = settings.but(widths=[settings.widths[0] >> layer for layer in range(layers)])
    return replace(
        gru, label=depth_label(layers), budget=gru.budget.but(recurrent=settings), scores_training=False
    )
