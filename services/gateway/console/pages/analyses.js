import { calendarCard, pollutantCards, scope } from "../analysis-cards.js";
import { firstPage, get, post } from "../api.js";
import { card, empty, field, filtered, h, input, link, loaded, note, select, table } from "../dom.js";
import { HOUR, POLLUTANTS, label, labelled, number, percent, wallTime, withUnit } from "../format.js";
import { drawMarks, placeOf, stationMap } from "../map.js";
import { ACCENT, INK, WARM, axis, bars, line, plain, plot } from "../plots.js";
import { heading, noReadings, stationChoices } from "./parts.js";

const VIEWS = { patterns: ["Patterns", patterns], decomposition: ["Decomposition", decomposition], drivers: ["What drives the forecast", drivers] };
const METHODS = ["vmd", "emd", "eemd", "ceemdan"].map((name) => [name, name.toUpperCase()]);

export default async function analyses(app, asked) {
  const view = Object.hasOwn(VIEWS, asked) ? asked : "patterns";
  const current = await firstPage("current", { network: app.network });
  const measured = Object.keys(POLLUTANTS).filter((name) => current.some((each) => name in each.values));
  const tabs = Object.entries(VIEWS).map(([name, [title]]) => Object.assign(link(title, "analyses", name), { ariaCurrent: name === view ? "page" : null }));
  return [heading("Analyses"), h("nav", { "aria-label": "Analyses" }, tabs), measured.length ? VIEWS[view][1](app, labelled(measured), current) : noReadings(app)];
}

/** The instant at which a local day begins. */
function midnight(date, zone, daysLater = 0) {
  const wall = Date.parse(date) + daysLater * 24 * HOUR;
  const corrected = (guess) => guess + wall - Date.parse(`${wallTime(guess, zone).replace(" ", "T")}Z`);
  return new Date(corrected(corrected(wall))).toISOString();
}

function patterns(app, pollutants) {
  const controls = [
    field("Place", select("station", [["", "All stations"], ...stationChoices(app)])),
    field("Pollutant", select("variable", pollutants)),
    field("First day", input("from", { type: "date" })),
    field("Last day", input("to", { type: "date" })),
  ];
  return filtered(controls, async ({ from, to, ...choice }) => {
    const data = await get("analyses", { ...choice, network: app.network, from: from && midnight(from, app.zone), to: to && midnight(to, app.zone, 1) });
    return [note(scope(data), ` ${percent(data.coverage)} of the hours have a value.`), calendarCard(data), pollutantCards(data)];
  });
}

function decomposition(app, pollutants, current) {
  const controls = [
    field("Station", select("station", stationChoices(app), current.find((each) => each.time).station)),
    field("Pollutant", select("variable", pollutants)),
    field("Method", select("method", METHODS)),
    field("Modes", input("modes", { type: "number", min: 2, max: 10, value: 5 })),
    field("Span", select("days", [["14", "Two weeks"], ["30", "A month"], ["90", "Three months"]], "30")),
  ];
  return filtered(controls, async ({ days, ...choice }) => {
    const newest = current.find((each) => each.station === choice.station)?.time;
    if (!newest) return empty("That station has no recent readings. Choose another.");
    const { start, modes, residual, periods, filled } = await post("decompositions", { ...choice, from: new Date(Date.parse(newest) - days * 24 * HOUR).toISOString() });
    const times = residual.map((_, place) => wallTime(Date.parse(start) + place * HOUR, app.zone));
    const whole = residual.map((rest, place) => modes.reduce((sum, mode) => sum + mode[place], rest));
    const cycle = (hours) => (hours == null ? "" : hours > 48 ? `, about ${number(hours / 24, 1)} days a cycle` : `, about ${number(hours, 1)} hours a cycle`);
    const parts = [[withUnit(choice.variable), whole, INK], ...modes.map((mode, place) => [`Mode ${place + 1}${cycle(periods[place])}`, mode, ACCENT]), ["Residual", residual, WARM]];
    const strips = parts.map(([title, values, colour]) => {
      const strip = plot(title, [{ ...line("", times, values, colour), line: { color: colour, width: 1.3 } }], { margin: { l: 48, r: 8, t: 4, b: 8 }, yaxis: { nticks: 4 } });
      strip.style.height = "130px";
      return [h("h3", {}, title), strip];
    });
    return card("The series as a sum of modes", note(`In µg/m³ and ${app.zone} time, with ${filled.length} hours interpolated. These modes draw on the whole span; a forecast uses only earlier hours.`), strips);
  });
}

function drivers(app) {
  return loaded(async () => {
    const versions = await firstPage("models", { network: app.network });
    if (!versions.length) return empty("This needs a trained model. ", link("Go to the models.", "models"));
    const choices = versions.map(({ version, name, live }) => [version, `${version}: ${name}${live ? " (live)" : ""}`]);
    return filtered(field("Model version", select("version", choices, versions.find((each) => each.live)?.version)), async ({ version }) => {
      const { importance, attention } = await get(`models/${version}/explanation`);
      return [importanceCard(importance), attentionCard(app, attention)];
    });
  });
}

function importanceCard(importance) {
  const ranked = Object.entries(importance).sort((a, b) => a[1] - b[1]);
  const trace = bars(ranked.map(([, share]) => share), ranked.map(([name]) => plain(label(name))), { orientation: "h" });
  return card(
    "What the model relies on",
    ranked.length ? plot("Importance of each input", [trace], { xaxis: axis("Growth in validation error when shuffled", { tickformat: ".0%", showgrid: true }), yaxis: { showgrid: false, dtick: 1 }, tall: ranked.length > 9 }) : empty("This model has no inputs to rank."),
  );
}

function attentionCard(app, attention) {
  const title = "Attention between stations";
  const nodes = attention?.nodes.map((id) => app.stations.find((station) => station.id === id));
  if (!nodes?.some(Boolean)) return card(title, empty("This version has no attention between stations. Choose or train gcn-att or eemd-gru-gcn-att."));
  const stations = nodes.filter(Boolean);
  return card(title, filtered(field("Forecast for", select("station", stations.map(({ id, name }) => [id, name]))), ({ station: id }) => {
    const own = nodes.findIndex((station) => station?.id === id);
    const sources = nodes.map((station, place) => ({ station, weight: attention.weights[own][place] })).filter(({ station, weight }) => station && weight > 0).sort((a, b) => b.weight - a.weight);
    const map = stationMap(app.session, [nodes[own], ...sources.map(({ station }) => station)], (view, layer) => {
      for (const { station, weight } of sources.slice(0, 20)) {
        L.polyline([nodes[own], station].map(placeOf), { color: ACCENT, opacity: 0.55, weight: (5 * weight) / sources[0].weight, interactive: false }).addTo(layer);
      }
      drawMarks(view, layer, sources.map(({ station, weight }) => ({ station, colour: station.id === id ? WARM : ACCENT, text: percent(weight), title: `${station.name}: ${percent(weight)}` })));
    });
    return h("div.with-side", {}, map, table(["Draws on", "Mean attention"], sources.slice(0, 50).map(({ station, weight }) => [station.name, `${number(100 * weight, 1)}%`])));
  }));
}
