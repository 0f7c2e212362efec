"""Every recipe's network: an encoder over time, then optionally a graph, then a head."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from shared.modelling.budgets import Settings
from shared.modelling.learners.heads import BlendHead, Decoder
from shared.modelling.learners.inputs import Inputs
from shared.modelling.learners.layers import Encoder, GraphAttention, GraphConvolution
from shared.modelling.recipes import Recipe
from shared.readings.trailing import Floats

IDENTITY_WIDTH = 8
# Hiding the identity now and then teaches the network to serve a station that it has never seen.
ANONYMOUS_SHARE = 0.2


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensors(inputs: Inputs) -> list[Tensor]:
    return [torch.as_tensor(array, device=device()) for array in inputs]


class Shape(NamedTuple):
    horizon: int
    targets: int
    known_stations: int


class Network(nn.Module):
    def __init__(self, recipe: Recipe, settings: Settings, shape: Shape, example: Inputs, adjacency: Floats):
        super().__init__()
        self.horizon, self.targets = shape.horizon, shape.targets
        self.noise, self.dropping = settings.noise, settings.dropout
        self.by_variable = recipe.mixing is not None and recipe.graph == "variables"
        self.in_context, self.is_linear = recipe.style.features == "context", recipe.encoder == "none"
        self.adjacency = torch.as_tensor(adjacency, dtype=torch.float32, device=device())
        if self.is_linear:
            self.blend = BlendHead(0, example)
            self.to(device())
            return

        self.encoder = Encoder(recipe.encoder, example.sequence.shape[-1], settings.widths)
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
            state += IDENTITY_WIDTH + example.slower[0, 0].size + example.overview.shape[-1]
            self.hidden = nn.Sequential(
                nn.Linear(state, settings.hidden), nn.GELU(), nn.Dropout(self.dropping)
            )
            self.blend = BlendHead(settings.hidden, example, self.dropping)
            self.decoder = Decoder(settings.hidden, example) if recipe.outside else None
        else:
            self.linear = nn.Linear(state, shape.horizon * self.targets)
        self.to(device())

    def forward(
        self,
        sequence: Tensor,
        identity: Tensor,
        present: Tensor,
        slower: Tensor,
        overview: Tensor,
        own: Tensor,
        anchors: Tensor,
        cycles: Tensor,
        prior: Tensor,
        ahead: Tensor,
    ) -> Tensor:
        """From the arrays of `Inputs` to scaled forecasts, (example, node, lead, target)."""
        if self.is_linear:
            return cast(Tensor, prior + self.blend(None, own, anchors, cycles))
        if self.training and self.in_context:
            # A year holds only some fifty spells of weather, which a network would otherwise learn by heart.
            sequence = sequence * self._factors(sequence[:, :, :1]) + self.noise / 2 * torch.randn_like(
                sequence[:, :, :1]
            )
            slower = slower + self.noise * torch.randn_like(slower)
            overview, own = overview * self._factors(overview), functional.dropout(own, self.dropping / 2)
            identity = identity * (torch.rand(identity.shape, device=identity.device) > ANONYMOUS_SHARE)
        state = self._encode(sequence, present)
        if not self.in_context:
            return cast(Tensor, self.linear(state).unflatten(-1, (self.horizon, self.targets)))
        state = self.hidden(torch.cat([state, self.identity(identity), slower.flatten(2), overview], dim=-1))
        own = torch.cat([own, slower[:, :, : self.targets]], dim=-1)
        forecast: Tensor = prior + self.blend(state, own, anchors, cycles)
        return forecast + self.decoder(state, ahead, anchors, cycles, prior) if self.decoder else forecast

    def _factors(self, like: Tensor) -> Tensor:
        return functional.dropout(torch.exp(self.dropping * torch.randn_like(like)), self.dropping)

    def _encode(self, sequence: Tensor, present: Tensor) -> Tensor:
        state: Tensor = self.encoder(sequence.flatten(0, 1)).view(*sequence.shape[:2], -1)
        if self.graph:
            # Silent stations send nothing, and every node keeps its self-loop.
            loops = torch.eye(len(self.adjacency), device=present.device)
            edges = loops + (
                self.adjacency[None] if self.by_variable else self.adjacency * present[:, None, :]
            )
            for layer in self.graph:
                # Without the skip, smoothing would erase a station's own level.
                state = state + self.dropout(layer(state, edges))
        return state[:, None, : self.targets].flatten(2) if self.by_variable else state
