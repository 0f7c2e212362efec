// Signing in, the navigation, and which page is shown.

import { all, call, firstPage, forget, get, keep, signedIn } from "./api.js";
import { action, field, fill, form, h, input, link, loaded, note, select } from "./dom.js";
import alerts from "./pages/alerts.js";
import analyses from "./pages/analyses.js";
import data from "./pages/data.js";
import keys from "./pages/keys.js";
import models from "./pages/models.js";
import overview from "./pages/overview.js";
import station from "./pages/station.js";

const PAGES = { overview, station, analyses, models, data, alerts, keys };
const TABS = { overview: "Overview", analyses: "Analyses", models: "Models", data: "Data", alerts: "Alerts", keys: "Keys" };
const NETWORK = "hazecast network";
const [header, main] = document.querySelectorAll("header, main");
const brand = () => h("div.brand", {}, h("img", { src: "console/icon.svg", alt: "", width: 28, height: 28 }), "hazecast");

function signIn(reason) {
  const enter = async ({ key }) => {
    if (!/^[!-~]+$/.test(key.trim())) throw new Error("That is not a key. A key has no spaces or accents.");
    await call("GET", "me", { key: key.trim() });
    keep(key.trim());
    show();
  };
  const key = input("key", { type: "password", required: true, autocomplete: "current-password" });
  forget();
  fill(header);
  return h(
    "section.card.sign-in",
    {},
    h("h1", {}, brand()),
    reason && h("p.error", { role: "alert" }, reason),
    form(field("API key", key), { "Sign in": enter }),
    note("The first admin key is shown when hazecast first starts. An admin can make you another."),
  );
}

/** What every page is given. */
async function context(stationId) {
  const [session, networks, standards, everyStation] = await Promise.all([get("me"), all("networks"), firstPage("standards"), all("stations", { limit: 10000 })]);
  const wanted = everyStation.find(({ id }) => id === stationId)?.network ?? sessionStorage.getItem(NETWORK);
  const chosen = [wanted, everyStation[0]?.network].map((name) => networks.find(({ id }) => id === name)).find(Boolean) ?? networks[0];
  const stations = everyStation.filter((each) => each.network === chosen.id);
  sessionStorage.setItem(NETWORK, everyStation.length || wanted ? chosen.id : "");
  return {
    session,
    networks,
    standards,
    stations,
    network: chosen.id,
    standardId: chosen.standard,
    admin: session.role === "admin",
    zone: stations[0]?.timezone ?? "UTC",
    standardOf: (name) => standards.find(({ id }) => id === name),
    show,
    switchTo(network) {
      sessionStorage.setItem(NETWORK, network);
      if (stationId) location.hash = "#/overview";
      else show();
    },
  };
}

function navigation(app, page) {
  const tabs = Object.entries(TABS).filter(([name]) => app.admin || name !== "keys").map(([name, title]) => Object.assign(link(title, name), { ariaCurrent: name === page ? "page" : null }));
  const networks = select("network", app.networks.map(({ id }) => [id, id]), app.network, { "aria-label": "Network", onchange: ({ target }) => app.switchTo(target.value) });
  const signOut = action("Sign out", () => fill(main, signIn()));
  return [brand(), h("nav", { "aria-label": "Pages" }, tabs), h("div.session", {}, networks, signOut)];
}

async function page() {
  const [asked, argument] = location.hash.slice(2).split("/").map(decodeURIComponent);
  const name = Object.hasOwn(PAGES, asked) ? asked : "overview";
  if (asked === "sign-in") {
    history.replaceState(null, "", location.pathname);
    const redeemed = await call("POST", "sign-in", { json: { token: argument } }).catch((error) => error);
    if (redeemed.key) keep(redeemed.key);
    else if (!signedIn()) return signIn(redeemed.message);
  }
  if (!signedIn()) return signIn();
  try {
    const app = await context(name === "station" && argument);
    fill(header, navigation(app, name));
    document.title = `${TABS[name] ?? "Station"} · hazecast`;
    return await PAGES[name](app, argument);
  } catch (error) {
    if (error.status === 401) return signIn(error.message);
    throw error;
  }
}

function show() {
  fill(main, loaded(page)).focus({ preventScroll: true });
}

addEventListener("hashchange", show);
show();
