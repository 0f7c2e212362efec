"""The members of `auto`: a linear model, boosted trees and recurrent networks, whose errors differ."""

from collections.abc import Sequence

from shared.modelling.budgets import Budget, Settings
from shared.modelling.dataset import Facts
from shared.modelling.recipes import ByLead, Recipe
from shared.modelling.trials import Trial
from shared.modelling.weather_errors import WEATHER_ERRORS

LINEAR, TREES, RECURRENT = Recipe(encoder="none"), Recipe(learner="xgboost"), Recipe(encoder="lstm")
LINEAR_SETTINGS = Settings(widths=(), learning_rate=5e-3, weight_decay=0.01)
# Networks see more in the last hours than the others do, and less in the last weeks.
WEIGHTS = {
    LINEAR: ByLead(first=0.1, last=0.3),
    TREES: ByLead(first=0.2, last=0.3),
    RECURRENT: ByLead(first=0.7, last=0.4),
}
# Shuffling a declared input must raise the validation error by this share.
WORTHWHILE = 0.005


def plain_members(budget: Budget, facts: Facts) -> list[Trial]:
    networks = [
        _member(RECURRENT, budget.blend.settings, _epochs(budget, facts), budget, seed)
        for seed in range(budget.blend.seeds)
    ]
    return [
        _member(TREES, LINEAR_SETTINGS, 1, budget),
        *networks,
        _member(LINEAR, LINEAR_SETTINGS, budget.blend.fewest_epochs, budget),
    ]


def informed_members(budget: Budget, facts: Facts, sources: Sequence[str]) -> list[Trial]:
    recipe, blend = RECURRENT.but(outside=sources), budget.blend
    seeds = range(blend.informed_seeds if sources else 0)
    epochs = min(_epochs(budget, facts), blend.informed_epochs)
    return [_member(recipe, blend.informed_settings, epochs, budget, seed) for seed in seeds]


def input_trial(budget: Budget, facts: Facts) -> Trial:
    """A short trial that reads every source, and reports how much it relies on each."""
    recipe, blend = RECURRENT.but(outside=[source.name for source in facts.sources]), budget.blend
    return _member(recipe, blend.informed_settings, blend.fewest_epochs, budget).but(stage="inputs")


def weather_of(facts: Facts) -> list[str]:
    return [source.name for source in facts.sources if source.name in WEATHER_ERRORS]


def declared_of(facts: Facts) -> list[str]:
    return [source.name for source in facts.sources if source.name not in WEATHER_ERRORS]


def _epochs(budget: Budget, facts: Facts) -> int:
    """A longer history bears longer training before it is learned by heart."""
    blend = budget.blend
    return min(
        max(round(facts.training_days / blend.days_per_epoch), blend.fewest_epochs), blend.schedule.epochs
    )


def _member(recipe: Recipe, settings: Settings, epochs: int, budget: Budget, seed: int = 0) -> Trial:
    weight = WEIGHTS.get(recipe, ByLead())
    copies = budget.blend.seeds if recipe == RECURRENT else 1
    return Trial(
        stage="member",
        name="auto",
        recipe=recipe,
        settings=(settings,),
        schedule=budget.blend.schedule.but(epochs=epochs),
        seed=seed,
        weight=ByLead(first=weight.first / copies, last=weight.last / copies),
    )
