// Who may do what with a table, and why.

import { quote, sql } from "./api.js";
import { h, icon, put } from "./dom.js";
import { badge, button, card, checkbox, dialog, empty, field, form, grid, input, load, muted, notice, select, sentence, time, toast } from "./widgets.js";

const privileges = ["SELECT", "MODIFY", "APPLY TAG", "MANAGE"];

export function accessTab(t, session) {
  const on = `ON ${t.isView ? "VIEW" : "TABLE"} ${quote(...t.path)}`;
  const grants = load(async () => grid([
    ["Principal", (g) => h("strong", g.grantee)], ["Privilege", (g) => badge((g.is_denied ? "Denied " : "") + g.privilege_type, g.is_denied ? "bad" : "good")],
    ["Granted on", (g) => g.inherited_from ?? muted("This " + (t.isView ? "view" : "table"))], ["Until", (g) => (g.until ? time(g.until) : muted("No end"))],
    ["", (g) => !g.inherited_from && button("Revoke", () => revoke(g), "small"), "right"],
  ], await sql(`SELECT * FROM system.information_schema.table_privileges WHERE table_catalog = :c AND table_schema = :s AND table_name = :t ORDER BY grantee, privilege_type`,
    { c: t.path[0], s: t.path[1], t: t.path[2] }), empty("No grants that you may see", "Owners see every grant. Others see those that concern them.")));

  function revoke(g) {
    dialog(`Revoke ${g.is_denied ? "the denial of " : ""}${g.privilege_type}?`, "Revoke", async () => {
      await sql(`REVOKE ${g.privilege_type} ${on} FROM ${quote(g.grantee)}`);
      grants.reload();
    }, h("p", `This takes effect on the next statement of ${g.grantee}.`), "danger");
  }

  const grant = () => dialog(`Grant access to ${t.path[2]}`, "Grant", async ({ principal, privilege, use }) => {
    if (use) await sql(`GRANT USE SCHEMA ON SCHEMA ${quote(...t.path.slice(0, 2))} TO ${quote(principal.trim())}`);
    await sql(`GRANT ${privilege} ${on} TO ${quote(principal.trim())}`);
    toast(`Granted ${privilege} to ${principal}`);
    grants.reload();
  }, [field("User or group", input("principal", { required: true })), field("Privilege", select("privilege", privileges)),
    checkbox("use", `Also grant use of the schema ${t.path[1]}, which reading takes`, true)]);

  const answer = h("div");
  async function explain({ principal, privilege }) {
    put(answer);
    const steps = await sql(`EXPLAIN ACCESS ${privilege} ${on} FOR ${quote(principal.trim())}`), allowed = steps[0].decision === "allow";
    put(answer, h("div.padded", notice(allowed ? "good" : "warn", `${principal} ${allowed ? "has" : "does not have"} ${privilege} on ${t.path[2]}`)),
      grid([["Because of", (s) => badge(sentence(s.reason))], ["Privilege", (s) => s.privilege], ["On", (s) => s.object],
        ["Through", (s) => s.through?.replaceAll(" > ", " → ")], ["Detail", (s) => muted(s.detail)]], steps));
  }

  return [card("Grants", button([icon("plus"), "Grant access"], grant, "primary"), grants),
    card("Why can this user see this?", null, form("row.padded", explain, field("User or group", input("principal", { required: true, value: session.user })),
      field("Privilege", select("privilege", privileges)), h("button", "Explain")), answer)];
}
