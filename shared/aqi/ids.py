"""The standards' ids, apart from their tables so that naming one is cheap."""

from typing import Literal

StandardId = Literal[
    "us-epa-2024",
    "cn-hj633",
    "cn-hj633-2012",
    "cn-hj633-2026",
    "eea-2024",
    "eea-legacy",
    "uk-daqi",
    "in-naqi",
    "vn-aqi-2019",
    "ca-aqhi",
    "ca-aqhi-plus",
]

# It gives an index from any one pollutant, so a new network's first sensor has one.
DEFAULT_STANDARD: StandardId = "us-epa-2024"
