// Making a rule, and replaying it first.

import { firstPage, post } from "../api.js";
import { field, fill, form, h, input, note, notice, secret, select, stack, table } from "../dom.js";
import { AVERAGES, POLLUTANTS, UNIT, counted, label, labelled, number, when } from "../format.js";
import { stationChoices } from "./parts.js";

const HEALTH = [["silent", "A silent station"], ["faulty", "A faulty station"], ["stale_forecast", "A stale forecast"], ["training_failed", "Failed training"]];
const SKILLS = { caught: "Episodes caught", missed: "Episodes missed", false_alarms: "False alarms", hours_of_warning: "Median hours of warning", critical_success_index: "Critical success index, 0 to 1" };

export async function ruleForm(app, changed) {
  const presets = await firstPage("alert-rules/presets", { network: app.network });
  const categories = app.standardOf(app.standardId).categories.slice(1).map(({ name }) => [name, `${name} or worse`]);
  const variable = select("variable", [...labelled([...Object.keys(POLLUTANTS), "aqi"]), ["category", "An AQI category"], ["preset", "A published limit"], ...HEALTH]);
  const source = select("source", [["forecast", "The forecast"], ["observed", "Observations"]]);
  const isAny = (...names) => names.includes(variable.value);
  const onAir = () => !isAny(...HEALTH.map(([name]) => name));
  const onForecast = () => onAir() && source.value === "forecast";
  const always = () => true;
  const level = () => input("threshold", { type: "number", min: 0, step: "any" });
  const fields = [
    [field("Watch", variable), always],
    [field(`Above, ${UNIT}`, level()), () => variable.value in POLLUTANTS],
    [field("Above the index", level()), () => isAny("aqi")],
    [field("Category", select("threshold", categories), true), () => isAny("category")],
    [field("Limit", select("preset", presets.map((each) => [each.id, `${each.id.split(`-${each.variable}-`)[0].toUpperCase()}: ${label(each.variable)}, ${AVERAGES[each.average].toLowerCase()} ${each.threshold} ${UNIT}`])), true), () => isAny("preset")],
    [field("Average", select("average", Object.entries(AVERAGES).slice(0, -1))), () => onAir() && !isAny("preset")],
    [field("In", source), onAir],
    [field("Chance at least, %", input("percent", { type: "number", min: 1, max: 100, placeholder: "the median" })), onForecast],
    [field("Within, hours", input("within_hours", { type: "number", min: 1, max: 72, value: 48 })), onForecast],
    [field("Where", select("station", [["", "All stations"], ...stationChoices(app)])), () => !isAny("stale_forecast", "training_failed")],
    [field("Name (optional)", input("name"), true), always],
    [field("Webhook URL (optional)", input("webhook", { placeholder: "https://" }), true), always],
    [field("E-mail or chat, as an Apprise URL (optional)", input("notify", { placeholder: "mailtos://" }), true), always],
  ];
  const arrange = () => fields.forEach(([element, applies]) => (element.hidden = !applies()));
  const ruleOf = ({ percent, variable, ...values }) => ({ ...values, network: app.network, variable: values.preset ? undefined : variable, probability: percent && percent / 100 });
  const result = stack();
  const actions = {
    "Replay on history": async (values) => fill(result, replayed(app, await post("alert-rules/replay", ruleOf(values)))),
    "Create the rule": async (values) => {
      const rule = await post("alert-rules", ruleOf(values));
      const words = `The rule "${rule.name}" is on.`;
      fill(result, rule.secret ? secret(`${words} Its webhook's secret is shown this once:`, rule.secret) : notice(words));
      await changed();
    },
  };
  arrange();
  return [form(h("div.fields", { onchange: arrange }, fields.map(([element]) => element)), actions), result];
}

function replayed({ zone }, { start, end, episodes, messages, forecast, persistence, stored_forecasts, every_hours }) {
  const skills = Object.entries(SKILLS).map(([name, words]) => [words, ...[forecast, persistence].map((own) => own && number(own[name], name.endsWith("index") ? 2 : 0))]);
  const rows = episodes.toReversed().map((each) => [when(each.start, zone), when(each.end, zone), number(each.peak), each.hours_of_warning]);
  return [
    h("h3", {}, `Replay: ${counted(episodes.length, "episode")} observed, ${counted(messages, "message")} sent`),
    note("From ", when(start, zone), " to ", when(end, zone), ".", forecast && ` Forecasts every ${every_hours} h; ${number(stored_forecasts)} were really served, and the untrained baseline stands in for the rest.`),
    forecast && table(["", "This rule", "On persistence"], skills),
    rows.length > 0 && h("details", {}, h("summary", {}, "The episodes"), table(["From", "To", "Peak", "Hours of warning"], rows)),
  ];
}
