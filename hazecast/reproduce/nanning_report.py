"""The Nanning paper's tables and plots, from our runs."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hazecast.plots import modes_figure
from hazecast.reproduce import figures, nanning, published
from hazecast.reproduce.experiment import Run, Split, Way, run_all
from hazecast.reproduce.nanning import ABLATION, HEADLINE, MODELS
from hazecast.reproduce.report import WAYS, Plot, Section, Table, cost_section, render
from shared.decomposition.engine import decompose, decompose_windows
from shared.decomposition.series import bridged_series
from shared.modelling import metrics
from shared.modelling.budgets import BudgetName
from shared.modelling.features import WINDOW
from shared.modelling.grey_relational import rank_cube
from shared.modelling.recipes import rolling
from shared.readings.cube import Cube
from shared.search import comparison

Groups = dict[tuple[str, Way], list[Run]]  # each model and way, over the quarters


def reproduce(cube: Cube, budget: BudgetName, workers: int, report: Callable[[float], None]) -> str:
    station = nanning.fullest_station(cube)
    quarters = nanning.quarters(station)
    splits = {number: nanning.split_of(number, *quarter) for number, quarter in quarters.items()}
    groups: Groups = {}
    for run in run_all(nanning.experiments(list(splits.values()), budget), workers, report):
        groups.setdefault((run.label, run.way), []).append(run)
    compared = {key: runs for key, runs in groups.items() if key[0] in MODELS}
    sections = [
        _protocol(station, list(splits.values()), budget),
        _comparison(compared),
        _ranking([cube for _, cube in quarters.values()]),
        _modes(next(iter(splits.values()))),
        _depth(groups),
        _ablation(groups, splits),
        _intervals(groups),
        _peaks_and_ends(compared, splits.values()),
        _cost(compared),
        _searches(),
    ]
    return render("SSA-VMD-GRU, reproduced", sections)


def _mean(values: Iterable[float | None]) -> float | None:
    return metrics.over_targets(np.array(list(values), dtype=float))


def _protocol(station: Cube, splits: Sequence[Split], name: BudgetName) -> Section:
    budget = nanning.PAPER_BUDGETS[name]
    tuned = "for each component" if budget.tune_each_component else "one setting for all components"
    return Section(
        "Protocol",
        f"After “{published.NANNING_TITLE}”. The target is the AQI (HJ 633-2012) at station "
        f"{station.stations[0].id}, one hour ahead, from 24 hours of inputs. Each quarter gives its first "
        "2,000 hours: 1,120 to train, 280 to validate and 600 to test. Values are scaled to [−1, 1] on the "
        "training hours.",
        f"Budget “{name}”: GRU layers of {' and '.join(map(str, budget.recurrent.widths))} units, at most "
        f"{budget.final.epochs} epochs; {budget.sparrows} sparrows and {budget.iterations} iterations, "
        f"{tuned}. The paper has 256 and 128 units, 20 sparrows and 10 iterations, and its figures come "
        "from other data.",
        WAYS,
        Table(
            ["quarter", "inputs selected by the paper's analysis"],
            [(s.name, ", ".join(s.cube.variables[1:])) for s in splits],
        ),
    )


def _comparison(groups: Groups) -> Section:
    naive = [run.scores("aqi").rmse for run in groups["persistence", Way.CAUSAL]]
    rows, ratios = [], []
    for (label, way), runs in groups.items():
        scores = [run.scores("aqi") for run in runs]
        printed = published.NANNING_TEST.get(label)
        ratios.append(_mean(s.rmse / base if base else None for s, base in zip(scores, naive, strict=True)))
        rows.append(
            (
                label,
                way,
                *(
                    _mean(getattr(each, name) for each in scores)
                    for name in ("rmse", "mae", "mape", "wape", "r2")
                ),
                ratios[-1],
                printed and _mean(figure[0] for figure in printed.values()),
            )
        )
    headings = [
        "model",
        "way",
        "RMSE",
        "MAE",
        "MAPE %",
        "WAPE %",
        "R²",
        "RMSE ÷ persistence's",
        "paper's RMSE",
    ]
    panels = {"Test RMSE over that of persistence": ratios}
    return Section(
        "All models",
        "Test scores, averaged over the quarters. The paper prints no figure for its five other baselines.",
        Table(headings, rows),
        Plot(
            figures.bars([f"{label}: {way}" for label, way in groups], panels),
            "Below 1 beats repeating the last value.",
        ),
    )


def _ranking(quarters: Sequence[Cube]) -> Section:
    by_first = [{row.variable: row.grade for row in nanning.first_value_ranking(q).ranking} for q in quarters]
    by_range = [
        {row.variable: row for row in rank_cube(q.between(0, nanning.VALIDATION_FROM), "aqi").ranking}
        for q in quarters
    ]
    rows = [
        (
            name,
            _mean(grades.get(name) for grades in by_first),
            _mean(grades[name].grade for grades in by_range if name in grades),
            _mean(grades[name].pearson for grades in by_range if name in grades),
            published.NANNING_GRADES.get(name),
        )
        for name in dict.fromkeys(name for grades in by_range for name in grades)
    ]
    return Section(
        "Grey relational ranking",
        "Against the AQI, on training hours, averaged over the quarters. The paper divides each series by "
        "its first value, which is impossible where that is zero, and keeps grades above 0.7.",
        Table(
            ["variable", "grade, first value", "grade, min-max", "Pearson r", "paper's grade"],
            sorted(rows, key=lambda row: -(row[1] or 0)),
        ),
    )


def _modes(split: Split) -> Section:
    series = bridged_series(split.cube, "aqi", nanning.HOURS)
    figure = modes_figure(
        series.start, decompose(series.values, rolling("vmd")), f"VMD of the AQI, {split.name}"
    )
    return Section(
        "Modes", Plot(figure, "The whole quarter at once, with gaps interpolated. For viewing only.")
    )


def _depth(groups: Groups) -> Section:
    rows = []
    for layers in nanning.DEPTHS:
        runs = groups[nanning.depth_label(layers), Way.CAUSAL]
        widths = ", ".join(map(str, runs[0].model.description.members[0].settings[0].widths))
        mapes = [run.scores("aqi").mape for run in runs]
        rows.append((layers, widths, *mapes, _mean(mapes), published.NANNING_DEPTH_MAPE[layers]))
    headings = ["layers", "units", *(run.split.name for run in runs), "mean", "paper"]
    return Section("Layer depth", "Test MAPE, in percent, of a plain GRU.", Table(headings, rows))


def _ablation(groups: Groups, splits: dict[int, Split]) -> Section:
    parts: list[str | Table | Plot] = []
    errors = ("RMSE", "MAE", "MAPE %")
    headings = [
        "model",
        "way",
        *(f"{side} {name}" for side in ("train", "test", "paper's test") for name in errors),
    ]
    for place, (number, split) in enumerate(splits.items()):
        runs = [runs[place] for (label, _), runs in groups.items() if label in ABLATION]
        rows = [
            (
                run.label,
                run.way,
                *(
                    getattr(side, name, None)
                    for side in (run.training_scores, run.scores("aqi"))
                    for name in ("rmse", "mae", "mape")
                ),
                *published.NANNING_TEST.get(run.label, {}).get(number, (None,) * 3),
            )
            for run in runs
        ]
        drawn = [run for run in runs if run.label in ("GRU", "VMD-GRU", HEADLINE)]
        parts += [
            f"{split.name}:",
            Table(headings, rows),
            Plot(figures.traces(drawn, "aqi"), f"Test hours of {split.name}, UTC."),
        ]
    return Section("Ablation by quarter", *parts)


def _intervals(groups: Groups) -> Section:
    def span(low: float, high: float) -> str:
        return f"{low:.2f} to {high:.2f}"

    rows, spreads = [], []
    for way in Way:
        runs = groups[HEADLINE, way]
        for run in runs:
            forecast, truth = (values[:, 0] for values in run.pair("aqi"))
            error, low, high = forecast - truth, run.quantiles[:, 0, 0, 0], run.quantiles[:, 0, 0, -1]
            rows.append(
                (
                    run.split.name,
                    way,
                    span(*np.nanquantile(error, [0.025, 0.975])),
                    span(*metrics.block_bootstrap(error)),
                    span(*metrics.block_bootstrap(np.abs(error))),
                    float(np.mean(((low <= truth) & (truth <= high))[~np.isnan(truth)])),
                    float(np.nanmean(high - low)),
                )
            )
        by_quarter = [run.scores("aqi").mape for run in runs]
        halves = (
            float(np.ptp(np.array(mapes, dtype=float))) / 2
            for mapes in (by_quarter, [by_quarter[0], *runs[0].repeated_mape])
        )
        spreads.append((way, *halves))
    return Section(
        "Error intervals and stability",
        f"For {HEADLINE}. The intervals of the mean error and of the MAE come from 1,000 draws of 24-hour "
        "blocks. The 90% forecast interval is built from validation errors.",
        Table(
            [
                "quarter",
                "way",
                "central 95% of errors",
                "mean error, 95%",
                "MAE, 95%",
                "90% interval covers",
                "its width",
            ],
            rows,
        ),
        "Half the range of the test MAPE, in points. The paper claims ±0.3 over the quarters.",
        Table(["way", "over the quarters", "over three seeds, first quarter"], spreads),
    )


def _peaks_and_ends(groups: Groups, splits: Iterable[Split]) -> Section:
    def on_peaks(run: Run) -> tuple[float, float]:
        forecast, truth = run.pair("aqi")
        error = (forecast - truth)[truth >= np.nanquantile(truth, 0.9)]
        return float(np.abs(error).mean()), float(error.mean())

    peaks = [(*key, *np.mean([on_peaks(run) for run in runs], axis=0)) for key, runs in groups.items()]
    series = [bridged_series(split.cube, "aqi", nanning.HOURS).values for split in splits]
    ends, later = [], WINDOW // 2
    for method in ("vmd", "emd"):
        tails = [
            decompose_windows(sliding_window_view(values, WINDOW), rolling(method), later + 1)
            for values in series
        ]
        moved = np.concatenate([tail[later:, :, 0] - tail[:-later, :, -1] for tail in tails]).astype(
            np.float64
        )
        ends.append((method.upper(), *np.sqrt((moved**2).mean(axis=0)), np.sqrt((moved**2).mean())))
    components = [f"mode {k}" for k in range(1, rolling("vmd").components)]
    return Section(
        "Peaks and end effects",
        "Error on the highest tenth of the test observations, averaged over the quarters.",
        Table(["model", "way", "MAE", "mean error"], peaks),
        f"How far a component's newest value moves once {later} more hours have arrived: RMS, in AQI points. "
        "A live forecast has only the value before the move.",
        Table(["method", *components, "residual", "all"], ends),
    )


def _cost(groups: Groups) -> Section:
    return cost_section(
        [runs for (_, way), runs in groups.items() if way == Way.CAUSAL],
        f"Means over the quarters. The paper says that {HEADLINE} trains over 30% faster than CNN-GRU, "
        "EMD-LSTM and VMD-BiLSTM, with about 40% fewer parameters than CNN-GRU.",
    )


def _searches() -> Section:
    curves = {function: comparison.convergence(function) for function in comparison.FUNCTIONS}
    rows = [
        (search, *(by_search[search][-1] for by_search in curves.values())) for search in comparison.SEARCHES
    ]
    return Section(
        "Sparrow search on test functions",
        f"The best value after 240 evaluations in four dimensions: the median of {comparison.RUNS} runs. "
        "The optimum is 0.",
        Table(["search", *curves], rows),
        Plot(
            figures.convergence_curves(curves),
            "The original moves drift to the centre, and shine only where the optimum is there.",
        ),
    )
