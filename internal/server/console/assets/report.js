// A request's plan, or the account of what it did: counts and places, never a value.

import { sql } from "./api.js";
import { lineage } from "./catalog.js";
import { h } from "./dom.js";
import { graph } from "./graph.js";
import { capital, card, code, empty, grid, muted, notice, plural } from "./widgets.js";

/** Each count has its words in a plan, and in an account. */
const counts = {
  rows_deleted: ["to delete", "deleted"], rows_redacted: ["to redact", "redacted"], rows_shared: ["shared", "shared"], rows_unlinked: ["to unlink", "unlinked"],
  rows_edited: ["to edit", "edited"], rows_held: ["held", "held"], rows_kept: ["to keep", "kept"], rows_found: ["found", "found"], values_corrected: ["to correct", "corrected"],
};

const effect = (t, done) => Object.entries(counts).filter(([key]) => t[key]).map(([key, words]) => `${t[key]} ${words[Number(done)]}`).join(", ") || "Only in old versions";

const spans = (all) => all?.map((s) => (s.from === s.through ? `v${s.from}` : `v${s.from}–v${s.through}`)).join(", ") || muted("None");

/** Draws the tables, joined by the copies and keys that the user may see. The rest hang on the person. */
async function drawing({ tables, vault_entries }, done) {
  const [copies, keys] = await Promise.all([lineage(), sql("SELECT referenced_table AS `from`, concat_ws('.', table_catalog, table_schema, table_name) AS `to`, true AS dashed " +
    "FROM system.information_schema.table_constraints WHERE on_erase IS NOT NULL")]);
  const names = tables.map((t) => t.table), edges = [...copies, ...keys].filter((e) => e.from !== e.to && names.includes(e.from) && names.includes(e.to));
  const nodes = tables.map((t) => ({ id: t.table, title: t.table.replace(/^main\./, ""), caption: effect(t, done), tone: t.rows_deleted ? "bad" : t.rows_redacted + t.rows_shared + t.rows_unlinked || t.rows_edited ? "warn" : "" }));
  if (vault_entries) nodes.push({ id: "Vaults", title: "Token vaults", caption: plural(vault_entries, "token"), tone: "bad" });
  const roots = nodes.filter((n) => !edges.some((e) => e.to === n.id)).map((n) => ({ from: "Person", to: n.id }));
  return [graph("The person's tables", [{ id: "Person", title: "The person", caption: `In ${plural(tables.length, "table")}`, tone: "focus" }, ...nodes], [...roots, ...edges]),
    edges.length > 0 && h("p.legend", h("i"), "Found in, or copied to", h("i.dashed"), "Followed by a key")];
}

const findings = (all) => h("ul", all.map((f) => h("li", code(f.place), " ", f.cause, f.remedy && muted(" — " + f.remedy))));

export async function reportView(report, done) {
  const erases = report.tables.some((t) => t.files);
  return [!done && report.approval && notice("warn", "Nothing changes until this is approved", capital(report.approval) + "."),
    !done && report.ends && notice("warn", "This ends other requests", h("ul", report.ends.map((e) =>
      h("li", code(e.subject_request_id), " ", e.subject_request_type, e.archive && ", whose archive is destroyed: deliver it first")))),
    report.identities_found && h("p", "Other identities found: ", Object.entries(report.identities_found).map(([type, n]) => `${n} ${type}`).join(", ")),
    report.obstacles.length > 0 && notice("bad", "These make the outcome partial", findings(report.obstacles)),
    card(done ? "What was done" : "The plan", null, report.tables.length ? [await drawing(report, done), grid([["Table", (t) => h("strong", t.table)], ["Rows", (t) => effect(t, done), "nowrap"],
      ...(erases ? [["Files", (t) => t.files, "right"], ["Versions lost", (t) => spans(t.versions_lost), "right"]] : []), ...(report.tables.some((t) => t.notes?.length) ? [["Notes", (t) => muted(t.notes?.join("; ")), "note"]] : [])], report.tables)]
      : empty("The person is in no table", "Check the spelling, and that columns of this type of identity are tagged as subject.")),
    report.kept.length > 0 && card("Kept, or outside the tables", null, findings(report.kept)),
    report.recipients?.length > 0 && notice("warn", "What recipients have fetched is out of govd's reach",
      h("ul", report.recipients.map((r) => h("li", code(r.recipient), r.sure ? " has fetched the person's rows of " : " may have fetched the person's data from ", code(r.table))))),
    report.out_of_reach.length > 0 && notice("warn", "Source files are out of govd's reach", h("ul", report.out_of_reach.map((path) => h("li", code(path)))))];
}
