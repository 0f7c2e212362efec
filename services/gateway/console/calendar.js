// A year of daily indices, as weeks side by side.

import { h } from "./dom.js";
import { badge, swatch } from "./format.js";

const CELL = 21;
const MARGIN = 26;
const DAY = 864e5;

function position(time) {
  const weekday = (moment) => (new Date(moment).getUTCDay() + 6) % 7;
  const newYear = Date.UTC(new Date(time).getUTCFullYear(), 0, 1);
  const week = Math.floor(((time - newYear) / DAY + weekday(newYear)) / 7);
  return { x: MARGIN + CELL * week, y: 14 + CELL * weekday(time) };
}

function cell(time, day) {
  const { x, y } = position(time);
  const box = h("rect", { x, y, width: CELL - 1, height: CELL - 1, rx: 3, fill: day?.colour ?? "#eef2f3" });
  if (!day) return box;
  const text = { x: x + CELL / 2 - 0.5, y: y + 13, "text-anchor": "middle", fill: swatch(day.colour).color };
  return h("g", {}, h("title", {}, `${day.date}: ${day.aqi}, ${day.category}`), box, h("text", text, day.aqi));
}

export function calendar(year, days) {
  const byTime = new Map(days.map((day) => [Date.parse(day.date), day]));
  const cells = [];
  for (let time = Date.UTC(year, 0, 1); time < Date.UTC(year + 1, 0, 1); time += DAY) {
    cells.push(cell(time, byTime.get(time)));
    if (new Date(time).getUTCDate() === 1) {
      cells.push(h("text", { x: position(time).x, y: 9 }, new Date(time).toLocaleString("en", { month: "short", timeZone: "UTC" })));
    }
  }
  const weekdays = ["Mon", "Wed", "Fri", "Sun"].map((name, place) => h("text", { x: 0, y: 27 + 2 * CELL * place }, name));
  const categories = Map.groupBy(days.toSorted((a, b) => a.aqi - b.aqi), (day) => day.category);
  const picture = { viewBox: `0 0 ${MARGIN + 54 * CELL} ${14 + 7 * CELL}`, role: "img", "aria-label": `Daily index in ${year}` };
  return [
    h("div.row.centred", {}, h("h3", {}, year), h("div.legend", {}, [...categories].map(([name, own]) => badge(own[0].colour, `${name}: ${own.length}`)))),
    h("div.scroll", { tabindex: 0 }, h("svg.calendar", picture, weekdays, cells)),
  ];
}
