import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from shared.errors import InputError
from shared.modelling.grey_relational import rank

TARGET = np.array([50.0, 60, 80, 70])
CANDIDATES = {"with": np.array([30.0, 39, 51, 42]), "against": np.array([2, 1.6, 1, 1.4])}


@pytest.mark.parametrize(
    ("normalisation", "grades"),
    [("first", (0.923077, 0.588070)), ("mean", (0.982301, 0.548294)), ("min-max", (0.92, 0.492754))],
)
def test_worked_example(normalisation, grades):
    ranking = rank(TARGET, CANDIDATES, normalisation).ranking
    assert [(row.variable, row.selected) for row in ranking] == [("with", True), ("against", False)]
    assert [row.grade for row in ranking] == pytest.approx(grades, abs=1e-6)
    assert [row.pearson for row in ranking] == pytest.approx([0.983870, -0.992278], abs=1e-6)


def test_a_sparse_variable_does_not_take_the_others_rows():
    ranking = rank(TARGET, CANDIDATES | {"sparse": np.array([1, np.nan, np.nan, np.nan])})
    assert (ranking.hours, ranking.unranked) == (4, ["sparse"])


def test_a_first_value_of_zero_is_refused():
    with pytest.raises(InputError, match="rain cannot be divided"):
        rank(TARGET, {"rain": np.array([0.0, 1, 2, 3])}, "first")


@given(arrays(float, (3, 12), elements=st.integers(-50, 500)))
def test_grades_are_bounded_and_ignore_units(series):
    target, a, b = series
    grades = {row.variable: row.grade for row in rank(target, {"a": a, "b": b}).ranking}
    converted = {row.variable: row.grade for row in rank(target, {"a": 2 * a + 32, "b": b}).ranking}
    assert all(1 / 3 - 1e-9 <= grade <= 1 for grade in grades.values())
    assert converted == pytest.approx(grades)
