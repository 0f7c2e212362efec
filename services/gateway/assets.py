"""Where the console's files are."""

from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path


@cache
def assets() -> dict[str, Path]:
    """By their paths under /console/. The libraries come from their own packages."""
    own, plotly = Path(str(files("services.gateway") / "console")), find_spec("plotly")
    leaflet = Path(str(files("xstatic.pkg.leaflet") / "data"))
    assert plotly and plotly.origin
    return {path.relative_to(own).as_posix(): path for path in own.rglob("*.*")} | {
        "plotly.js": Path(plotly.origin).parent / "package_data" / "plotly.min.js",
        "leaflet.js": leaflet / "leaflet.js",
        "leaflet.css": leaflet / "leaflet.css",
    }
