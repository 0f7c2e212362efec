"""From a network's state to corrections of the prior forecast, for all leads at once."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shared.modelling.learners.inputs import Inputs
from shared.modelling.recipes import STEPS


def _silent(inputs: int, outputs: int) -> nn.Linear:
    """It starts at zero, so that training starts from the prior forecast."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class BlendHead(nn.Module):
    """A blend of the anchors and cycles, whose weights vary smoothly over the leads through a small basis.

    With no state the weights are constants, which makes it a linear model.
    """

    DECAY_HOURS = (0.7, 2, 6, 18, 54)
    # How freely the state may move each basis function. Far leads have few independent examples.
    FREEDOM = (0.04, 1, 1, 1, 0.2, 0.04, 0.04, 0.04, 0.04, 0.04)

    def __init__(self, state: int, example: Inputs, dropout: float = 0.0):
        super().__init__()
        horizon, targets = example.prior.shape[-2:]
        lead = torch.arange(1.0, horizon + 1)
        decays = [torch.exp((1 - lead) / hours) for hours in self.DECAY_HOURS]
        waves = [wave(2 * torch.pi * lead / period) for period in (24, 12) for wave in (torch.sin, torch.cos)]
        self.basis = nn.Parameter(torch.stack([torch.ones(horizon), *decays, *waves], dim=1))
        self.freedom = nn.Buffer(0.1 * torch.tensor(self.FREEDOM)[:, None], persistent=False)
        self.same_hour = nn.Buffer(torch.arange(horizon) % STEPS, persistent=False)
        size = len(self.FREEDOM), example.anchors.shape[-1] + example.cycles.shape[2]
        self.common, self.by_target = (
            nn.Parameter(torch.zeros(size)),
            nn.Parameter(torch.zeros(targets, *size)),
        )
        if state:
            self.joint = _silent(state, targets * size[0] * size[1])
            # One network serves every target, and so learns from six times the examples.
            self.target, self.context = nn.Parameter(torch.zeros(targets, state)), nn.Linear(state, state)
            self.own = nn.Linear(example.own.shape[-1] + example.slower.shape[-1], state)
            self.shared = nn.Sequential(
                nn.GELU(),
                nn.Dropout(dropout),
                nn.Linear(state, state),
                nn.GELU(),
                _silent(state, size[0] * size[1]),
            )

    def forward(self, state: Tensor | None, own: Tensor, anchors: Tensor, cycles: Tensor) -> Tensor:
        weights = self.common + 0.3 * self.by_target  # (..., target, basis function, anchor)
        if state is not None:
            shared = self.shared(self.own(own) + self.target + self.context(state)[:, :, None])
            moves = self.joint(state).view_as(shared) + shared
            weights = weights + self.freedom * moves.view(*own.shape[:3], *self.common.shape)
        count, smooth = anchors.shape[-1], len(self.DECAY_HOURS) + 1
        levels = (weights[..., :count] * anchors[..., None, :]).sum(dim=-1) @ self.basis.T
        by_lead = weights[..., :smooth, count:].transpose(-1, -2) @ self.basis[:, :smooth].T
        daily = (by_lead * cycles.permute(0, 1, 4, 2, 3).index_select(-1, self.same_hour)).sum(dim=-2)
        return (levels + daily).transpose(-1, -2)


class Decoder(nn.Module):
    """An LSTM over the coming weather, calendar and declared inputs, a few hours to a step."""

    HOURS_PER_STEP = 3
    WIDTH = 64
    TERMS = 5

    def __init__(self, state: int, example: Inputs):
        super().__init__()
        self.horizon, self.targets = example.prior.shape[-2:]
        steps, features = example.ahead.shape[2] // self.HOURS_PER_STEP, example.ahead.shape[3]
        self.reader, self.start = (
            nn.Linear(self.HOURS_PER_STEP * features, self.WIDTH),
            nn.Linear(state, self.WIDTH),
        )
        self.position = nn.Parameter(torch.zeros(steps, self.WIDTH))
        self.recurrent = nn.LSTM(self.WIDTH, self.WIDTH, batch_first=True)
        self.writer = _silent(2 * self.WIDTH, self.HOURS_PER_STEP * self.TERMS * self.targets)
        self.same_hour = nn.Buffer(torch.arange(self.horizon) % STEPS, persistent=False)

    def forward(self, state: Tensor, ahead: Tensor, anchors: Tensor, cycles: Tensor, prior: Tensor) -> Tensor:
        grouped = ahead.reshape(-1, len(self.position), self.reader.in_features)
        steps = functional.gelu(
            self.reader(grouped) + self.position + self.start(state).flatten(0, 1)[:, None]
        )
        written: Tensor = self.writer(torch.cat([self.recurrent(steps)[0], steps], dim=-1))
        shift, *gains = written.view(*ahead.shape[:3], self.TERMS, self.targets)[:, :, : self.horizon].unbind(
            3
        )
        # Weather can end an episode, damp the daily cycle or clear the air whatever its usual level.
        scaled = (
            anchors[:, :, None, :, 0],
            anchors[:, :, None, :, 3],
            cycles[:, :, 0].index_select(2, self.same_hour),
        )
        return shift + gains[0] * scaled[0] + gains[1] * scaled[1] + gains[2] * scaled[2] + gains[3] * prior
