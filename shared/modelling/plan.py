"""Which trials a training run consists of.

A plan is a generator: it yields waves of trials and is sent their outcomes. It depends on nothing but its
options and those outcomes, so Celery tasks can replay it from stored rows and a local pool can simply run it.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from shared.errors import HazecastError
from shared.modelling import blend_plan, spaces
from shared.modelling.budgets import Budget, Settings
from shared.modelling.dataset import Facts
from shared.modelling.options import TrainingOptions
from shared.modelling.recipes import FORM_BY_VALIDATION, SEARCHED, ModelName, Recipe
from shared.modelling.trials import Outcome, Trial, Wave
from shared.search.protocol import Points, Search
from shared.search.sparrow import evaluations, sparrow_search

type Steps[Result] = Generator[list[Trial], list[Outcome], Result]

MIN_CURVES_FOR_CUTOFFS = 3
FINAL_SHARE_OF_PROGRESS = 0.3


class TrainingError(HazecastError):
    pass


def plan(options: TrainingOptions, facts: Facts) -> Generator[Wave, list[Outcome], int]:
    """Returns the place of the winner in the last wave."""
    budget = options.resolved_budget
    if options.model == "auto":
        return (yield from _blend(budget, facts))
    steps = _finalists(options, budget)
    expected, done, reached = _expected_trials(options, budget), 0, 0.0
    try:
        trials = next(steps)
        while True:
            done += len(trials)
            ends_at = (1 - FINAL_SHARE_OF_PROGRESS) * min(done / expected, 1)
            outcomes = yield Wave(trials, reached, ends_at)
            trials, reached = steps.send(outcomes), ends_at
    except StopIteration as stop:
        finals: list[Trial] = stop.value
    return best((yield Wave(finals, reached, 1.0)))


def _blend(budget: Budget, facts: Facts) -> Generator[Wave, list[Outcome], int]:
    sources, first, reached = blend_plan.weather_of(facts), 0, 0.0
    if declared := blend_plan.declared_of(facts):
        (outcome,) = yield Wave([blend_plan.input_trial(budget, facts)], 0, reached := 0.1)
        sources += [name for name in declared if outcome.importance.get(name, 0) > blend_plan.WORTHWHILE]
        first = 1
    members = [*blend_plan.informed_members(budget, facts, sources), *blend_plan.plain_members(budget, facts)]
    outcomes = yield Wave(members, reached, 0.9)
    best([outcome for member, outcome in zip(members, outcomes, strict=True) if not member.recipe.outside])
    sound = [place for place, outcome in enumerate(outcomes) if outcome.score is not None]
    numbers = [
        first + place for place in sorted(sound, key=lambda place: bool(members[place].recipe.outside))
    ]
    return best((yield Wave([members[-1].but(stage="final", blends=numbers)], 0.9, 1.0)))


def best(outcomes: Sequence[Outcome]) -> int:
    winner = min(range(len(outcomes)), key=lambda place: outcomes[place].fitness)
    if outcomes[winner].score is None:
        raise TrainingError(f"every trial failed: {outcomes[winner].error}")
    return winner


def _finalists(options: TrainingOptions, budget: Budget) -> Steps[list[Trial]]:
    name = options.model
    recipe = yield from _prepare(name, options.recipe_for(name), options, budget)
    budget = _shared(budget, recipe) if _chooses_form(options) else budget
    # Short trials can mislead, so what they found is fitted in full beside the usual settings.
    choices: list[tuple[Settings, ...]] = [(budget.settings_for(recipe),)]
    if _is_searched(options):
        choices.insert(0, (yield from tune_networks(name, recipe, options, budget)))
    return [
        Trial(stage="final", name=name, recipe=recipe, settings=settings, schedule=budget.final)
        for settings in dict.fromkeys(choices)
    ]


def tune_networks(
    name: ModelName, recipe: Recipe, options: TrainingOptions, budget: Budget
) -> Steps[tuple[Settings, ...]]:
    found = []
    for component in recipe.components if budget.tune_each_component else [None]:
        search = _sparrows(spaces.network_space(recipe, budget), options, budget)
        winner = yield from run_search(search, partial(network_trial, name, recipe, budget, component))
        found.append(winner.settings[0])
    return tuple(found)


def network_trial(
    name: ModelName, recipe: Recipe, budget: Budget, component: int | None, point: Points
) -> Trial:
    settings = (spaces.settings_at(point, recipe, budget),)
    return Trial(
        stage="search",
        name=name,
        recipe=recipe,
        settings=settings,
        schedule=budget.trial,
        component=component,
    )


def run_search(search: Search, trial_at: Callable[[Points], Trial]) -> Steps[Trial]:
    """Score a search's points by trials, never the same one twice, cutting short those below the median."""
    known: dict[Trial, Outcome] = {}
    with suppress(StopIteration):
        points = next(search)
        while True:
            trials = [trial_at(point) for point in points]
            if new := [trial for trial in dict.fromkeys(trials) if trial not in known]:
                cutoffs = _median_curve(list(known.values()))
                outcomes = yield [trial.but(cutoffs=cutoffs) for trial in new]
                known.update(zip(new, outcomes, strict=True))
            points = search.send(np.array([known[trial].fitness for trial in trials]))
    return list(known)[best(list(known.values()))]


