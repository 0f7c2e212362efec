// The descriptive analyses, for the console and for the report.

import { calendar } from "./calendar.js";
import { card, columns, empty, h, note, table, tag } from "./dom.js";
import { AVERAGES, UNIT, counted, label, number, percent, wallTime, withUnit } from "./format.js";
import { ACCENT, RAMP, WARM, axis, band, bars, line, plain, plot } from "./plots.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split(" ");
const SOURCES = { who: "WHO 2021", eu: "EU", "eu-2030": "EU from 2030", national: "National index" };

const column = (rows, name) => rows.map((row) => row[name]);
const level = (data) => axis(withUnit(data.variable), { rangemode: "tozero" });
const signed = (value) => (value > 0 ? "+" : "") + number(value, 1);

export function scope(data) {
  const names = Object.values(data.stations);
  const [first, last] = [data.start, Date.parse(data.end) - 1].map((time) => wallTime(time, data.timezone).slice(0, 10));
  return `${names.length === 1 ? names[0] : `The mean of ${names.length} stations`}, ${first} to ${last}, in ${data.timezone} time.`;
}

function means(title, data, periods) {
  const complete = periods.filter((period) => period.mean != null);
  const partial = periods.length - complete.length;
  const values = column(complete, "mean");
  return card(
    title,
    complete.length
      ? plot(title, [bars(column(complete, "label"), values, { text: values.map((value) => number(value)), width: Math.min(0.8, values.length / 4) })], { xaxis: { type: "category", range: [-0.5, values.length - 0.5], tickangle: values.length > 5 ? -50 : 0 }, yaxis: level(data) })
      : empty("None is complete yet."),
    note("A mean needs 75% of its hours.", partial > 0 && ` Left out as incomplete: ${partial}.`),
  );
}

function profile(title, data, names, estimates, unit, contrast, [inside, outside]) {
  const { mean, low, high } = contrast.difference;
  const interval = low == null ? "too few weeks for an interval" : `95% interval ${signed(low)} to ${signed(high)}`;
  const traces = [
    band("95% interval", names, column(estimates, "low"), column(estimates, "high"), "#0b647030"),
    { ...line("Mean", names, column(estimates, "mean"), ACCENT), mode: "lines+markers" },
  ];
  return card(
    title,
    estimates.some((each) => each.mean != null) ? plot(title, traces, { xaxis: axis(unit), yaxis: axis(withUnit(data.variable)) }) : empty("No day has 18 hours of readings."),
    mean != null && h("p", {}, `${inside}: ${number(contrast.inside.mean, 1)} ${UNIT}, against ${number(contrast.outside.mean, 1)} ${outside}. The difference is ${signed(mean)} (${interval}).`),
    note("From days with at least 18 hours. The band is a 95% confidence interval."),
  );
}

function trend({ trend, months, ...data }) {
  const traces = [{ ...line("Monthly mean", column(months, "start"), column(months, "mean"), "#93a5aa"), mode: "lines+markers", marker: { size: 4 } }];
  if (trend) {
    const starts = column(trend.months, "start");
    traces.push({ name: "Deseasonalised", x: starts, y: column(trend.months, "deseasonalised"), mode: "markers", marker: { color: ACCENT, symbol: "diamond" } });
    traces.push(line("Trend", starts, column(trend.months, "fitted"), WARM, "dash"));
  }
  const { mean, low, high } = trend?.per_year ?? {};
  return card(
    "Trend",
    months.some((month) => month.mean != null) ? plot("Monthly means and their trend", traces, { yaxis: level(data), showlegend: true }) : empty("No month is complete yet."),
    trend
      ? h("p", {}, `${signed(mean)} ${UNIT} a year (95% interval ${signed(low)} to ${signed(high)}).`, low <= 0 && high >= 0 && " That is no clear change.")
      : note("A trend needs 24 complete months."),
  );
}

function rose(title, found, unit) {
  if (!found) return card(title, empty("This needs three days of wind speed and direction."));
  const traces = found.shares.map((shares, place) => ({
    type: "barpolar",
    name: place + 1 < found.classes.length ? `${found.classes[place]}–${found.classes[place + 1]}` : `${found.classes[place]}+`,
    r: shares,
    theta: COMPASS,
    marker: { color: RAMP[place], line: { color: "#fff", width: 1 } },
  }));
  const polar = { angularaxis: { direction: "clockwise", rotation: 90, linecolor: "#b5c3c7" }, radialaxis: { tickformat: ".0%", nticks: 4, showline: false, ticks: "", angle: 90, tickangle: 90 } };
  const legend = { orientation: "h", x: 0.5, xanchor: "center", y: -0.08 };
  return card(
    title,
    plot(title, traces, { polar, legend, showlegend: true, tall: true, dragmode: false, margin: { l: 40, r: 40, t: 24, b: 24 } }),
    note(`The share of hours with wind from each direction, in classes of ${unit}. Calm: ${percent(found.calm)}.`),
  );
}

