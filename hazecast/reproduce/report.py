"""A report as one HTML file with nothing to fetch."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from io import BytesIO
from statistics import fmean

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from hazecast.reproduce.experiment import Run, Way

WAYS = (
    f"Each decomposition model appears three ways. “{Way.LEAKING}” decomposes training and test hours "
    "together, so every input already holds the values that it is meant to predict; no live system can do "
    f"that. “{Way.LIVE}” feeds the same weights the decomposition of the last 168 hours only. "
    f"“{Way.CAUSAL}” is trained and tested on such trailing windows. Only the last two are forecasts."
)


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Plot:
    figure: Figure
    caption: str

    @property
    def source(self) -> str:
        image = BytesIO()
        self.figure.savefig(image, format="png", dpi=110)
        return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"


class Section:
    def __init__(self, title: str, *parts: str | Table | Plot):
        self.title, self.parts = title, parts


def cost_section(models: Sequence[Sequence[Run]], remark: str) -> Section:
    """A row for each model, averaged over its runs."""
    rows = [
        (
            runs[0].label,
            round(fmean(run.model.description.parameters for run in runs)),
            round(fmean(run.tuning_seconds for run in runs)),
            fmean(run.training_seconds for run in runs),
            round(fmean(1000 * (run.latency_seconds or 0) for run in runs)),
        )
        for runs in models
    ]
    return Section(
        "Parameters and timings",
        "Causal models on one core. Training leaves out decomposing. Latency is from readings to every "
        "station's forecast, with loading the weights and decomposing. A tree model's parameters are its "
        "nodes.",
        remark,
        Table(["model", "parameters", "tuning, s", "training, s", "latency, ms"], rows),
    )


def _cell(value: object) -> str:
    if isinstance(value, float):
        return (
            f"{value:,.2f}" if abs(value) >= 10 else f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.2g}"
        )
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def render(title: str, sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("hazecast.reproduce", "."), autoescape=True, trim_blocks=True
    )
    environment.filters["cell"] = _cell
    template = environment.get_template("report.html")
    return template.render(title=title, sections=sections, leaking=Way.LEAKING, version=version("hazecast"))
