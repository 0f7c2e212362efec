"""Arrays with a JSON header as bytes, for HTTP bodies and database rows. Reading them runs no code."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import numpy as safetensors

MEDIA_TYPE = "application/vnd.safetensors"
_HEADER = "header.json"

Arrays = dict[str, NDArray[Any]]


def pack(header: BaseModel, arrays: Mapping[str, NDArray[Any]]) -> bytes:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.save(
        contiguous | {_HEADER: np.frombuffer(header.model_dump_json().encode(), np.uint8)}
    )


def unpack[Header: BaseModel](data: bytes, header_type: type[Header]) -> tuple[Header, Arrays]:
    arrays = safetensors.load(data)
    return header_type.model_validate_json(arrays.pop(_HEADER).tobytes()), arrays


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