function exceedances(data) {
  const years = [...new Set(column(data.exceedances, "year"))].sort().reverse();
  const limits = Map.groupBy(data.exceedances, (each) => `${each.source} ${each.average}`);
  const outcome = (found) =>
    found && [
      h("span", { title: data.stations[found.station] }, found.count == null ? number(found.mean, 1) : counted(found.count, found.average === "1h" ? "hour" : "day"), " "),
      found.breached && tag("breached", true),
      found.coverage < 0.75 && note(`${percent(found.coverage)} of the year`),
    ];
  const rows = [...limits.values()].map((own) => [
    SOURCES[own[0].source],
    `${AVERAGES[own[0].average]} above ${number(own[0].level)} ${UNIT}`,
    own[0].allowed,
    ...years.map((year) => outcome(own.find((each) => each.year === year))),
  ]);
  return card(
    "Exceedances",
    table(["Source", "Limit", "Allowed", ...years], rows, "No day is complete yet."),
    note("At the worst station for each limit and year. The national level is the highest that the index calls acceptable."),
  );
}

function heatmap(title, x, y, z) {
  const colorscale = RAMP.map((colour, place) => [place / (RAMP.length - 1), colour]);
  const texttemplate = x.length <= 20 && innerWidth > 820 ? "%{z:.2f}" : "";
  const trace = { type: "heatmap", name: "", z, colorscale, texttemplate, xgap: 1, ygap: 1, colorbar: { thickness: 10 } };
  // By position, since two stations may share a name.
  const ticks = (names) => ({ tickvals: [...names.keys()], ticktext: names.map((name) => plain(name.slice(0, 22))), showgrid: false, zeroline: false, tickfont: { size: 11 } });
  const chart = plot(title, [trace], { xaxis: ticks(x), yaxis: { ...ticks(y), autorange: "reversed" } });
  Object.assign(chart.style, { minWidth: `${160 + 15 * x.length}px`, height: `${Math.max(380, 130 + 14 * y.length)}px` });
  return h("div.scroll", { tabindex: 0, style: { maxHeight: "none" } }, chart);
}

function correlations({ correlations, stations }) {
  const names = correlations.stations.map((id) => stations[id]);
  return card("How stations move together", heatmap("Correlations between stations", names, names, correlations.pearson), note("Pearson's r of hourly values."));
}

function grades(data) {
  const names = [...new Set(data.grey_relational.flatMap((period) => Object.keys(period.grades)))];
  const rows = names.map((name) => data.grey_relational.map((period) => period.grades[name] ?? null));
  return card(
    `What ${label(data.variable)} follows`,
    names.length ? heatmap("Grey relational grades", column(data.grey_relational, "label"), names.map(label), rows) : empty("This needs a week of another variable."),
    note("Grey relational grades, up to 1. They show likeness, not cause."),
  );
}

export function calendarCard(data) {
  const years = [...Map.groupBy(data.calendar, (day) => +day.date.slice(0, 4))].reverse();
  return card("Daily index", note(`${data.standard}, with the days in each category.`), years.length ? years.map(([year, days]) => calendar(year, days)) : empty("No day has enough readings for an index."));
}

export function pollutantCards(data) {
  const weekend = data.options.weekend.map((day) => WEEKDAYS[day - 1]).join(" and ");
  return [
    columns(
      profile("Through the day", data, [...data.by_hour.keys()], data.by_hour, "Local hour", data.rush_hours, [`Rush hours (${data.options.rush_hours.join(", ")})`, "in the rest of a working day"]),
      profile("Through the week", data, WEEKDAYS, data.by_weekday, "Local day", data.weekends, [weekend, "on working days"]),
    ),
    columns(means("Annual means", data, data.years), means("Seasonal means", data, data.seasons)),
    trend(data),
    exceedances(data),
    columns(rose("Wind rose", data.wind_rose, "m/s"), rose(`${label(data.variable)} by wind direction`, data.pollution_rose, UNIT)),
    data.correlations && correlations(data),
    grades(data),
  ];
}
