"""Writing the folder: the ONNX graphs, the rest of the model, and the very code that prepares inputs."""

import shutil
from importlib.metadata import version
from pathlib import Path

import polars as pl
from pydantic_core import to_json

import shared
from hazecast.export import runner
from hazecast.export.graphs import as_onnx
from shared.modelling.model import Model
from shared.readings.stations import Station

_LIBRARIES = ["numpy", "onnxruntime", "polars", "pydantic", "safetensors", "tzdata"]
_DECOMPOSITION_LIBRARIES = ["numba", "scipy"]
_SERVER_CODE = shutil.ignore_patterns(
    "__pycache__", "alerting", "analyses", "storage", "web", "queues.py", "settings.py"
)


def write_bundle(folder: Path, model: Model, stations: list[Station]) -> None:
    portable = as_onnx(model, stations)
    shutil.copytree(Path(shared.__file__).parent, folder / "shared", ignore=_SERVER_CODE)
    shutil.copy(runner.__file__, folder / "__main__.py")
    for name in [name for name in portable.arrays if name.startswith("weights.")]:
        (folder / f"{name}.onnx").write_bytes(portable.arrays.pop(name).tobytes())
    (folder / runner.MODEL_FILE).write_bytes(portable.to_bytes())
    rows = pl.DataFrame(
        [
            each.model_dump(exclude={"name"}) | {"calibrations": to_json(each.calibrations).decode()}
            for each in stations
        ],
        infer_schema_length=None,
    )
    rows.select(pl.col("id").alias("station"), pl.col("id").alias("name"), pl.exclude("id")).write_csv(
        folder / runner.STATIONS_FILE
    )
    libraries = _LIBRARIES + (_DECOMPOSITION_LIBRARIES if model.description.recipe.decomposition else [])
    (folder / "requirements.txt").write_text(
        "".join(f"{name}=={version(name)}\n" for name in sorted(libraries))
    )
