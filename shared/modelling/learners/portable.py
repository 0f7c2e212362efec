"""Running a model's members from ONNX graphs, with neither torch nor XGBoost."""

from functools import partial

import numpy as np
import onnxruntime

from shared.modelling.features import Batch
from shared.modelling.learners.base import Predictor
from shared.modelling.learners.inputs import inputs_of
from shared.modelling.learners.tree_rows import TreePredictor
from shared.modelling.recipes import Recipe
from shared.packing import Arrays
from shared.readings.trailing import Singles


def _run(session: onnxruntime.InferenceSession, **arrays: Singles) -> Singles:
    # A graph leaves out the inputs that its network ignores.
    given = {wanted.name: arrays[wanted.name] for wanted in session.get_inputs()}
    return np.asarray(session.run(None, given)[0])


class _Networks:
    def __init__(self, recipe: Recipe, horizon: int, sessions: list[onnxruntime.InferenceSession]):
        self.recipe, self.horizon, self.sessions = recipe, horizon, sessions

    def __call__(self, batch: Batch) -> Singles:
        forecasts = [
            _run(session, **inputs_of(self.recipe, batch, self.horizon, component)._asdict())
            for session, component in zip(self.sessions, self.recipe.components, strict=True)
        ]
        return np.asarray(np.sum(forecasts, axis=0))

    def attention(self) -> None:
        return None


def load_portable(recipe: Recipe, horizon: int, graphs: Arrays) -> Predictor:
    """`graphs` are numbered by component for networks, and by target for trees."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    sessions = [
        onnxruntime.InferenceSession(graphs[str(place)].tobytes(), options) for place in range(len(graphs))
    ]
    if recipe.learner == "network":
        return _Networks(recipe, horizon, sessions)

    def outputs(session: onnxruntime.InferenceSession, rows: Singles) -> Singles:
        return _run(session, rows=rows)

    return TreePredictor(recipe, horizon, [partial(outputs, session) for session in sessions])
