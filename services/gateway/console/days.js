// The daily outlook's cards, for the console and for the widget.

import { h, note } from "./dom.js";
import { UNIT, badge, dayName, number, percent } from "./format.js";

// The odds come from 200 sampled paths, so neither end is certain.
const chance = (share) => (share < 0.01 ? "under 1%" : share > 0.99 ? "over 99%" : percent(share));

function odds(categories, standard) {
  const likely = standard.categories.filter(({ name }) => categories[name] > 0);
  return [
    h("div.odds", {}, likely.map(({ name, colour }) => h("span", { style: { flex: categories[name], background: colour } }))),
    note(likely.filter(({ name }) => categories[name] >= 0.05).map(({ name }) => `${name} ${chance(categories[name])}`).join(" · ")),
  ];
}

const risk = (name, average) =>
  average && note(`${name} above ${number(average.limit)} ${UNIT}: `, h("strong", {}, chance(average.probability)));

export function dayCards(days, standard, { withRisks, stale }) {
  const cards = days.map(({ date, aqi, categories, advice, pm25_24h, o3_8h }) =>
    h(
      "div.day",
      { style: { borderTopColor: aqi.colour } },
      h("h3", {}, dayName(date)),
      aqi.value == null
        ? note("Too few readings for this day's index.")
        : [
            h("div.row.centred", {}, h("span.figure", {}, aqi.value), badge(aqi.colour, aqi.category)),
            note(`AQI ${aqi.q10} to ${aqi.q90} (80%)`),
            withRisks && odds(categories, standard),
          ],
      withRisks && [risk("Daily PM2.5", pm25_24h), risk("8-hour ozone", o3_8h)],
      advice && !stale && h(withRisks ? "p" : "p.note", {}, advice),
    ),
  );
  return h("div.days", {}, cards);
}
