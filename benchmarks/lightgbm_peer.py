"""The strongest peer: LightGBM with a model for each pollutant and the lead as a feature."""

import lightgbm
import numpy as np

from shared.modelling.context import FRESH_HOURS
from shared.modelling.dataset import build_dataset
from shared.modelling.features import Indices
from shared.modelling.metrics import bands
from shared.modelling.outside import Outside
from shared.modelling.recipes import HORIZON, STEPS
from shared.readings.cube import Cube
from shared.readings.trailing import Floats, carried_forward, mean_present, shifted, trailing_mean

SAMPLES = 300_000
TREES = 200
PARAMETERS = {"objective": "l1", "num_leaves": 63, "feature_fraction": 0.8, "max_bin": 127, "verbose": -1}
LAGS, WINDOWS = (1, 2, 3, 6, 12, 24), (6, 24, 72, 168, 336)


class _Table:
    """Lags, rolling means, network means, the calendar and the weather, on square roots."""

    def __init__(self, cube: Cube, test_from: int):
        dataset = build_dataset(cube.between(0, test_from), "us-epa-2024", None, "all", cube.covariates)
        self.cube, self.test_from = cube.select(dataset.cube.variables), test_from
        self.values, count = self.cube.values.copy(), len(dataset.targets)
        self.values[..., :count] **= 0.5
        self.recent = carried_forward(self.values, FRESH_HOURS)
        network = np.broadcast_to(mean_present(self.recent, 0), self.recent.shape)
        earlier = shifted(self.recent, 3)
        self.common = np.dstack([self.recent, self.recent - earlier, trailing_mean(self.values, 24), network])
        self.network = network
        self.outside = Outside(self.cube, dataset.sources) if dataset.sources else None

    def own(self, target: int) -> Floats:
        series, now, network = self.values[..., target], self.recent[..., target], self.network[..., target]
        lagged = [shifted(now, lag) - now for lag in LAGS]
        means = [trailing_mean(series, hours) - now for hours in WINDOWS]
        return np.dstack([*lagged, *means, network - now, network - shifted(network, 1)])

    def rows(
        self, target: int, own: Floats, stations: Indices, origins: Indices, leads: Indices, *, training: bool
    ) -> Floats:
        """`leads` is (example, lead)."""
        hours, now = origins[:, None] + leads, self.recent[stations, origins, target][:, None]
        same_hour = hours - 24 * -(-leads // 24)
        days = [
            self.recent[stations[:, None], (same_hour - 24 * back).clip(0), target] - now for back in range(7)
        ]
        varying = [leads, hours % 24, hours // 24 % 7, days[0], mean_present(np.stack(days), 0)]
        if self.outside:
            random = np.random.default_rng(int(origins[0])) if training else None
            weather = self.outside.at(stations[:, None], origins, self.test_from, random)[:, 0]
            ahead = np.arange(len(origins))[:, None], STEPS - 1 + leads
            for window in (1, 6, 24):
                varying.append(trailing_mean(weather, window)[ahead])
            varying.append(weather[ahead] - weather[:, STEPS - 1 : STEPS])
        fixed = np.column_stack([stations, own[stations, origins], self.common[stations, origins]])
        table = np.dstack([np.broadcast_to(fixed[:, None], (*leads.shape, fixed.shape[1])), *varying])
        return table.reshape(leads.size, -1).astype(np.float32)


def forecast(cube: Cube, origins: Indices, threads: int) -> Floats:
    """Medians (origin, station, lead, pollutant), trained on the hours before the first origin."""
    table, random, count = _Table(cube, int(origins[0])), np.random.default_rng(0), len(cube.stations)
    spans = np.array([(leads.start + 1, leads.stop + 1) for leads in bands(HORIZON).values()])
    medians = np.empty((len(origins), count, HORIZON, len(cube.pollutants)))
    for target in range(len(cube.pollutants)):
        own, now = table.own(target), table.recent[..., target]
        pairs = np.argwhere(~np.isnan(now[:, : origins[0] - HORIZON]))
        stations, hours = pairs[random.integers(len(pairs), size=SAMPLES)].T
        leads = random.integers(*spans[random.integers(len(spans), size=SAMPLES)].T)
        change = table.values[stations, hours + leads, target] - now[stations, hours]
        pieces = np.array_split(np.flatnonzero(~np.isnan(change)), 30)
        rows = [
            table.rows(target, own, stations[at], hours[at], leads[at, None], training=True) for at in pieces
        ]
        data = lightgbm.Dataset(np.vstack(rows), change[np.concatenate(pieces)])
        booster = lightgbm.train(PARAMETERS | {"num_threads": threads}, data, TREES)
        stations, hours = np.tile(np.arange(count), len(origins)), np.repeat(origins, count)
        every_lead = np.tile(np.arange(1, HORIZON + 1), (len(hours), 1))
        changes = booster.predict(
            table.rows(target, own, stations, hours, every_lead, training=False), num_threads=threads
        )
        roots = now[stations, hours, None] + np.reshape(np.asarray(changes), every_lead.shape)
        medians[..., target] = roots.reshape(medians.shape[:3]).clip(0) ** 2
    return medians