def _median_curve(outcomes: list[Outcome]) -> tuple[float, ...]:
    curves = [outcome.curve for outcome in outcomes if outcome.curve and not outcome.stopped_early]
    if len(curves) < MIN_CURVES_FOR_CUTOFFS:
        return ()
    longest = max(map(len, curves))
    return tuple(
        np.median([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0).tolist()
    )


def _prepare(name: ModelName, recipe: Recipe, options: TrainingOptions, budget: Budget) -> Steps[Recipe]:
    """Settle the decomposition's parameters and the form, once for all later trials."""
    if (spec := recipe.decomposition) is None:
        return recipe
    usual = Trial(
        stage="form", name=name, recipe=recipe, settings=(budget.settings_for(recipe),), schedule=budget.trial
    )
    if options.tune_vmd:

        def probe_at(point: Points) -> Trial:
            tuned = usual.recipe.but(decomposition=spaces.vmd_at(point, spec))
            return usual.but(stage="vmd", recipe=tuned, probe=options.tune_vmd)

        recipe = (yield from run_search(_sparrows(spaces.VMD_SPACE, options, budget), probe_at)).recipe
    if _chooses_form(options):
        forms = [recipe.but(form="per-mode"), recipe.but(form="channels")]
        recipe = forms[
            best((yield [usual.but(recipe=form, schedule=_shared(budget, form).trial) for form in forms]))
        ]
    return recipe


def _chooses_form(options: TrainingOptions) -> bool:
    return options.model in FORM_BY_VALIDATION and options.form is None


def _shared(budget: Budget, recipe: Recipe) -> Budget:
    """The networks of a form share its examples, so that a job takes as long whichever form wins."""
    networks = 1 if budget.tune_each_component else len(recipe.components)
    trial, final = (
        each.but(examples_per_epoch=each.examples_per_epoch // networks)
        for each in (budget.trial, budget.final)
    )
    return budget.but(trial=trial, final=final)


def _sparrows(space: spaces.Space, options: TrainingOptions, budget: Budget) -> Search:
    random = np.random.default_rng(options.seed)
    return sparrow_search(
        len(space.axes), budget.sparrows, budget.iterations, random, start=space.start, moves=options.moves
    )


def _is_searched(options: TrainingOptions) -> bool:
    return options.model in SEARCHED if options.search is None else options.search


def _expected_trials(options: TrainingOptions, budget: Budget) -> int:
    """About how many trials precede the final ones. It only paces the progress bar."""
    networks = len(options.recipe_for(options.model).components) if budget.tune_each_component else 1
    searches = bool(options.tune_vmd) + _is_searched(options) * networks
    return 2 + searches * evaluations(budget.sparrows, budget.iterations)
