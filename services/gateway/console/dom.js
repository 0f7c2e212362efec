// Building blocks for pages. Strings become text nodes, never markup.

const SVG_TAGS = new Set(["svg", "g", "rect", "text", "title"]);

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

export const stack = (...children) => h("div.stack", {}, children);
export const columns = (...children) => h("div.columns", {}, children);
export const row = (...children) => h("div.row", {}, children);
export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);
export const note = (...text) => h("p.note", {}, text);
export const notice = (...text) => h("p.notice", {}, text);
export const empty = (...text) => h("p.empty", {}, text);
export const link = (text, ...path) => h("a", { href: `#/${path.map(encodeURIComponent).join("/")}` }, text);
export const tag = (text, bad = false) => h(bad ? "span.badge.bad" : "span.badge", {}, text);

export function table(headings, rows, otherwise = "Nothing yet.") {
  if (!rows.length) return empty(otherwise);
  const head = h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)));
  const body = rows.map((cells) => h("tr", {}, cells.map((cell, place) => h("td", { "data-heading": headings[place] }, h("div", {}, cell ?? "–")))));
  return h("div.scroll", { tabindex: 0 }, h(headings.length > 3 ? "table.wide" : "table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

export const field = (label, control, wide = false) => h(wide ? "label.wide" : "label", {}, label, control);
export const input = (name, attributes = {}) => h("input", { name, ...attributes });

/** `options` holds [value, label] pairs. */
export function select(name, options, chosen, attributes = {}) {
  const items = options.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", { name, ...attributes }, items);
}

/** What the form's visible controls hold, without the empty ones. */
export function valuesOf(form) {
  const filled = [...form.elements].filter((each) => each.name && each.value && !each.closest("[hidden]"));
  return Object.fromEntries(filled.map((each) => [each.name, each.type === "number" ? +each.value : each.value]));
}

async function attempt(button, work, report) {
  if (button.ariaBusy === "true") return;
  button.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    report(error.message);
  } finally {
    button.ariaBusy = "false";
  }
}

/** `actions` maps each button's label to what it does with the values. The first is the default. */
export function form(children, actions) {
  const error = h("p.error", { role: "alert" });
  const buttons = Object.keys(actions).map((label, place) => h(place ? "button" : "button.primary", {}, label));
  const onsubmit = (event) => {
    event.preventDefault();
    const button = event.submitter ?? buttons[0];
    fill(error);
    attempt(button, () => actions[button.textContent](valuesOf(event.target)), (text) => fill(error, text));
  };
  return h("form", { onsubmit }, children, error, row(buttons));
}

export function action(label, work, question) {
  const onclick = () => (!question || confirm(question)) && attempt(button, work, (text) => alert(text));
  const button = h("button", { type: "button", onclick }, label);
  return button;
}

/** A part of a page that fetches its own content. `refresh` fetches again without blanking it. */
export function loaded(build) {
  const part = stack();
  let newest = 0;
  part.refresh = async () => {
    const turn = ++newest;
    const content = await Promise.resolve(part)
      .then(build)
      .catch((error) => [h("p.error", { role: "alert" }, error.message), row(action("Try again", part.reload))]);
    if (turn === newest) fill(part, content);
  };
  part.reload = () => fill(part, h("p.loading", { role: "status" }, "Loading…")).refresh();
  part.refreshIn = (seconds) => {
    clearTimeout(part.timer);
    part.timer = setTimeout(() => part.isConnected && part.refresh(), seconds * 1000);
  };
  part.reload();
  return part;
}

/** Controls, and a part that is built again from their values when they change. */
export function filtered(controls, build) {
  const bar = h("form", { onchange: () => part.reload(), onsubmit: (event) => event.preventDefault() }, row(controls));
  const part = loaded(() => build(valuesOf(bar)));
  return [bar, part];
}

export const secret = (words, value) => h("div.notice.stack", { role: "status" }, words, h("code", {}, value));
