import { firstPage, get, segment, send } from "../api.js";
import { dayCards } from "../days.js";
import { action, card, columns, empty, field, filtered, h, link, loaded, note, notice, row, select, table } from "../dom.js";
import { HOUR, POLLUTANTS, label, labelled, number, sentence, wallTime, when, withUnit } from "../format.js";
import { ACCENT, INK, WARM, axis, band, line, plot } from "../plots.js";
import { heading, noReadings, skillTable } from "./parts.js";

const SPANS = [["7", "A week"], ["30", "A month"], ["365", "A year"], ["", "Everything"]];
const WEATHER = { used: "with a weather forecast", partial: "with a weather forecast for its first hours", fallback: "without its weather forecast", none: "without a weather forecast" };

const daysBefore = (time, days) => new Date(Date.parse(time) - days * 24 * HOUR).toISOString();

export default async function stationPage(app, id) {
  const station = app.stations.find((each) => each.id === id);
  if (!station) return empty("There is no such station. ", link("Go to the overview.", "overview"));
  const path = `forecasts/${segment(id)}`;
  const { last_seen } = await get(`stations/${segment(id)}/status`);
  const forecast = last_seen && (await get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error))));
  if (!forecast) return [heading(station.name), last_seen ? empty("The first forecast follows the first finished hour.") : noReadings(app)];

  const variables = labelled([...Object.keys(POLLUTANTS).filter((name) => forecast.hours[0][name]), "aqi"]);
  const { name, version } = forecast.model;
  return [
    heading(station.name, "Forecast from ", when(forecast.origin, station.timezone), ` by ${version ? `${name}, version ${version}` : "the untrained baseline"}, ${WEATHER[forecast.weather.status]}.`),
    forecast.stale && notice(h("strong", {}, "This forecast is stale. "), "The station's last usable reading is from ", when(forecast.last_observed, station.timezone), "."),
    card("Daily outlook", loaded(async () => dayCards((await get(`${path}/days`)).days, app.standardOf(forecast.standard), { withRisks: true, stale: forecast.stale }))),
    card("Observed and forecast", filtered([field("Variable", select("variable", variables)), field("History", select("days", SPANS))], (choice) => course(station, forecast, choice))),
    card("How past forecasts fared", filtered(field("Pollutant", select("variable", variables.slice(0, -1))), (choice) => pastForecasts(station, forecast, choice))),
    columns(card("Flagged readings", loaded(() => flags(station, last_seen))), takeaway(station)),
  ];
}

async function observations(station, variable, from) {
  const { start, step_hours, mean, low, high } = await get("series", { station: station.id, variable, from });
  const times = mean.map((_, place) => wallTime(Date.parse(start) + place * step_hours * HOUR, station.timezone));
  return step_hours === 1
    ? [line("Observed", times, mean, INK)]
    : [band("Observed range", times, low, high, "#17262b22"), line(`Observed, ${step_hours}-hour means`, times, mean, INK)];
}

const overTime = (station, variable) => ({ xaxis: axis(`${station.timezone} time`), yaxis: axis(withUnit(variable), { rangemode: "tozero" }), showlegend: true, hovermode: "x unified" });

async function course(station, forecast, { variable, days }) {
  const times = forecast.hours.map((hour) => wallTime(hour.time, station.timezone));
  const level = (name) => forecast.hours.map((hour) => hour[variable][name]);
  const traces = [
    ...(await observations(station, variable, days && daysBefore(forecast.last_observed ?? forecast.origin, days))),
    ...(variable === "aqi" ? [] : [band("90% interval", times, level("q05"), level("q95"), "#0b647020")]),
    band("80% interval", times, level("q10"), level("q90"), "#0b647038"),
    line("Forecast", times, level(variable === "aqi" ? "value" : "q50"), ACCENT, "dot"),
  ];
  return plot(`${label(variable)}, observed and forecast`, traces, { ...overTime(station, variable), tall: true });
}

async function pastForecasts(station, forecast, { variable }) {
  const from = daysBefore(forecast.origin, 14);
  const [scores, past] = await Promise.all([
    firstPage("verification", { station: station.id, from: daysBefore(forecast.origin, 30) }),
    firstPage(`forecasts/${segment(station.id)}/history`, { from, to: daysBefore(forecast.origin, 1), lead: 24, limit: 1000 }),
  ]);
  const hours = past.map((each) => each.hours[0]);
  const earlier = { name: "Forecast a day earlier", x: hours.map((hour) => wallTime(hour.time, station.timezone)), y: hours.map((hour) => hour[variable]?.q50), mode: "markers", marker: { color: WARM } };
  return [
    hours.length > 0 && plot("Forecasts from a day earlier, beside what was observed", [...(await observations(station, variable, from)), earlier], overTime(station, variable)),
    skillTable(scores.filter((each) => each.pollutant === variable), { withPollutant: false }),
    note("Over the last 30 days. Persistence repeats the last reading."),
  ];
}

async function flags(station, newest) {
  const found = await firstPage("flags", { station: station.id, from: daysBefore(newest, 30), limit: 10000 });
  const rows = found.slice(-200).reverse().map((each) => [when(each.time, station.timezone), each.variable in POLLUTANTS ? withUnit(each.variable) : label(each.variable), number(each.value, 1), sentence(each.flag)]);
  return [table(["Time", "Variable", "Value", "Flag"], rows, "None in the last 30 days of readings."), note("Flagged values are kept, but no index or forecast uses them.")];
}

function takeaway(station) {
  const download = (name, path, query) => async () => {
    const href = URL.createObjectURL(await (await send("GET", path, { query, accept: "text/csv" })).blob());
    h("a", { href, download: `${station.id}-${name}.csv` }).click();
    URL.revokeObjectURL(href);
  };
  const src = new URL(`widget?${new URLSearchParams({ station: station.id })}`, location.href);
  return card(
    "Take it with you",
    row(action("Readings as CSV", download("readings", "readings", { station: station.id })), action("Forecast as CSV", download("forecast", `forecasts/${segment(station.id)}`))),
    note("For your own site, once the operator has made this network public:"),
    h("code", {}, `<iframe src="${src}" title="Air-quality forecast" width="100%" height="380"></iframe>`),
  );
}
