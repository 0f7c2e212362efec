import { all, call, segment } from "../api.js";
import { card, columns, field, fill, form, h, input, link, loaded, note, notice, row, select, stack, table, tag } from "../dom.js";
import { counted, label, number, percent, sentence, when } from "../format.js";
import { heading, stationLink } from "./parts.js";

const LISTED = 200;
const STATES = ["faulty", "silent", "new", "ok"];

const some = (names) => names.slice(0, 10).join(", ") + (names.length > 10 ? ` and ${names.length - 10} more` : "");

export default function data(app) {
  const health = loaded(() => stationHealth(app));
  return [
    heading("Data", `Network ${app.network}`),
    app.admin && [upload(app, health), columns(newStations(app, health), networkSettings(app))],
    card("Station health", health),
  ];
}

function dropZone(words, name) {
  const picker = input(name, { type: "file", required: true });
  const mark = (over) => (event) => (event.preventDefault(), zone.classList.toggle("over", over));
  const ondrop = (event) => {
    mark(false)(event);
    picker.files = event.dataTransfer.files;
    picker.dispatchEvent(new Event("change", { bubbles: true }));
  };
  const zone = h("label.drop", { ondragover: mark(true), ondragleave: mark(false), ondrop }, words, picker);
  return [zone, picker];
}

function upload(app, health) {
  const [zone, picker] = dropZone("Drop a file of readings here", "file");
  const result = stack();
  const options = h("details", {}, h("summary", {}, "If the file leaves something unsaid"), h("div.fields", {},
    field("Time zone", input("timezone", { placeholder: "Asia/Shanghai" })),
    field("Station id", input("station")),
    field("Units", input("unit", { placeholder: "co=mg/m3" })),
    field("Date order", select("date_order", [["", "From the file"], ["dmy", "Day first"], ["mdy", "Month first"]])),
    field("Encoding", input("encoding", { placeholder: "utf-8" })),
  ));
  const check = async ({ file: _, ...given }) => {
    const [body] = picker.files;
    const send = (dry_run) => call("POST", "imports", { query: { ...given, network: app.network, dry_run }, body });
    const store = async () => {
      const done = await send(false);
      fill(result, h("p.notice", { role: "status" }, `${counted(done.accepted, "reading")} stored, ${number(done.rejected_rows)} rejected. `, link("See the forecast", "overview"), " or ", link("train a model", "models"), "."), rejections(done));
      health.refresh();
    };
    fill(result);
    const found = await send(true).catch((error) => {
      options.open = true;
      throw error;
    });
    const usable = found.unknown.length < found.stations.length;
    fill(result, h("h3", {}, `Dry run of ${body.name}: nothing is stored yet`), understanding(found), found.unknown.length > 0 && notice(`These stations are not registered, so their rows would be refused: ${some(found.unknown)}. Add them below, then check the file again.`), rejections(found), usable && form([], { "Confirm import": store }));
  };
  const fields = form([zone, options], { "Check the file": check });
  fields.addEventListener("change", ({ target }) => (target === picker ? fields.requestSubmit() : fill(result)));
  return card("Upload readings", note("CSV, Excel or JSON, as most publishers and sensor makers export them, plain or zipped."), fields, result);
}

function understanding(found) {
  const facts = {
    Layout: found.layouts.join(", "),
    Stations: some(found.stations.map(({ id }) => id)),
    "New stations": some(found.created),
    Period: [when(found.first, "UTC"), " to ", when(found.last, "UTC")],
    Times: `${found.timezones.join(", ") || "With their own offsets"}; they mark the ${found.stamps.join(", ")}`,
    Units: Object.entries(found.units).map(([name, units]) => `${label(name)} in ${units.join(" or ")}`).join(", "),
    "Ignored columns": some(found.ignored_columns),
    Rows: `${number(found.rows)}, of which ${number(found.rejected_rows)} cannot be read`,
    Skipped: Object.entries(found.skipped).map(([reason, count]) => `${number(count)} where ${reason}`).join("; "),
  };
  return table(["", "As understood"], Object.entries(facts).filter(([, fact]) => fact));
}

const rejections = ({ rejected }) =>
  rejected.length > 0 && table(["Line", "Why it is rejected"], rejected.map((each) => [`${each.part ?? ""} ${each.line ?? each.row}`, sentence(each.reason)]));

function newStations(app, health) {
  const [zone, picker] = dropZone("Drop a list of stations here", "stations");
  const status = h("p", { role: "status" });
  const saved = (count) => (fill(status, tag(`${counted(count, "station")} saved`)), health.refresh());
  const list = form(zone, { "Add these stations": async () => saved((await call("POST", "stations", { query: { network: app.network }, body: picker.files[0] })).items.length) });
  const coordinate = (name, most) => input(name, { type: "number", step: "any", min: -most, max: most, required: true });
  const one = form(
    h("div.fields", {},
      field("Id", input("id", { required: true })),
      field("Name", input("name", { required: true })),
      field("Latitude, °N", coordinate("latitude", 90)),
      field("Longitude, °E", coordinate("longitude", 180)),
      field("Its time zone", input("timezone", { required: true, value: app.stations[0]?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone })),
    ),
    { "Add the station": ({ id, ...details }) => call("PUT", `stations/${segment(id)}`, { json: { ...details, network: app.network } }).then(() => saved(1)) },
  );
  return card("Add stations", note("A CSV with the columns station, name, latitude, longitude and timezone."), list, h("details", {}, h("summary", {}, "Or add one by hand"), one), status);
}

function networkSettings(app) {
  const standards = app.standards.map(({ id, name }) => [id, name]);
  const save = async ({ network, standard }) => {
    await call("PUT", `networks/${segment(network)}`, { json: { standard } });
    app.switchTo(network);
  };
  const name = input("network", { value: app.network, required: true, readonly: !!app.session.network });
  return card(
    "Network",
    note("A network, usually a city, has one index and one live model.", !app.session.network && " Another name makes a new one."),
    form(row(field("Network name", name), field("Index", select("standard", standards, app.standardId))), { "Save the network": save }),
  );
}

async function stationHealth({ network }) {
  const [statuses, stations] = await Promise.all([all("station-status", { network }), all("stations", { network, limit: 10000 })]);
  const byId = new Map(stations.map((station) => [station.id, station]));
  statuses.sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
  const rows = statuses.slice(0, LISTED).map((status) => [
    stationLink(byId.get(status.station)),
    tag(status.state, ["faulty", "silent"].includes(status.state)),
    when(status.last_seen, byId.get(status.station).timezone),
    percent(Math.max(0, ...Object.values(status.completeness))),
    Object.entries(status.suspected_faults).map(([name, flag]) => `${label(name)}: ${flag}`).join(", ") || null,
  ]);
  return [
    table(["Station", "State", "Last hour", "Last 7 days", "Suspected faults"], rows, "This network has no stations yet."),
    statuses.length > LISTED && note(`${LISTED} of ${number(statuses.length)}, those in trouble first.`),
  ];
}
