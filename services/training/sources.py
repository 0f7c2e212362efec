"""What training gets from the analysis and decomposition services."""

import numpy as np

from shared import packing
from shared.modelling.features import ModeRequest
from shared.modelling.learners.base import Report
from shared.modelling.options import TrainingOptions
from shared.readings.trailing import Singles
from shared.web import internal
from shared.web.messages import DatasetRequest, WindowsHeader

DECOMPOSITIONS_PER_REQUEST = 16_384


def fetch_dataset(network: str, options: TrainingOptions) -> bytes:
    request = DatasetRequest(network=network, targets=options.targets, inputs=options.wanted_inputs)
    return internal.post("analysis", "/datasets", request.model_dump_json().encode(), "application/json")


def fetch_modes(request: ModeRequest, report: Report) -> Singles:
    header = WindowsHeader(spec=request.spec, keep=request.keep)
    size = DECOMPOSITIONS_PER_REQUEST // request.spec.passes
    tails = []
    for first in range(0, len(request.ends), size):
        report(0)
        some = request._replace(
            rows=request.rows[first : first + size], ends=request.ends[first : first + size]
        )
        body = packing.pack(header, {"windows": some.windows()})
        reply = internal.post("decomposition", "/windows", body, packing.MEDIA_TYPE)
        tails.append(packing.unpack(reply, WindowsHeader)[1]["tails"])
    return np.concatenate(tails)
