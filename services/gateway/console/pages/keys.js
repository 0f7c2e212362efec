import { all, call, post } from "../api.js";
import { action, card, empty, field, fill, form, input, loaded, row, secret, select, stack, table, tag } from "../dom.js";
import { when } from "../format.js";
import { heading } from "./parts.js";

const ROLES = [["read", "Read: forecasts and analyses"], ["ingest", "Ingest: post readings"], ["admin", "Admin: everything"]];

export default function keys(app) {
  if (!app.admin) return empty("Only an admin manages keys.");
  const list = loaded(async (part) => {
    const revoke = (key) => action("Revoke", () => call("DELETE", `keys/${key.id}`).then(part.refresh), `Revoke "${key.name}"? Whatever uses it stops working at once.`);
    const found = (await all("keys")).sort((a, b) => !!a.revoked_at - !!b.revoked_at || b.id - a.id);
    const rows = found.map((key) => [key.name, key.role, key.network ?? "All", when(key.created_at, app.zone), key.revoked_at ? tag("revoked", true) : revoke(key)]);
    return table(["Name", "Role", "Network", "Made", ""], rows);
  });
  const made = stack();
  const create = async (values) => {
    fill(made, secret("Copy the key now. It cannot be shown again.", (await post("keys", values)).key));
    await list.refresh();
  };
  const reach = [...app.networks.map(({ id }) => [id, `Network ${id}`]), ...(app.session.network ? [] : [["", "Every network"]])];
  const fields = row(field("Name", input("name", { required: true })), field("Role", select("role", ROLES)), field("Reach", select("network", reach, app.network)));
  return [heading("Keys", "Give each person, sensor network and system a key of its own."), card("New key", form(fields, { "Create the key": create }), made), card("All keys", list)];
}
