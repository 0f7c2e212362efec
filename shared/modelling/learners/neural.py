"""The one training loop, and the predictor that sums a model's networks."""

from math import ceil

import numpy as np
import torch
from torch import Tensor

from shared.modelling.budgets import Settings
from shared.modelling.features import Batch, Indices
from shared.modelling.learners.base import Fit, Report
from shared.modelling.learners.inputs import Inputs, inputs_of
from shared.modelling.learners.layers import GraphAttention
from shared.modelling.learners.network import Network, Shape, device, tensors
from shared.modelling.learners.warm_start import WARM_SHORTENING, inherit
from shared.modelling.metrics import bands
from shared.modelling.model import Member
from shared.modelling.trials import Trial
from shared.modelling.workbench import Part, Workbench, chunks
from shared.packing import Arrays, under
from shared.readings.trailing import Floats, Singles, mean_present

# Trials run side by side, one to a core, and results must not depend on the core count.
torch.set_num_threads(1)
torch.backends.cudnn.deterministic = True


def fit(bench: Workbench, trial: Trial, adjacency: Floats, report: Report) -> Fit:
    training, validation = bench.parts(trial.recipe)
    shape = Shape(bench.horizon, len(bench.dataset.targets), len(bench.station_ids))
    members = trial.recipe.components if trial.component is None else [trial.component]
    weights: Arrays = {}
    curves = []
    for place, component in enumerate(members):
        torch.manual_seed(bench.seed + (component or 0) + 100 * trial.seed)
        settings = trial.settings[place % len(trial.settings)]
        example = inputs_of(trial.recipe, training.batch(slice(1)), bench.horizon, component)
        network, schedule = Network(trial.recipe, settings, shape, example, adjacency), trial.schedule
        if inherit(network, bench, trial, place):
            schedule = schedule.but(epochs=ceil(schedule.epochs / WARM_SHORTENING))
        # Cutoffs come from the first network's curve: a setting that fails there spares the rest.
        cutoffs = () if place else trial.cutoffs

        def report_member(done: float, place: int = place) -> None:
            report((place + done) / len(members))

        own = trial.but(cutoffs=cutoffs, schedule=schedule, component=component)
        curve, stopped = _train(network, training, validation, own, settings, report_member)
        if stopped and len(members) > 1:
            return Fit({}, curve, stopped_early=True)
        curves.append(curve)
        weights |= {f"{place}.{name}": tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return Fit(weights, curves[0], stopped, parameters=sum(array.size for array in weights.values()))


def _train(
    network: Network, training: Part, validation: Part, trial: Trial, settings: Settings, report: Report
) -> tuple[tuple[float, ...], bool]:
    """Leave the network at its best epoch. Returns the curve, and whether a cutoff ended it."""
    schedule, nodes = trial.schedule, training.examples.stations.shape[1]
    size = max(2, schedule.batch // nodes)
    per_epoch = min(len(training), max(size, schedule.examples_per_epoch // nodes))
    total_steps = schedule.epochs * ceil(per_epoch / size)
    optimiser = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    loss = _Loss(training, trial)
    random = np.random.default_rng(training.bench.seed + trial.seed)
    curve: list[float] = []
    best_state: dict[str, Tensor] = {}
    step, stopped = 0, False
    for epoch in range(schedule.epochs):
        network.train()
        order = random.permutation(len(training))[:per_epoch]
        for first in range(0, per_epoch, size):
            report(step / total_steps)
            if schedule.anneal:
                optimiser.param_groups[0]["lr"] = settings.learning_rate * _annealed(
                    (step + 0.5) / total_steps
                )
            total, count = loss(network, training, order[first : first + size], random)
            optimiser.zero_grad()
            (total / count.clamp(min=1)).backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            step += 1

        if schedule.patience is None and epoch < schedule.epochs - 1:
            continue
        network.eval()
        with torch.no_grad():
            totals, counts = zip(
                *(loss(network, validation, chunk) for chunk in chunks(validation.examples)), strict=True
            )
        score = float(sum(totals) / sum(counts))
        if not np.isfinite(score):
            raise FloatingPointError("the loss diverged")
        if not curve or score < curve[-1]:
            best_state = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        curve.append(min([score, *curve]))
        stopped = epoch < min(len(trial.cutoffs), schedule.epochs - 1) and curve[-1] > trial.cutoffs[epoch]
        if stopped or curve.count(curve[-1]) > (schedule.patience or 0):
            break
    network.load_state_dict(best_state)
    return tuple(curve), stopped


def _annealed(done: float) -> float:
    """A short warm-up, then a linear fall to zero."""
    return min(done / 0.05, (1 - done) / 0.95)


class _Loss:
    """The masked loss, weighted as the score is: by band, and against persistence's error there."""

    def __init__(self, training: Part, trial: Trial):
        self.recipe, self.component = trial.recipe, trial.component
        self.power = 1 if training.recipe.style.loss == "absolute" else 2
        sample = chunks(training.examples)[0]
        missed = training.labels(sample) - training.features.last(training.examples.take(sample))
        naive = mean_present(np.abs(missed.astype(np.float64)) ** self.power, (0, 1))
        weights = np.zeros_like(naive)
        for leads in bands(len(naive)).values():
            weights[leads] += 1 / len(naive[leads]) / np.fmax(mean_present(naive[leads], 0), 0.05**self.power)
        self.weights = torch.as_tensor(
            weights * len(naive) / len(bands(len(naive))), dtype=torch.float32, device=device()
        )

    def __call__(
        self, network: Network, part: Part, which: slice | Indices, random: np.random.Generator | None = None
    ) -> tuple[Tensor, Tensor]:
        """The summed loss, and how many labels it covers."""
        labels = torch.as_tensor(part.labels(which, self.component), device=device())
        known = ~labels.isnan()
        inputs = inputs_of(self.recipe, part.batch(which, random), part.bench.horizon, self.component)
        error = (network(*tensors(inputs)) - labels.nan_to_num()).abs()
        return ((error if self.power == 1 else error.square()) * self.weights * known).sum(), known.sum()


class NeuralPredictor:
    def __init__(self, member: Member, shape: Shape, example: Batch, weights: Arrays, adjacency: Floats):
        self.recipe, self.horizon, self.networks = member.recipe, shape.horizon, list[Network]()
        for place, component in enumerate(self.recipe.components):
            settings = member.settings[place % len(member.settings)]
            network = Network(
                self.recipe, settings, shape, self.inputs(example.take(slice(1)), component), adjacency
            )
            network.load_state_dict(
                {name: torch.tensor(array) for name, array in under(f"{place}.", weights).items()}
            )
            self.networks.append(network.eval())

    def inputs(self, batch: Batch, component: int | None) -> Inputs:
        return inputs_of(self.recipe, batch, self.horizon, component)

    def __call__(self, batch: Batch) -> Singles:
        pairs = zip(self.networks, self.recipe.components, strict=True)
        with torch.no_grad():
            forecasts = [network(*tensors(self.inputs(batch, component))) for network, component in pairs]
        return torch.stack(forecasts).sum(dim=0).cpu().numpy()

    def attention(self) -> Floats | None:
        layers = [
            layer
            for network in self.networks
            for layer in network.modules()
            if isinstance(layer, GraphAttention)
        ]
        if not layers:
            return None
        return (
            torch.stack([layer.weights.mean(dim=(0, 1)) for layer in layers])
            .mean(dim=0)
            .double()
            .cpu()
            .numpy()
        )
