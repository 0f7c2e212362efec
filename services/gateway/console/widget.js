// One station's outlook, for a city's own site. It uses no key.

import { call, segment } from "./api.js";
import { dayCards } from "./days.js";
import { empty, fill, h, loaded, note, notice } from "./dom.js";
import { badge, when } from "./format.js";

const id = new URLSearchParams(location.search).get("station") ?? "";
const get = (path, query) => call("GET", path, { query, key: null });

async function outlook(part) {
  part.refreshIn(600);
  if (!id) return empty("Add ?station=ID to this page's address.");
  const paths = [`stations/${segment(id)}`, `forecasts/${segment(id)}/days`, "standards"];
  const [station, forecast, standards, current] = await Promise.all([...paths.map((path) => get(path)), get("current", { station: id })]).catch((error) => {
    throw [401, 404].includes(error.status) ? new Error("This station has no public forecast. Its network must be listed in HAZECAST_PUBLIC_NETWORKS.") : error;
  });
  const [now] = current.items;
  const standard = standards.items.find((each) => each.id === forecast.standard);
  const latest = !now.stale && now.index?.aqi != null && badge(now.index.colour, `Now ${now.index.label} ${now.index.category}`);
  return [
    h("div.row.centred", {}, h("h1", {}, `Air quality at ${station.name}`), latest),
    forecast.stale ? notice("There is no current forecast, as this station has stopped reporting.") : dayCards(forecast.days, standard, { withRisks: false }),
    note(`${standard.name}. Last reading: `, when(forecast.last_observed, station.timezone)),
  ];
}

fill(document.querySelector("main"), loaded(outlook));
