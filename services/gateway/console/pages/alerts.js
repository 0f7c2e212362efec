import { all, call, firstPage, post } from "../api.js";
import { action, card, fill, h, loaded, note, row, stack, table, tag } from "../dom.js";
import { AVERAGES, percent, sentence, when } from "../format.js";
import { heading } from "./parts.js";
import { ruleForm } from "./rule-form.js";

export default function alerts(app) {
  const episodes = loaded((part) => episodeList(app, part));
  const page = [heading("Alerts", "Each episode sends one message when it opens, escalates or closes."), card("Episodes", episodes)];
  if (!app.admin) return page;
  const log = stack();
  const endpoints = loaded((part) => endpointList(app, part, log));
  const changed = () => {
    episodes.refreshIn(2);
    return Promise.all([rules.refresh(), endpoints.refresh()]);
  };
  const rules = loaded(() => ruleList(app, changed));
  return [page, card("Rules", rules), card("New rule", loaded(() => ruleForm(app, changed))), card("Endpoints and deliveries", endpoints, log)];
}

async function episodeList(app, part) {
  const { network } = app;
  const found = (await Promise.all(["open", "closed"].map((state) => firstPage("alerts", { network, state })))).flat();
  part.refreshIn(30);
  const withdraw = (alert) => action("Withdraw", () => post(`alerts/${alert.id}/withdraw`).then(part.refresh), "End this episode, and tell its recipients?");
  const rows = found.map((alert) => [
    tag(alert.ending ?? "open", !alert.ending),
    [h("strong", {}, alert.headline), note(alert.description)],
    when(alert.opened_at, app.zone),
    app.admin && !alert.ending && withdraw(alert),
  ]);
  return table(["State", "What", "Opened", ""], rows, "No rule has opened an episode.");
}

function watches({ levels, source, probability, within_hours, average }) {
  if (!levels.length) return "The platform";
  const basis = probability ? `${percent(probability)} chance` : "median";
  return `${AVERAGES[average]}, ${source === "observed" ? "observed" : `forecast ${basis} within ${within_hours} h`}`;
}

async function ruleList(app, changed) {
  const change = (rule, method, json) => () => call(method, `alert-rules/${rule.id}`, { json }).then(changed);
  const rows = (await all("alert-rules", { network: app.network })).map((rule) => [
    rule.name,
    watches(rule.condition),
    app.stations.find(({ id }) => id === rule.station)?.name ?? "All stations",
    tag(rule.enabled ? "on" : "off", !rule.enabled),
    row(action(rule.enabled ? "Switch off" : "Switch on", change(rule, "PATCH", { enabled: !rule.enabled })), action("Delete", change(rule, "DELETE"), `Delete the rule "${rule.name}"?`)),
  ]);
  return table(["Rule", "Watches", "Where", "State", ""], rows, "No rule yet. Make one below, and replay it first.");
}

async function endpointList(app, part, log) {
  const showLog = (endpoint) => fill(log, h("h3", {}, `Deliveries to ${endpoint.url}`), loaded((own) => deliveryList(app, endpoint, own)));
  const rows = (await all("endpoints", { network: app.network })).map((endpoint) => [
    endpoint.url,
    endpoint.forecasts ? "Forecasts" : "Alerts",
    endpoint.enabled ? endpoint.waiting : tag("off", true),
    row(
      action("Deliveries", () => showLog(endpoint)),
      endpoint.enabled
        ? action("Send a test", () => post(`endpoints/${endpoint.id}/test`).then(() => showLog(endpoint)))
        : action("Switch on", () => call("PATCH", `endpoints/${endpoint.id}`, { json: { enabled: true } }).then(part.refresh)),
      action("Remove", () => call("DELETE", `endpoints/${endpoint.id}`).then(() => (fill(log), part.refresh())), "Remove this endpoint? It will get no more messages."),
    ),
  ]);
  return table(["Address", "Takes", "Waiting", ""], rows, "A rule's webhook or e-mail address appears here.");
}

async function deliveryList(app, endpoint, part) {
  const path = `endpoints/${endpoint.id}/deliveries`;
  const found = await firstPage(path, { limit: 20 });
  if (found.some(({ state }) => state === "pending")) part.refreshIn(2);
  const rows = found.map(({ id, type, created_at, state, attempts, log }) => [
    when(created_at, app.zone),
    type,
    tag(state, state === "failed"),
    attempts,
    log.at(-1)?.error ? sentence(log.at(-1).error) : null,
    action("Send again", () => post(`${path}/${id}/redeliver`).then(part.refresh)),
  ]);
  return table(["Queued", "Type", "State", "Attempts", "Last error", ""], rows, "Nothing has been sent yet.");
}
