"""The analyses as one HTML page, drawn by the console's own code."""

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment

from services.gateway.assets import assets

_MODULES = ("dom.js", "format.js", "plots.js", "analysis-cards.js", "calendar.js", "report.js")
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline' data:;
  style-src 'unsafe-inline'; img-src data: blob:">
<title>Air-quality report</title>
<style>{{ style | safe }}</style>
<script type="application/json" id="analyses">{{ analyses | tojson }}</script>
<script type="importmap">{{ {"imports": modules} | tojson }}</script>
<script>{{ plotly | safe }}</script>
<script type="module">import "report.js";</script>
<main></main>
</html>
"""


def report_page(analyses: Sequence[object]) -> str:
    def text(name: str) -> str:
        return assets()[name].read_text(encoding="utf-8")

    # A module in a data URL has no folder, so its neighbours are found by the import map.
    sources = {name: text(name).replace('from "./', 'from "').encode() for name in _MODULES}
    modules = {
        name: f"data:text/javascript;base64,{b64encode(source).decode()}" for name, source in sources.items()
    }
    page = Environment(autoescape=True).from_string(_PAGE)
    page.environment.policies["json.dumps_kwargs"] = {}
    return page.render(
        analyses=analyses, modules=modules, style=text("console.css"), plotly=text("plotly.js")
    )
