"""The standards' ids, apart from their tables so that naming one is cheap."""

from typing import Literal

StandardId = Literal["cn-hj633-2012", "cn-hj633-2026", "us-epa-2024"]

# It gives an index from any one pollutant, so a new network's first sensor has one.
DEFAULT_STANDARD: StandardId = "us-epa-2024"
