from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.modelling.dataset import Facts
from shared.modelling.options import TrainingOptions
from shared.modelling.plan import TrainingError, plan
from shared.modelling.trials import Outcome
from shared.search.comparison import convergence
from shared.search.protocol import minimise
from shared.search.sparrow import Moves, evaluations, sparrow_search


@given(
    sparrows=st.integers(3, 25),
    iterations=st.integers(1, 5),
    moves=st.sampled_from(get_args(Moves)),
    failing=st.sampled_from([0, 0.5, 1]),
    seed=st.integers(0, 1000),
)
def test_sparrows_stay_in_bounds_and_in_budget_whatever_fails(sparrows, iterations, moves, failing, seed):
    random = np.random.default_rng(seed)

    def objective(points):
        assert (np.abs(points) <= 1).all()
        return np.where(random.random(len(points)) < failing, np.inf, points.sum(axis=1).round())

    history = minimise(sparrow_search(3, sparrows, iterations, random, moves=moves), objective)
    assert len(history) == evaluations(sparrows, iterations)


def test_only_the_original_moves_depend_on_an_optimum_at_the_centre():
    centred, shifted = (
        {name: curve[-1] for name, curve in convergence(function).items()}
        for function in ("sphere, centred", "sphere, shifted")
    )
    assert centred["sparrow, original moves"] < 1e-9
    assert shifted["sparrow, original moves"] > 0.01
    assert shifted["sparrow"] < shifted["random"] / 20
    assert max(shifted["particle swarm"], shifted["grey wolf"]) < shifted["random"]


def follow(options, score):
    """Run a plan with made-up scores; returns its waves and the winning trial."""
    waves, seen = plan(TrainingOptions(**options), Facts(training_days=100)), []
    seen.append(next(waves))
    while True:
        try:
            seen.append(waves.send([score(trial) for trial in seen[-1].trials]))
        except StopIteration as stop:
            return seen, seen[-1].trials[stop.value]


def near_a_low_rate(trial):
    score = abs(np.log(trial.settings[0].learning_rate / 4e-4)) + (trial.recipe.form == "channels")
    return Outcome(score=score, curve=(score + 1, score))


def test_validation_chooses_the_form_and_the_settings():
    waves, winner = follow({"model": "ssa-vmd-gru"}, near_a_low_rate)
    assert winner.recipe.form == "per-mode"
    assert winner.settings[0].learning_rate == pytest.approx(4e-4, rel=0.5)
    searched = [trial for wave in waves for trial in wave.trials if trial.stage == "search"]
    assert len({trial.settings for trial in searched}) == len(searched)
    assert searched[-1].cutoffs
    assert [wave.starts_at for wave in waves] == sorted(wave.starts_at for wave in waves)
    assert waves[-1].ends_at == 1


def test_a_plan_replays_exactly():
    options = {"model": "eemd-gru-gcn-att", "search": True}
    assert follow(options, near_a_low_rate) == follow(options, near_a_low_rate)


def test_the_papers_budget_tunes_each_component_from_its_settings():
    waves, winner = follow({"model": "ssa-vmd-gru", "budget": "paper", "form": "per-mode"}, near_a_low_rate)
    assert len(waves[0].trials) == 20
    assert waves[0].trials[0].settings[0].widths == (256, 128)
    assert len(winner.settings) == 6


def test_vmd_can_be_tuned_first():
    def near_eight_modes(trial):
        return Outcome(score=abs(trial.recipe.decomposition.modes - 8))

    _, winner = follow({"model": "vmd-gru", "tune_vmd": "ridge"}, near_eight_modes)
    assert winner.recipe.decomposition.modes == 8


def test_a_run_whose_trials_all_fail_names_the_cause():
    with pytest.raises(TrainingError, match="the loss diverged"):
        follow({"model": "gru"}, lambda trial: Outcome(score=None, error="the loss diverged"))


@pytest.mark.parametrize(
    "options",
    [
        {"model": "gru", "graph": "distance"},
        {"model": "xgboost", "search": True},
        {"model": "emd-lstm", "tune_vmd": "ridge"},
        {"model": "gru", "form": "per-mode"},
        {"decomposition": "emd"},
    ],
)
def test_an_option_that_the_model_would_ignore_is_refused(options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        TrainingOptions(**options)
