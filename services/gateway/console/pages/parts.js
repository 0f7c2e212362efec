// What several pages share.

import { empty, h, link, table, tag } from "../dom.js";
import { UNIT, label, number, percent } from "../format.js";

export const heading = (title, ...below) => h("div", {}, h("h1", {}, title), h("p.note", {}, below));
export const stationLink = (station) => link(station.name, "station", station.id);
export const stationChoices = (app) => app.stations.map(({ id, name }) => [id, name]);

export const noReadings = (app) =>
  empty("This network has no readings yet. ", app.admin ? link("Upload a file to begin.", "data") : "An admin can upload some.");

export function skillTable(scores, { withPollutant }) {
  const rows = scores.map((each) => [
    ...(withPollutant ? [label(each.pollutant)] : []),
    `${each.leads} h`,
    number(each.mae, 1),
    each.skill == null ? null : tag(`${percent(Math.abs(each.skill))} ${each.skill < 0 ? "worse" : "better"}`, each.skill < 0),
    percent(each.coverage_80),
    number(each.count),
  ]);
  const headings = [...(withPollutant ? ["Pollutant"] : []), "Ahead", `Mean error, ${UNIT}`, "Against persistence", "Inside the 80% band", "Hours scored"];
  return table(headings, rows, "Scores appear once forecast hours have been observed.");
}
