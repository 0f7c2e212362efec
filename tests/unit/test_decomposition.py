from datetime import timedelta
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.fft import dct
from vmdpy import VMD

from shared.decomposition.engine import decompose, decompose_windows
from shared.decomposition.series import bridged_series, centre_periods, require_affordable
from shared.decomposition.spec import DecompositionSpec, Engine, Method
from shared.decomposition.vmd import vmd
from shared.errors import InputError, LimitError
from tests.cities import city_cube

each_method = pytest.mark.parametrize("method", get_args(Method))
each_engine = pytest.mark.parametrize("engine", get_args(Engine))


def spec_of(method, **options):
    return DecompositionSpec(**{"method": method, "trials": 4} | options)


def pollution(length, seed=0):
    random, hours = np.random.default_rng(seed), np.arange(length)
    return 60 + 20 * np.sin(2 * np.pi * hours / 24) + random.normal(0, 3, length).cumsum()


def both_engines(series, method, **options):
    return [decompose(series, spec_of(method, engine=engine, **options)) for engine in get_args(Engine)]


def test_vmd_finds_the_periods_that_were_put_in():
    hours = np.arange(336)
    series = 50 + 15 * np.sin(2 * np.pi * hours / 24) + 6 * np.sin(2 * np.pi * hours / 4)
    _, daily, fast = centre_periods(decompose(series, spec_of("vmd", modes=3))[:-1])
    assert (daily, fast) == pytest.approx((24, 4), rel=0.05)


@pytest.mark.parametrize(("length", "modes", "alpha"), [(168, 5, 2000), (170, 3, 500), (600, 7, 4000)])
def test_vmd_equals_vmdpy_sweep_for_sweep(length, modes, alpha):
    series = pollution(length, seed=modes)
    theirs, _, centres = VMD(series, alpha, 0, modes, 0, 1, 1e-7)
    # vmdpy returns its last sweep but one, and fills the Nyquist bin from its neighbour.
    ours = vmd(series[None], spec_of("vmd", modes=modes, alpha=alpha), max_sweeps=len(centres) - 1).modes[0]
    nyquist = -dct(ours, 2)[:, -1:] * np.cos(np.pi / (2 * length)) / (2 * length)
    np.testing.assert_allclose(
        ours + nyquist * (-1) ** np.arange(length), theirs[np.argsort(centres[-1])], atol=1e-8
    )


@pytest.mark.parametrize("length", [168, 500])
def test_vmd_engines_agree(length):
    np.testing.assert_allclose(*both_engines(pollution(length), "vmd"), atol=0.1)


@given(length=st.integers(4, 200), seed=st.integers(0, 10_000), step=st.sampled_from([1e-6, 1, 10]))
def test_emd_equals_pyemd_with_and_without_ties(length, seed, step):
    series = np.round(pollution(length, seed) / step) * step
    np.testing.assert_allclose(*both_engines(series, "emd", modes=8), atol=1e-7)


def test_emd_equals_pyemd_on_a_long_series():
    np.testing.assert_allclose(*both_engines(pollution(5000).round(), "emd"), atol=1e-7)


@pytest.mark.parametrize("method", ["eemd", "ceemdan"])
@pytest.mark.parametrize(("length", "seed"), [(57, 1), (168, 2), (400, 3)])
def test_ensembles_equal_pyemd_from_the_same_seed(method, length, seed):
    np.testing.assert_allclose(*both_engines(pollution(length, seed), method, seed=seed), atol=1e-7)


@each_method
@given(series=arrays(float, st.integers(4, 80), elements=st.floats(-1e6, 1e6)), modes=st.integers(1, 8))
def test_components_sum_to_any_input(method, series, modes):
    components = decompose(series, spec_of(method, modes=modes))
    assert components.shape == (modes + 1, len(series))
    np.testing.assert_allclose(components.sum(axis=0), series, atol=1e-5)


@each_method
@each_engine
@pytest.mark.parametrize("level", [0.0, 7.0])
def test_a_constant_series_is_one_constant_component(method, engine, level):
    components = decompose(np.full(33, level), spec_of(method, engine=engine))
    expected = np.zeros_like(components)
    expected[0 if method == "vmd" else -1] = level
    np.testing.assert_allclose(components, expected, atol=1e-6)


@each_engine
def test_vmd_keeps_the_newest_sample_of_an_odd_length(engine):
    series = np.append(np.full(100, 10.0), 200)
    assert decompose(series, spec_of("vmd", engine=engine))[:-1, -1].sum() > 100


@pytest.mark.parametrize("method", ["eemd", "ceemdan"])
def test_the_seed_decides_the_result_and_the_core_count_does_not(method):
    series, spec = pollution(3000), spec_of(method, trials=12)
    np.testing.assert_array_equal(decompose(series, spec, threads=1), decompose(series, spec, threads=3))
    assert not np.array_equal(decompose(series, spec), decompose(series, spec_of(method, trials=12, seed=1)))


@each_method
def test_a_window_in_a_batch_is_decomposed_as_it_is_alone(method):
    windows = np.stack([pollution(168, seed) for seed in range(250)])
    tails = decompose_windows(windows, spec_of(method), keep=24, threads=2)
    for row in (0, 131, 249):
        np.testing.assert_allclose(tails[row], decompose(windows[row], spec_of(method))[:, -24:], atol=1e-4)


@pytest.mark.parametrize(
    ("series", "cause"),
    [([1, 2, 3], "at least 4"), ([1, 2, np.nan, 4], "sample 2 is nan"), ([1e300, 2, 3, 4], "sample 0")],
)
def test_unusable_series_are_refused(series, cause):
    with pytest.raises(InputError, match=cause):
        decompose(series, spec_of("emd"))


def test_short_gaps_are_bridged_and_listed_and_long_ones_refused():
    cube = city_cube(days=3, stations=1)
    cube.series("pm25")[:] = np.arange(72)
    cube.series("pm25")[0, [0, 10, 11, 12]] = np.nan
    series = bridged_series(cube, "pm25", max_gap_hours=3)
    assert (series.start, series.filled) == (cube.start + timedelta(hours=1), [9, 10, 11])
    np.testing.assert_allclose(series.values, np.arange(1, 72))
    with pytest.raises(InputError, match="gap of 3 hours"):
        bridged_series(cube, "pm25", max_gap_hours=2)


def test_too_much_work_is_refused():
    with pytest.raises(LimitError, match="samples times trials"):
        require_affordable(10_000, spec_of("eemd", trials=1000))
