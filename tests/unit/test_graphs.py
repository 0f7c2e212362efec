import numpy as np
import pytest
import torch

from shared.modelling.graphs import NEIGHBOURS, build_graph
from shared.modelling.learners.layers import GraphAttention, normalised
from tests.cities import city_cube

PATH = torch.tensor([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])


def test_graph_convolution_on_a_path_of_three():
    smoothed = normalised(PATH) @ torch.tensor([10.0, 20, 40])
    assert smoothed.tolist() == pytest.approx([13.164966, 27.079081, 28.164966])


def test_attention_is_shared_among_neighbours_only():
    layer = GraphAttention(8, heads=2, last=False)
    layer(torch.randn(1, 3, 8), PATH[None])
    torch.testing.assert_close(layer.weights.sum(dim=-1), torch.ones(1, 2, 3))
    assert not layer.weights[..., PATH == 0].any()


@pytest.mark.parametrize("kind", ["distance", "correlation"])
@pytest.mark.parametrize("stations", [1, 2, 20])
def test_station_graphs_are_symmetric_and_join_the_nearest(kind, stations):
    graph = build_graph(kind, city_cube(days=5, stations=stations), targets=6)
    np.testing.assert_allclose(graph, graph.T)
    assert not graph.diagonal().any()
    assert ((graph > 0).sum(axis=1) >= min(NEIGHBOURS, stations - 1)).all()


def test_the_graph_of_variables_is_weighted_by_correlation():
    cube = city_cube(days=10, stations=1).select(["pm25", "o3"])
    complete = cube.values[0, ~np.isnan(cube.values[0]).any(axis=1)]
    assert build_graph("variables", cube, 2)[0, 1] == pytest.approx(abs(np.corrcoef(complete.T)[0, 1]))
