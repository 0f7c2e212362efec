import { all, firstPage } from "../api.js";
import { card, empty, field, fill, h, input, link, loaded, note, notice, stack, table, tag } from "../dom.js";
import { HOUR, badge, categoryOf, counted, legend, when } from "../format.js";
import { drawMarks, stationMap } from "../map.js";
import { heading, noReadings, stationLink } from "./parts.js";

const LISTED = 100;
const UNKNOWN = "#c9d2d4";

export default async function overview(app) {
  const { network } = app;
  const [current, forecasts] = await Promise.all([all("current", { network }), firstPage("forecast-indices", { network })]);
  const times = [...current.map((each) => each.time), ...forecasts.map((each) => each.origin)].filter(Boolean);
  if (!times.length) return [heading(network), noReadings(app)];

  const origin = Math.max(...times.map(Date.parse));
  const standard = app.standardOf(current.find((each) => each.index)?.index.standard ?? app.standardId);
  const [observed, expected] = [current, forecasts].map((items) => new Map(items.map((each) => [each.station, each])));
  const slider = input("lead", { type: "range", min: 0, max: 72, value: 0, oninput: update });
  const search = input("search", { type: "search", oninput: update });
  const [moment, advice, list] = [h("strong"), stack(), stack()];
  let marks = [];
  const map = stationMap(app.session, app.stations, (view, layer) => drawMarks(view, layer, marks));

  function markOf(station, lead) {
    const source = (lead ? expected : observed).get(station.id);
    const index = lead ? source?.aqi[(origin - Date.parse(source.origin)) / HOUR + lead - 1] : source?.index?.aqi;
    const category = index == null ? null : categoryOf(standard, index);
    const stale = source?.stale ?? true;
    const words = category ? `${index} ${category.name}` : "No index";
    const onclick = () => (location.hash = stationLink(station).hash);
    return { station, index, category, stale, words, onclick, colour: category?.colour ?? UNKNOWN, text: index ?? "–", title: `${station.name}: ${words}${stale ? ", stale" : ""}` };
  }

  function update() {
    const lead = +slider.value;
    marks = app.stations.map((station) => markOf(station, lead)).sort((a, b) => a.stale - b.stale || (b.index ?? -1) - (a.index ?? -1));
    fill(moment, lead ? `Forecast ${lead} h ahead, ` : "Latest readings, ", when(origin + lead * HOUR, app.zone));
    slider.ariaValueText = moment.textContent;
    fill(advice, adviceFor(marks[0]));
    const matching = marks.filter(({ station }) => `${station.name} ${station.id}`.toLowerCase().includes(search.value.toLowerCase()));
    const rows = matching.slice(0, LISTED).map((mark) => [stationLink(mark.station), [badge(mark.colour, mark.words), " ", mark.stale && tag("stale", true)]]);
    fill(list, table(["Station", "Index"], rows, "No station has that name."), matching.length > LISTED && note(`The worst ${LISTED} of ${matching.length}.`));
    map.redraw();
  }

  update();
  return [
    heading(network, `${counted(app.stations.length, "station")} · ${standard.name}`),
    cautions(app, current, forecasts, origin),
    h(
      "div.with-side",
      {},
      h("section.card", {}, field(moment, slider), map, legend(standard), note("Drag the slider through the next 72 hours. A dashed ring marks a stale station. Where stations crowd, the worst shows; zoom in for the rest.")),
      stack(card("Health advice", advice), card("Open warnings", loaded(() => warnings(app))), card("Stations", app.stations.length > 12 && field("Find a station", search), list)),
    ),
  ];
}

function adviceFor(worst) {
  if (worst.stale || !worst.category) return empty("There is no current index to advise on.");
  return [h("div.row.centred", {}, h("span.figure", {}, worst.index), badge(worst.colour, worst.category.name)), h("p", {}, worst.category.advice), note("At the worst station in that hour, ", stationLink(worst.station), ".")];
}

function cautions(app, current, forecasts, origin) {
  const stale = current.filter((each) => each.stale).length;
  return [
    stale === current.length
      ? notice(h("strong", {}, "This is not today's air. "), "The newest readings are from ", when(origin, app.zone), ".")
      : stale > 0 && notice(`${counted(stale, "station")} stopped reporting. `, link("See which.", "data")),
    forecasts[0]?.model === "baseline" && notice("No model is trained yet, so a rough baseline makes the forecast. ", app.admin && link("Train one.", "models")),
  ];
}

async function warnings({ network, zone }) {
  const open = await firstPage("alerts", { network, state: "open", limit: 5 });
  if (!open.length) return note("None. ", link("Alerts", "alerts"), " has the past ones.");
  return [open.map((alert) => h("div.notice", {}, h("h3", {}, alert.headline), note("Since ", when(alert.opened_at, zone)))), link("All alerts", "alerts")];
}
