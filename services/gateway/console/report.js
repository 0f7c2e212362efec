// The page that `hazecast report` writes.

import { calendarCard, pollutantCards, scope } from "./analysis-cards.js";
import { fill, h, note, stack } from "./dom.js";
import { label, percent } from "./format.js";

const analyses = JSON.parse(document.getElementById("analyses").textContent);

fill(
  document.querySelector("main"),
  stack(
    h("h1", {}, "Air-quality report"),
    note(scope(analyses[0])),
    h("nav", {}, analyses.map((data) => h("a", { href: `#${data.variable}` }, label(data.variable)))),
    calendarCard(analyses[0]),
    analyses.map((data) => [h("h1", { id: data.variable }, label(data.variable)), note(`${percent(data.coverage)} of the hours have a value.`), pollutantCards(data)]),
  ),
);
