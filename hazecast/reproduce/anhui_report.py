"""The Anhui paper's tables and plots, from our runs."""

from collections.abc import Callable, Sequence
from time import perf_counter

import numpy as np

from hazecast.reproduce import anhui, figures, published
from hazecast.reproduce.anhui import HEADLINE, MODELS
from hazecast.reproduce.experiment import STANDARD, Run, Split, Way, run_all
from hazecast.reproduce.report import WAYS, Plot, Section, Table, cost_section, render
from shared.aqi.catalogue import STANDARDS
from shared.decomposition import ensembles
from shared.decomposition.engine import decompose
from shared.decomposition.series import bridged_series
from shared.decomposition.spec import DecompositionSpec
from shared.modelling import metrics
from shared.modelling.budgets import BudgetName
from shared.modelling.recipes import Graph
from shared.readings.cube import Cube

COMPARED_HOURS = 2000


def reproduce(
    cube: Cube, budget: BudgetName, workers: int, report: Callable[[float], None], *, located: bool
) -> str:
    split = anhui.joint_split(cube)
    graph: Graph = "distance" if located else "correlation"
    runs = run_all(anhui.experiments(split, budget, graph), workers, report)
    joint = [run for run in runs if run.split.name == "joint" and run.label in MODELS]
    causal = [run for run in joint if run.way == Way.CAUSAL]
    fullest = int((~np.isnan(split.cube.values[:, split.test_from :])).sum(axis=(1, 2)).argmax())
    sections = [
        _protocol(split, budget, graph),
        *(_pollutant(joint, target, fullest) for target in split.targets),
        _joint_or_single(causal, [run for run in runs if run.split.name == "single"]),
        _graphs([run for run in runs if run.label not in MODELS]),
        _interpretation(next(run for run in causal if run.label == HEADLINE)),
        _ensembles(split.cube.at_stations([fullest])),
        cost_section([[run] for run in causal], "These are the joint models."),
    ]
    return render("EEMD, GRU and GCN with attention, reproduced", sections)


def _protocol(split: Split, name: BudgetName, graph: Graph) -> Section:
    cube, budget = split.cube, anhui.PAPER_BUDGETS[name]
    start, validation, test, end = (
        f"{cube.time_at(hour):%Y-%m-%d}" for hour in (0, split.validation_from, split.test_from, cube.hours)
    )
    return Section(
        "Protocol",
        f"After “{published.ANHUI_TITLE}”. {len(cube.stations)} stations on the {graph} graph, one hour "
        f"ahead, from 24 hours of {', '.join(cube.variables)}. Training starts on {start}, validation on "
        f"{validation} and the test on {test}; it ends on {end}. Values are z-scores of the training hours. "
        "Gaps are carried forward with a mask, and a filled value is never trained on or scored.",
        f"Budget “{name}”: at most {budget.examples:,} station-hours and {budget.final.epochs} epochs, "
        f"{'tuned by sparrow search' if name == 'paper' else 'untuned'}. The paper states no architecture "
        "or horizon, and its figures come from other data. Its MSE and R² imply that GCN and EMD+GCN were "
        "scored on other hours than its other two models, so those pairs cannot be ranked together.",
        WAYS,
    )


def _pollutant(runs: Sequence[Run], target: str, station: int) -> Section:
    split, standard = runs[0].split, STANDARDS[STANDARD]
    high = float(np.nanquantile(split.cube.between(0, split.validation_from).series(target), 0.9))
    tops = [category.top for category in standard.categories]
    rows, events = [], []
    scores = [run.scores(target) for run in runs]
    for run, score in zip(runs, scores, strict=True):
        printed = published.ANHUI_PM25.get(run.label) if target == "pm25" else None
        rows.append(
            (
                run.label,
                run.way,
                score.rmse,
                score.mae,
                score.mse,
                score.mape,
                score.wape,
                score.r2,
                *(printed or (None,) * 4),
            )
        )
        forecast, truth = run.pair(target)
        forecast, truth = forecast[~np.isnan(truth)], truth[~np.isnan(truth)]
        forecast_category, category = (
            np.searchsorted(tops, standard.scales[target, "1h"].index(v)) for v in (forecast, truth)
        )
        accuracy = float(np.mean(forecast_category == category))
        events.append((run.label, run.way, accuracy, *metrics.event_scores(forecast > high, truth > high)))
    printed_headings = [f"paper's {name}" for name in ("RMSE", "MAE", "MAPE %", "R²")]
    panels = {
        title: [getattr(score, name) for score in scores]
        for title, name in {"RMSE": "rmse", "MAE": "mae", "MAPE %": "mape", "R²": "r2"}.items()
    }
    drawn = [
        run for run in runs if run.label == HEADLINE or (run.way == Way.CAUSAL and run.label != "persistence")
    ]
    return Section(
        f"Results for {target}",
        f"Test scores of the joint models, in µg/m³. MAPE skips {scores[0].zeros_skipped:,} observations of "
        "zero.",
        Table(["model", "way", "RMSE", "MAE", "MSE", "MAPE %", "WAPE %", "R²", *printed_headings], rows),
        Plot(figures.bars([f"{run.label}: {run.way}" for run in runs], panels), f"Scores for {target}."),
        f"Categories are those of HJ 633-2012. An event is an hour above {high:.0f} µg/m³, the training "
        "hours' top tenth.",
        Table(
            [
                "model",
                "way",
                "category accuracy",
                "detection rate",
                "false-alarm ratio",
                "critical success index",
            ],
            events,
        ),
        Plot(
            figures.traces(drawn, target, station),
            f"The test period at station {split.cube.stations[station].id}, UTC.",
        ),
    )


