// Plotly, in the console's look. It is fetched when the first plot needs it.

import { h } from "./dom.js";

export const ACCENT = "#0b6470";
export const WARM = "#c2570c";
export const INK = "#17262b";
export const SERIES = [ACCENT, WARM, "#5b4bb0", "#3f8f29", "#b3316f", "#2f7fd1", "#8a6d00", "#55666c", "#17262b", "#d1495b", "#00a19a"];
export const RAMP = ["#f6e3a1", "#9fd0a5", "#3fa7b4", "#2a62a0", "#2b2260"];
const AXIS = { gridcolor: "#e8eeef", zerolinecolor: "#b5c3c7", automargin: true };

let library = window.Plotly && Promise.resolve();

/** Plotly reads a few tags in its labels. */
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("%{", "%&#123;");
export const axis = (text, others) => ({ title: { text, standoff: 8 }, ...others });

export function plot(description, traces, { xaxis, yaxis, tall, ...others } = {}) {
  const element = h(tall ? "div.chart.tall" : "div.chart", { role: "img", "aria-label": description });
  const layout = {
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    colorway: SERIES,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    // A drag scrolls the page on a touch screen.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: { ...AXIS, showgrid: false, ...xaxis },
    yaxis: { ...AXIS, ...yaxis },
    ...others,
  };
  library ??= new Promise((onload) => document.head.append(h("script", { src: "console/plotly.js", onload })));
  const observer = new ResizeObserver(async () => {
    await library;
    if (element.clientWidth) {
      const size = { width: element.clientWidth, height: element.clientHeight };
      Plotly.react(element, traces, { ...layout, ...size }, { displayModeBar: false });
    } else if (!element.isConnected && element.data) {
      observer.disconnect();
      Plotly.purge(element);
    }
  });
  observer.observe(element);
  return element;
}

export const line = (name, x, y, color, dash) => ({ name, x, y, mode: "lines", line: { color, dash, width: 2 } });

/** One outline for each unbroken run, so that a gap stays empty. */
export function band(name, x, low, high, fillcolor) {
  const runs = [[]];
  low.forEach((value, place) => (value == null ? runs.push([]) : runs.at(-1).push(place)));
  const around = (out, back) => runs.flatMap((run) => [...run.map((at) => out[at]), ...run.map((at) => back[at]).reverse(), null]);
  return { name, x: around(x, x), y: around(low, high), mode: "none", fill: "toself", fillcolor, hoverinfo: "skip" };
}

export function bars(x, y, others) {
  return { type: "bar", x, y, name: "", marker: { color: ACCENT }, ...others };
}
