"""A model's networks and trees as ONNX graphs."""

import json
import warnings
from io import BytesIO

import numpy as np
import torch
import xgboost
from onnx import TensorProto, helper

from shared.modelling.features import Batch, Examples, decompose_here
from shared.modelling.forecasting import adjacency_for, prepare
from shared.modelling.learners.inputs import Inputs
from shared.modelling.learners.network import Network, tensors
from shared.modelling.learners.neural import NeuralPredictor
from shared.modelling.learners.trees import boosters_by_target
from shared.modelling.model import Member, Model
from shared.modelling.predictors import load_member
from shared.packing import under
from shared.readings.cube import Cube
from shared.readings.stations import Station

OPSET = 17
_NODE_FIELDS = ("left_children", "right_children", "split_indices", "split_conditions")


def as_onnx(model: Model, stations: list[Station]) -> Model:
    """A graph model's edges are fixed for these stations."""
    description, ordered = model.description, tuple(sorted(stations, key=lambda station: station.id))
    blank = Cube(ordered, description.data_to, (), np.empty((len(ordered), 2, 0)))
    cube, features = prepare(model, blank)
    examples = Examples.at(np.arange(2), len(ordered), joined=description.recipe.joins_stations)
    example = features.batch(
        examples, features.modes(examples, description.recipe.decomposition, decompose_here)
    )
    arrays = {name: array for name, array in model.arrays.items() if not name.startswith("weights.")}
    for place, member in enumerate(description.members):
        for number, graph in enumerate(_graphs(model, member, f"weights.{place}.", cube, example)):
            arrays[f"weights.{place}.{number}"] = np.frombuffer(graph, np.uint8)
    return Model(description.but(runtime="onnx"), model.assessment, arrays)


def _graphs(model: Model, member: Member, prefix: str, cube: Cube, example: Batch) -> list[bytes]:
    weights = under(prefix, model.arrays)
    predictor = load_member(model.description, member, weights, adjacency_for(model, cube), example)
    if not isinstance(predictor, NeuralPredictor):
        return [_trees(boosters) for boosters in boosters_by_target(weights)]
    pairs = zip(predictor.networks, member.recipe.components, strict=True)
    return [_network(network, predictor.inputs(example, component)) for network, component in pairs]


def _network(network: Network, example: Inputs) -> bytes:
    file = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter keeps a recurrent layer as one operator, and needs no further package.
        torch.onnx.export(
            network,
            tuple(tensors(example)),
            file,  # type: ignore[arg-type]
            input_names=list(Inputs._fields),
            output_names=["forecast"],
            dynamic_axes={name: {0: "example"} for name in Inputs._fields},
            opset_version=OPSET,
            dynamo=False,
        )
    return file.getvalue()


def _trees(boosters: list[xgboost.Booster]) -> bytes:
    """The mean of the boosters, as one tree ensemble."""
    learners = [json.loads(booster.save_raw("json"))["learner"] for booster in boosters]
    trees = [tree for learner in learners for tree in learner["gradient_booster"]["model"]["trees"]]
    nodes = {name: np.concatenate([tree[name] for tree in trees]) for name in _NODE_FIELDS}
    sizes = [len(tree["left_children"]) for tree in trees]
    tree_ids, node_ids = (
        np.repeat(np.arange(len(trees)), sizes),
        np.concatenate([np.arange(size) for size in sizes]),
    )
    is_leaf = nodes["left_children"] < 0
    starts = [float(learner["learner_model_param"]["base_score"].strip("[]")) for learner in learners]
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["rows"],
        ["output"],
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=[float(np.mean(starts))],
        nodes_treeids=tree_ids.tolist(),
        nodes_nodeids=node_ids.tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LT").tolist(),
        nodes_featureids=nodes["split_indices"].tolist(),
        nodes_values=nodes["split_conditions"].tolist(),
        nodes_truenodeids=nodes["left_children"].clip(0).tolist(),
        nodes_falsenodeids=nodes["right_children"].clip(0).tolist(),
        target_treeids=tree_ids[is_leaf].tolist(),
        target_nodeids=node_ids[is_leaf].tolist(),
        target_ids=[0] * int(is_leaf.sum()),
        target_weights=(nodes["split_conditions"][is_leaf] / len(boosters)).tolist(),
    )
    rows = helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, boosters[0].num_features()])
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, [None, 1])
    versions = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph([ensemble], "trees", [rows], [output])
    return bytes(helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())
