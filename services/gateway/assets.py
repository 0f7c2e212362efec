"""Where the console's files are."""

from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path


@cache
def assets() -> dict[str, Path]:
    """By their paths under /console/. The libraries come from their own packages."""
    own = Path(str(files("services.gateway") / "console"))
    leaflet = Path(str(files("xstatic.pkg.leaflet") / "data"))
    return {path.relative_to(own).as_posix(): path for path in own.rglob("*.*")} | {
        "plotly.js": Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))),
        "leaflet.js": leaflet / "leaflet.js",
        "leaflet.css": leaflet / "leaflet.css",
    }
