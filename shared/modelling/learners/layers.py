"""The parts that networks are built from."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shared.modelling.recipes import STEPS

CONVOLUTION_CHANNELS = 64
KERNEL = 3


class Encoder(nn.Module):
    """From (sequence, step, input) to one state for each sequence."""

    def __init__(self, kind: str, inputs: int, widths: tuple[int, ...]):
        super().__init__()
        self.front, self.recurrent = nn.Sequential(), nn.ModuleList()
        if kind == "flat":
            self.front.extend([nn.Flatten(), nn.Linear(inputs * STEPS, widths[0]), nn.ReLU()])
            self.width = widths[0]
            return
        if kind == "cnn-gru":
            self.front.extend([CausalConvolution(inputs), CausalConvolution(CONVOLUTION_CHANNELS)])
            inputs = CONVOLUTION_CHANNELS
        cell = nn.LSTM if kind.endswith("lstm") else nn.GRU
        for width in widths:
            self.recurrent.append(cell(inputs, width, batch_first=True, bidirectional=kind == "bilstm"))
            inputs = width * (2 if kind == "bilstm" else 1)
        self.width = inputs

    def forward(self, steps: Tensor) -> Tensor:
        outputs: Tensor = self.front(steps)
        if not self.recurrent:
            return outputs
        for layer in self.recurrent:
            outputs, final = layer(outputs)
        hidden: Tensor = final[0] if isinstance(final, tuple) else final
        return hidden.transpose(0, 1).flatten(1)


class CausalConvolution(nn.Module):
    def __init__(self, inputs: int):
        super().__init__()
        self.convolution = nn.Conv1d(inputs, CONVOLUTION_CHANNELS, KERNEL)

    def forward(self, steps: Tensor) -> Tensor:
        return torch.relu(
            self.convolution(functional.pad(steps.transpose(-1, -2), (KERNEL - 1, 0)))
        ).transpose(-1, -2)


class GraphConvolution(nn.Module):
    """Kipf and Welling, 2017. `edges` is (example, node, node), with self-loops."""

    def __init__(self, width: int):
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, states: Tensor, edges: Tensor) -> Tensor:
        return torch.relu(self.linear(normalised(edges) @ states))


def normalised(edges: Tensor) -> Tensor:
    scale = edges.sum(dim=-1).rsqrt()
    return scale[..., :, None] * edges * scale[..., None, :]


class GraphAttention(nn.Module):
    """Veličković and others, 2018. Heads are concatenated, or averaged in the last layer."""

    def __init__(self, width: int, heads: int, *, last: bool):
        super().__init__()
        self.heads, self.last = heads, last
        size = width if last else width // heads
        self.linear = nn.Linear(width, heads * size, bias=False)
        self.scorers = nn.Parameter(torch.randn(heads, size, 2) / size**0.5)
        self.weights = torch.empty(0)  # of the latest call, (example, head, node, neighbour)

    def forward(self, states: Tensor, edges: Tensor) -> Tensor:
        messages = self.linear(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        own, neighbour = (messages @ self.scorers).unbind(-1)
        scores = functional.leaky_relu(own[..., :, None] + neighbour[..., None, :], 0.2)
        weights = scores.masked_fill(edges[:, None] == 0, -torch.inf).softmax(dim=-1)
        self.weights = weights.detach()
        gathered = (weights @ messages).transpose(1, 2)
        return functional.elu(gathered.mean(dim=2) if self.last else gathered.flatten(2))
