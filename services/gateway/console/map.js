// Leaflet, with a grid of degrees and a scale where there are no tiles.

import { h } from "./dom.js";
import { swatch } from "./format.js";

const MOST_NAMED = 40;
const STEPS = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 45];

export const placeOf = (station) => [station.latitude, station.longitude];

/** `draw` is given the map and a layer to fill, and again whenever the view moves or `redraw` is called. */
export function stationMap(session, stations, draw) {
  const element = h("div.map", { role: "region", "aria-label": "Map of the stations" });
  const map = L.map(element, { preferCanvas: true, zoomSnap: 0.25, maxZoom: 17, scrollWheelZoom: false, attributionControl: !!session.tile_url, zoomAnimation: false, fadeAnimation: false });
  const layer = L.layerGroup();
  element.redraw = () => {
    if (!map.hasLayer(layer)) return;
    layer.clearLayers();
    if (!session.tile_url) grid(map, layer);
    draw(map, layer);
  };
  const observer = new ResizeObserver(() => {
    if (!element.clientWidth) return !element.isConnected && map.hasLayer(layer) && observer.disconnect();
    map.invalidateSize();
    if (map.hasLayer(layer)) return;
    map.fitBounds(stations.map(placeOf), { padding: [44, 44], maxZoom: 13 });
    // Leaflet takes a credit as markup.
    if (session.tile_url) L.tileLayer(session.tile_url, { attribution: h("span", {}, session.tile_credit).innerHTML }).addTo(map);
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(map);
    layer.addTo(map);
    map.on("moveend", element.redraw).fire("moveend");
  });
  observer.observe(element);
  return element;
}

function grid(map, layer) {
  const view = map.getBounds();
  const [south, north, west, east] = [view.getSouth(), view.getNorth(), view.getWest(), view.getEast()];
  const step = STEPS.find((size) => Math.max(east - west, north - south) / size < 7) ?? 90;
  const rule = (from, to, degrees, sides, iconAnchor) => {
    const html = h("span.degrees", {}, `${+Math.abs(degrees).toFixed(3)}°${sides[+(degrees < 0)]}`);
    L.polyline([from, to], { color: "#cfdcdf", weight: 1, interactive: false }).addTo(layer);
    L.marker(from, { icon: L.divIcon({ html, className: "", iconAnchor }), interactive: false, keyboard: false }).addTo(layer);
  };
  for (let at = Math.ceil(south / step) * step; at < north; at += step) rule([at, west], [at, east], at, "NS", [-4, 20]);
  for (let at = Math.ceil(west / step) * step; at < east; at += step) rule([north, at], [south, at], at, "EW", [-4, 0]);
}

/** Each mark has a `station`, `colour`, `text` and `title`, and may be `stale` and have an `onclick`. */
export function drawMarks(map, layer, marks) {
  const shown = marks.filter(({ station }) => map.getBounds().contains(placeOf(station)));
  // The first marks matter most. One that a pin would hide is a dot, until the map is zoomed in.
  const [taken, pinned] = [[], new Set()];
  for (const { station } of shown) {
    const box = boxAt(map, station, 32, -16, 32);
    if (taken.some((other) => other.overlaps(box))) continue;
    taken.push(box);
    pinned.add(station);
  }
  for (const { station, colour, text, title, stale, onclick } of shown.toReversed()) {
    const html = h(stale ? "span.pin.stale" : "span.pin", { style: swatch(colour) }, text);
    const mark = pinned.has(station)
      ? L.marker(placeOf(station), { icon: L.divIcon({ html, className: "", iconSize: [34, 34] }), title, autoPanOnFocus: false })
      : L.circleMarker(placeOf(station), { radius: 5, fillColor: colour, fillOpacity: 1, color: "#17262b", weight: 0.8, dashArray: stale ? "2" : null }).bindTooltip(h("span", {}, title));
    const room = pinned.has(station) && pinned.size <= MOST_NAMED && boxAt(map, station, widthOf(station.name), 19, 12);
    if (room && !taken.some((box) => box.overlaps(room))) {
      taken.push(room);
      mark.bindTooltip(h("span", {}, station.name), { permanent: true, direction: "bottom", offset: [0, 10], className: "place" });
    }
    if (onclick) mark.on("click", onclick).on("keypress", ({ originalEvent }) => originalEvent.key === "Enter" && onclick());
    mark.addTo(layer);
  }
}

// Chinese and Japanese characters are about twice as wide as letters.
const widthOf = (name) => [...name].reduce((width, character) => width + (character > "\u2e80" ? 12 : 7), 0);

function boxAt(map, station, width, below, height) {
  const corner = map.latLngToContainerPoint(placeOf(station)).add([-width / 2, below]);
  return L.bounds(corner, corner.add([width, height]));
}