def _joint_or_single(joint: Sequence[Run], singles: Sequence[Run]) -> Section:
    targets = joint[0].split.targets
    alone = {(run.label, run.split.targets[0]): run for run in singles}
    rows = [
        (
            run.label,
            *(each.scores(target).rmse for target in targets for each in (run, alone[run.label, target])),
        )
        for run in joint
    ]
    headings = ["model", *(f"{target}, {kind}" for target in targets for kind in ("joint", "single"))]
    return Section(
        "One model or one for each pollutant", "Test RMSE of the causal models.", Table(headings, rows)
    )


def _graphs(runs: Sequence[Run]) -> Section:
    targets = runs[0].split.targets
    rows = [(run.label, *(run.scores(target).rmse for target in targets)) for run in runs]
    return Section("Graphs", "Test RMSE. The identity graph has no edges.", Table(["model", *targets], rows))


def _interpretation(run: Run) -> Section:
    explanation = run.model.assessment.explanation
    assert explanation.attention is not None
    weights, edges = np.array(explanation.attention.weights), run.model.arrays["adjacency"]
    joined = edges > 0
    varied = joined.any() and np.ptp(edges[joined]) > 0 and np.ptp(weights[joined]) > 0
    facts = [
        ("a station's mean attention to itself", float(np.diag(weights).mean())),
        ("the same if it attended to all neighbours equally", float((1 / (joined.sum(axis=1) + 1)).mean())),
        (
            "Pearson r of attention and edge weight",
            float(np.corrcoef(weights[joined], edges[joined])[0, 1]) if varied else None,
        ),
    ]
    return Section(
        "Attention and importance",
        f"Of the causal {HEADLINE}, on validation hours. If it had learned that near stations matter most, "
        "attention would rise with edge weight.",
        Table(["measure", "value"], facts),
        Plot(
            figures.attention_map(explanation.attention),
            "Mean over layers, heads and hours. Each row sums to 1.",
        ),
        "The share by which validation error grows when a variable is shuffled between hours:",
        Table(["variable", "importance"], list(explanation.importance.items())),
    )


def _ensembles(station: Cube) -> Section:
    variable = station.variables[0]
    values = bridged_series(station, variable, station.hours).values[-COMPARED_HOURS:]
    rows = []
    for method in ("eemd", "ceemdan"):
        spec = DecompositionSpec(method=method)
        decompose(values[:100], spec)
        started = perf_counter()
        missed = decompose(values, spec, threads=1).sum(axis=0) - values
        seconds = perf_counter() - started
        if method == "eemd":
            # Averaging the trials' residues, as the paper does, leaves exactly the mean of their noise.
            missed = (
                ensembles.EEMD_NOISE
                * np.ptp(values)
                * ensembles.draw_noise(spec.seed, spec.trials, len(values)).mean(axis=0)
            )
        rows.append((method.upper(), float(np.sqrt(np.mean(missed**2))), 1000 * seconds))
    return Section(
        "EEMD and CEEMDAN",
        f"{len(values):,} hours of {variable}, 100 trials, one core. The paper says that CEEMDAN improves "
        "on both counts. EEMD's error is that of the paper's averaging; hazecast adds it to the residual, "
        "so its rows sum to the input.",
        Table(["method", "reconstruction error, RMS µg/m³", "time, ms"], rows),
    )
