import numpy as np
import pytest

from shared.modelling import metrics


def test_point_scores_skip_gaps_and_report_skipped_zeros():
    scores = metrics.point_scores(np.array([12.0, 16, 3, 99]), np.array([10.0, 20, 0, np.nan]))
    assert (scores.mae, scores.mape, scores.zeros_skipped, scores.wape) == pytest.approx((3, 20, 1, 30))
    assert (scores.mse, scores.r2) == pytest.approx((29 / 3, 1 - 29 / 200))


def test_undefined_scores_are_missing_not_zero():
    scores = metrics.point_scores(np.ones(3), np.zeros(3))
    assert (scores.mape, scores.wape, scores.r2) == (None, None, None)
    assert metrics.event_scores(np.zeros(3, bool), np.zeros(3, bool)) == (None, None, None)


def test_event_scores():
    warned, happened = np.array([[1, 1, 1, 0, 0], [1, 1, 0, 1, 0]], bool)
    assert metrics.event_scores(warned, happened) == pytest.approx((2 / 3, 1 / 3, 1 / 2))


def test_relative_error_weighs_each_pollutant_alike():
    truth = np.zeros((1, 6, 2))
    relative = metrics.relative_error(truth + np.array([1, 100]), truth + np.array([2, 100]), truth)
    assert relative == {"1": 0.75, "1-6": 0.75}
