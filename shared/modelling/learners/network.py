"""Every recipe's network: an encoder over time, then optionally a graph, then a head."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from shared.modelling.budgets import Settings
from shared.modelling.features import Batch
from shared.modelling.learners.layers import BlendHead, Encoder, GraphAttention, GraphConvolution
from shared.modelling.recipes import Recipe
from shared.readings.trailing import Floats

IDENTITY_WIDTH = 8
# Hiding the identity now and then teaches the network to serve a station that it has never seen.
ANONYMOUS_SHARE = 0.2


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Shape(NamedTuple):
    horizon: int
    known_stations: int
    example: Batch  # any batch, for the sizes of its arrays


class Network(nn.Module):
    def __init__(
        self, recipe: Recipe, settings: Settings, shape: Shape, component: int | None, adjacency: Floats
    ):
        super().__init__()
        self.component, self.horizon = component, shape.horizon
        self.targets = shape.example.profile.shape[-1]
        self.by_variable = recipe.mixing is not None and recipe.graph == "variables"
        self.in_context = recipe.style.features == "context"
        self.adjacency = torch.as_tensor(adjacency, dtype=torch.float32, device=device())

        inputs = self._node_inputs(*_tensors(shape.example)[:4]).shape[-1]
        self.encoder = Encoder(recipe.encoder, inputs, settings.widths)
        width, layers = self.encoder.width, settings.graph_layers if recipe.mixing else 0
        self.graph = nn.ModuleList(
            GraphAttention(width, settings.heads, last=layer == layers - 1)
            if recipe.mixing == "attention"
            else GraphConvolution(width)
            for layer in range(layers)
        )
        self.dropout = nn.Dropout(0.1)
        state = width * (self.targets if self.by_variable else 1)
        if self.in_context:
            self.identity = nn.Embedding(shape.known_stations + 1, IDENTITY_WIDTH)
            nn.init.normal_(self.identity.weight, std=0.1)
            state += (
                IDENTITY_WIDTH + shape.example.summary[0, 0, :, 1:].size + shape.example.calendar.shape[-1]
            )
            self.blend = BlendHead(state, shape.horizon, self.targets, whole_series=component is None)
        else:
            self.linear = nn.Linear(state, shape.horizon * self.targets)
        self.to(device())

    def forward(self, batch: Batch) -> Tensor:
        """Scaled forecasts, (example, node, lead, target)."""
        steps, modes, calendar, summary, profile, identity, present = _tensors(batch)
        inputs = self._node_inputs(steps, modes, calendar, summary)
        state: Tensor = self.encoder(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2])
        if self.graph:
            edges = self._edges(present)
            for layer in self.graph:
                # Without the skip, smoothing would erase a station's own level.
                state = state + self.dropout(layer(state, edges))
        if self.by_variable:
            state = state[:, None, : self.targets].flatten(2)
        if not self.in_context:
            return cast(Tensor, self.linear(state).unflatten(-1, (self.horizon, self.targets)))
        if self.training:
            identity = identity * (torch.rand(identity.shape, device=identity.device) > ANONYMOUS_SHARE)
        # The slow mean itself is left out: it tells the date, and so lets the network memorise episodes.
        trends = summary[..., 1:].flatten(2)
        state = torch.cat([state, self.identity(identity), trends, calendar[:, :, -1]], dim=-1)
        steps = steps[..., : self.targets, :]
        own = steps[..., 0] if self.component is None else modes[..., self.component]
        return cast(Tensor, self.blend(state, own, steps, summary[:, :, : self.targets, 0], profile))

    def _node_inputs(self, steps: Tensor, modes: Tensor, calendar: Tensor, summary: Tensor) -> Tensor:
        """(example, node, step, input), where a node is a station or, on a graph of variables, a variable."""
        steps = steps.clone()
        if self.in_context:
            steps[..., 0] -= summary[:, :, None, :, 0]
            modes = modes - modes.mean(dim=2, keepdim=True)
        if self.component is not None:
            steps[..., : self.targets, 0], modes = modes[..., self.component], modes[..., :0]
        if not self.by_variable:
            return torch.cat([steps.flatten(3), modes.flatten(3), calendar], dim=-1)
        variables = steps.shape[3]
        modes = functional.pad(modes, (0, 0, 0, variables - self.targets))
        calendar = calendar[..., None, :].expand(-1, -1, -1, variables, -1)
        return torch.cat([steps, modes, calendar], dim=-1)[:, 0].transpose(1, 2)

    def _edges(self, present: Tensor) -> Tensor:
        """Silent stations send nothing, and every node keeps its self-loop."""
        loops = torch.eye(len(self.adjacency), device=present.device)
        return loops + self.adjacency * (present[:, None, :] | self.by_variable)


def _tensors(batch: Batch) -> list[Tensor]:
    return [torch.as_tensor(array, device=device()) for array in batch]
