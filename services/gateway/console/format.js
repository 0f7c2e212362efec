// Numbers, times and indices in words.

import { h } from "./dom.js";

export const HOUR = 3600e3;
export const UNIT = "µg/m³";
export const POLLUTANTS = { pm25: "PM2.5", pm10: "PM10", no2: "NO₂", o3: "O₃", so2: "SO₂", co: "CO" };
export const AVERAGES = { "1h": "Hourly", "8h": "8-hour mean", "24h": "24-hour mean", day: "Daily mean", year: "Annual mean" };
const OTHERS = { aqi: "AQI", wind_east: "Wind from the east", wind_north: "Wind from the north" };

export const sentence = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const label = (name) => POLLUTANTS[name] ?? OTHERS[name] ?? sentence(name);
export const labelled = (names) => names.map((name) => [name, label(name)]);
export const withUnit = (name) => (name === "aqi" ? "AQI" : `${label(name)}, ${UNIT}`);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const number = (value, digits = 0) =>
  value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "–";

const clocks = new Map();

/** Such as 2026-07-10 14:00, which is also how a plot takes local time. */
export function wallTime(time, timeZone) {
  if (!clocks.has(timeZone)) {
    clocks.set(timeZone, new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" }));
  }
  return clocks.get(timeZone).format(new Date(time));
}

export function when(time, timeZone) {
  if (!time) return "–";
  const offset = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "shortOffset" }).formatToParts(new Date(time));
  return h("time", {}, `${wallTime(time, timeZone)} ${offset.at(-1).value.replace(/GMT(\+0$)?/, "UTC")}`);
}

export const dayName = (date) =>
  new Date(date).toLocaleDateString("en-GB", { timeZone: "UTC", weekday: "short", day: "numeric", month: "short" });

/** The colour as a background, with black or white on it, whichever contrasts more. */
export function swatch(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => (parseInt(colour.slice(at, at + 2), 16) / 255) ** 2.2);
  return { background: colour, color: 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? "#000" : "#fff" };
}

export const badge = (colour, text) => h("span.badge", { style: swatch(colour) }, text);
export const categoryOf = (standard, index) => standard.categories.find((each) => index <= (each.up_to ?? Infinity));

export function legend(standard) {
  const range = ({ up_to }, place) => {
    const below = standard.categories[place - 1]?.up_to;
    return up_to == null ? `${below + 1}+` : below == null ? `≤${up_to}` : up_to === below + 1 ? up_to : `${below + 1}–${up_to}`;
  };
  return h("div.legend", {}, standard.categories.map((each, place) => badge(each.colour, `${range(each, place)} ${each.name}`)));
}
