import { all, firstPage, get, post } from "../api.js";
import { action, card, empty, field, fill, form, h, loaded, note, row, select, stack, table, tag } from "../dom.js";
import { HOUR, number, percent, sentence, when } from "../format.js";
import { ACCENT, WARM, axis, line, plot } from "../plots.js";
import { heading, skillTable } from "./parts.js";

const BUDGETS = [["default", "Default: minutes"], ["quick", "Quick: a rough model in seconds"], ["paper", "As in the papers: hours"]];
const COMPARED = 6;

const isActive = (job) => ["queued", "running"].includes(job.state);

export default function models(app) {
  const versions = loaded(() => versionList(app, versions));
  const skill = loaded(async () => skillTable(await firstPage("verification", { network: app.network, from: new Date(Date.now() - 30 * 24 * HOUR).toISOString() }), { withPollutant: true }));
  return [
    heading("Models", "A new version goes live if it is no worse than the live one or than persistence, which repeats the last reading."),
    app.admin && training(app, versions),
    card("Versions", versions),
    card("Live skill", skill, note("Of the forecasts that were served in the last 30 days.")),
  ];
}

function training(app, versions) {
  let [watched, wasActive] = [null, false];
  const trials = stack();
  const jobs = loaded(async (part) => {
    const found = await firstPage("training-jobs", { network: app.network, limit: 10 });
    const active = found.some(isActive);
    if (active) part.refreshIn(1.5);
    else if (wasActive) versions.refresh();
    wasActive = active;
    const shown = found.find(({ id }) => id === watched) ?? found[0];
    if (shown) await showTrials(trials, shown);
    const watch = (job) => action("Trials", () => ((watched = job.id), part.refresh()));
    const cancel = (job) => isActive(job) && action("Cancel", () => post(`training-jobs/${job.id}/cancel`).then(part.refresh));
    const rows = found.map((job) => [job.id, job.options.model, when(job.created_at, app.zone), stateOf(job), outcomeOf(job), row(watch(job), cancel(job))]);
    return table(["Job", "Model", "Submitted", "State", "Outcome", ""], rows, "No job yet. Training needs 21 days of readings.");
  });
  const submission = loaded(async () => {
    const { components } = await (await fetch("openapi.json")).json();
    const names = components.schemas.JobRequest.properties.model.enum.map((name) => [name, name === "auto" ? "auto (the most accurate)" : name]);
    const submit = async (values) => {
      watched = (await post("training-jobs", { ...values, network: app.network })).id;
      wasActive = true;
      await jobs.refresh();
    };
    return form(row(field("Model", select("model", names, "auto")), field("Effort", select("budget", BUDGETS))), { "Start training": submit });
  });
  return card("Training", submission, jobs, trials);
}

const stateOf = (job) =>
  job.state === "running"
    ? h("div.row.centred", {}, h("progress", { value: job.progress, "aria-label": "Progress" }), percent(job.progress))
    : tag(job.state, job.state === "failed");

const outcomeOf = ({ error, version, promotion }) =>
  error ? sentence(error) : promotion && `Version ${version} ${promotion.live ? "went live" : "was kept back"}: ${promotion.reason}.`;

async function showTrials(part, job) {
  const done = (await all(`training-jobs/${job.id}/trials`)).filter(({ outcome }) => outcome?.score != null);
  if (part.dataset.shown === `${job.id} ${done.length}`) return;
  part.dataset.shown = `${job.id} ${done.length}`;
  const searches = Map.groupBy(done.filter(({ trial }) => trial.stage === "search"), ({ trial }) => trial.component);
  const curves = done.filter(({ outcome }) => outcome.curve.length);
  const searched = [...searches].flatMap(([component, own]) => {
    const [places, scores] = [own.map((_, place) => place + 1), own.map(({ outcome }) => outcome.score)];
    const best = scores.map((_, place) => Math.min(...scores.slice(0, place + 1)));
    const alone = searches.size === 1;
    return [
      { name: "A sparrow", x: places, y: scores, mode: "markers", marker: { color: ACCENT, opacity: 0.5 }, showlegend: alone },
      { name: alone ? "Best so far" : `Best for mode ${component + 1}`, x: places, y: best, mode: "lines", line: { shape: "hv", color: alone ? WARM : undefined } },
    ];
  });
  const learned = curves.map(({ number, outcome }) => ({ ...line(`Trial ${number + 1}`, outcome.curve.map((_, epoch) => epoch + 1), outcome.curve), mode: "lines+markers" }));
  const [title, traces, step] = searches.size ? ["Sparrow search", searched, "Trial"] : ["Learning curves", learned, "Epoch"];
  fill(part, traces.length > 0 && [h("h3", {}, `${title} of job ${job.id}`), plot(title, traces, { xaxis: axis(step), yaxis: axis("Validation loss"), showlegend: true })]);
}

async function versionList(app, part) {
  const found = await firstPage("models", { network: app.network });
  if (!found.length) return empty("No model yet. A baseline serves until one is trained.");
  const leads = Object.keys(found[0].scores).sort((a, b) => +a.split("-").at(-1) - +b.split("-").at(-1));
  const change = (label, path, json, question) => action(label, () => post(path, json, path.endsWith("rollback") ? { network: app.network } : {}).then(part.refresh), question);
  const promotion = ({ version, live, pinned, description }) =>
    live
      ? change(pinned ? "Unpin" : "Pin", `models/${version}/promote`, { pin: !pinned })
      : description.covers_network && change("Promote", `models/${version}/promote`, {}, `Serve version ${version} from now on?`);
  const rows = found.map((model) => [
    [model.version, " ", model.live && tag(model.pinned ? "live, pinned" : "live")],
    model.name,
    when(model.created_at, app.zone),
    ...leads.map((lead) => number(model.scores[lead], 3)),
    app.admin && promotion(model),
  ]);
  const symbols = ["circle", "square", "diamond", "triangle-up", "x", "star"];
  const traces = found.slice(0, COMPARED).map(({ version, name, scores }, place) => ({ name: `${version}: ${name}`, x: leads, y: leads.map((lead) => scores[lead]), mode: "lines+markers", marker: { symbol: symbols[place], size: 8 } }));
  return [
    table(["Version", "Model", "Trained", ...leads.map((lead) => `${lead} h`), ""], rows),
    note("Validation error over that of persistence; lower is better. Each version has its own validation hours."),
    app.admin && found.length > 1 && row(change("Roll back", "models/rollback", undefined, "Go back to the version that was live before, and pin it?")),
    plot("The newest versions compared", [...traces, line("Persistence", leads, leads.map(() => 1), "#93a5aa", "dash")], { xaxis: axis("Hours ahead", { type: "category" }), yaxis: axis("Relative error"), showlegend: true }),
  ];
}
