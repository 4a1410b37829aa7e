// A privacy officer's lists: requests, holds, discovery and coverage.

import { call, literal, quote, sql, tables } from "./api.js";
import { h, href, icon, put } from "./dom.js";
import { filingPage } from "./filing.js";
import { daysLeft, deadline, isOpen, ownDay, requestPage, standing } from "./request.js";
import { badge, button, capital, card, code, day, dialog, empty, field, form, grid, header, input, load, muted, searchable, select, sentence, tabs, tiles, toast } from "./widgets.js";

const evidence = (f) => sentence([f.evidence.includes("name") && "its name", f.matched > 0 && `${f.evidence.endsWith("text") ? "mentions in " : ""}${f.matched} of ${f.sampled} values`].filter(Boolean).join(", and ") || f.evidence);

export function privacyPage([tab, id]) {
  if (tab === "new") return filingPage();
  if (tab === "requests" && id) return requestPage(id);
  return [header("Privacy", "People's requests, and the personal data that they reach.", h("a.button.primary", { href: href("privacy", "new") }, icon("plus"), "New request")),
    tabs(["privacy"], { requests: ["Requests", () => load(requests)], holds: ["Legal holds", holds], discovery: ["Discovery", () => load(discovery)], coverage: ["Coverage", () => load(coverage)] }, tab)];
}

async function requests() {
  const all = (await call("GET", "api/v1/requests")) ?? [], open = all.filter(isOpen);
  const byDeadline = (a, b) => a.expected_completion_time.localeCompare(b.expected_completion_time);
  const sorted = [...open.sort(byDeadline), ...all.filter((r) => !isOpen(r)).sort(byDeadline).reverse()];
  return [tiles(["Open", open.length], ["Overdue", open.filter((r) => daysLeft(r) < 0).length, "bad"],
    ["Awaiting approval", open.filter((r) => r.step === "awaiting_approval").length, "warn"], ["Finished", all.length - open.length]),
  card(null, null, searchable("Search by id, case, type, status or who filed it", sorted, (r) => [r.subject_request_id, r.case_reference, r.subject_request_type, standing(r).textContent, r.filed_by].join(" "), (found) => grid([
    ["Request", (r) => h("a", { href: href("privacy", "requests", r.subject_request_id) }, h("strong", sentence(r.subject_request_type)), " ", code(r.subject_request_id.slice(0, 8)))],
    ...(all.some((r) => r.case_reference) ? [["Case", (r) => r.case_reference]] : []),
    ["Status", standing], ["Deadline", deadline], ["Received", (r) => ownDay(r.received_time)], ["Law", (r) => r.regulation.toUpperCase()], ["Filed by", (r) => r.filed_by],
  ], found, empty("No requests yet", "File one as soon as a person asks, so that the clock is on record."))))];
}

function holds() {
  const list = load(async () => grid([
    ["Name", (x) => h("strong", x.name)], ["On", (x) => x.table_name ?? `A person, by ${x.identity_types}`], ["Reason", (x) => x.reason],
    ["Covers", (x) => (x.status === "covers_nobody" ? badge("Nobody", "bad") : `${x.rows_covered} rows`)],
    ["Placed", (x) => `${day(x.placed_time)} by ${x.placed_by}`], ["", (x) => button("Release", () => release(x), "small"), "right"],
  ], await sql("SELECT * FROM system.privacy.holds ORDER BY placed_time DESC"), empty("No legal holds", "A hold keeps a table's rows, or a person's, from erasure and retention.")));

  const release = (hold) => dialog(`Release ${hold.name}?`, "Release", () => sql(`DROP HOLD ${quote(hold.name)}`).then(list.reload),
    h("p", "Erasures that this hold stopped run again at once, and cannot be undone."), "danger");

  async function place() {
    const choices = (await tables()).filter((t) => !t.isView && t.path[0] !== "system").map((t) => [quote(...t.path), t.name]);
    const person = h("div.row", field("Type of identity", input("type", { value: "email" })), field("Identity", input("value")));
    dialog("Place a legal hold", "Place hold", async ({ name, table, type, value, reason }) => {
      await sql(`CREATE HOLD ${quote(name)} ${table ? `ON TABLE ${table}` : `FOR (${quote(type)} = ${literal(value)})`} REASON ${literal(reason)}`);
      list.reload();
    }, [field("Name", input("name", { required: true }), "It goes in the audit log, so it must not name a person."),
      field("On", select("table", [["", "A person"], ...choices], { onchange: (e) => (person.hidden = Boolean(e.target.value)) })), person,
      field("Reason", input("reason", { required: true }))]);
  }
  return card("Holds in force", button([icon("plus"), "Place a hold"], place), list);
}

async function discovery() {
  const all = (await tables()).filter((t) => t.path[0] !== "system"), found = h("div", empty("Find personal data that nobody has tagged", "A scan reads a sample of each table, and shows no value."));
  const schemas = [...new Map(all.map((t) => [quote(...t.path.slice(0, 2)), t.path.slice(0, 2).join(".")]))];
  if (!schemas.length) return card(null, null, empty("Nothing to scan", "A scan reads as you do, so it takes SELECT on the tables."));

  function verdict(f) {
    const place = h("div.actions.end");
    const decide = (tag, status) => async () => {
      const t = all.find((other) => other.name === f.table_name);
      const columns = await sql(`SHOW COLUMNS IN ${quote(...t.path)}`), whole = columns.some((c) => Object.values(c)[0] === f.column_name);
      await sql(`ALTER TABLE ${quote(...t.path)} ALTER COLUMN ${quote(...(whole ? [f.column_name] : f.column_name.split(".")))} SET TAGS ('${tag}' = ${literal(f.pii_type)})`);
      toast(`${f.column_name} is ${(f.status = status)}`);
      show();
    };
    const show = () => put(place, f.status === "suggested" ? [button("Accept", decide("pii", "tagged as " + f.pii_type), "small.primary"), button("Reject", decide("pii_rejected", "rejected"), "small")]
      : badge(capital(f.status), f.status.startsWith("tagged") ? "good" : f.pii_type ? "" : "bad"));
    return show();
  }
  async function scan({ schema }) {
    const findings = (await sql(`SCAN SCHEMA ${schema} FOR PII`)).sort((a, b) => (b.status === "suggested") - (a.status === "suggested"));
    put(found, grid([["Column", (f) => [muted(f.table_name + (f.column_name ? "." : "")), h("strong", f.column_name)]], ["Looks like", (f) => f.pii_type && badge(f.pii_type, "warn")],
      ["Confidence", (f) => f.pii_type && [h("meter", { value: f.confidence }), f.confidence.toFixed(2)]],
      ["Evidence", (f) => f.pii_type && muted(evidence(f))], ["", verdict, "right"]],
    findings, empty("No personal data found", "A scan can miss things, so tag what you know of.")));
  }
  return card(null, null, form("row.padded", scan, field("Schema", select("schema", schemas)), h("button.primary", "Scan")), found);
}

async function coverage() {
  const all = await sql("SELECT * FROM system.privacy.coverage ORDER BY status DESC, table_name, column_name"), count = (status) => all.filter((c) => c.status === status).length;
  return [tiles(["Personal columns", all.length], ["Erasure reaches", count("reachable"), "good"], ["Out of its reach", count("unreachable"), "bad"], ["Exempt", count("exempt")]),
    card(null, null, searchable("Search columns", all, (c) => Object.values(c).join(" "), (found) => grid([
      ["Column", (c) => [muted(c.table_name + "."), h("strong", c.column_name)]], ["Holds", (c) => badge(c.pii_type, "warn")],
      ["Erasure", (c) => badge(sentence(c.status), { reachable: "good", unreachable: "bad" }[c.status])], ["How", (c) => muted(c.detail ?? "Found by " + c.found_by.join(", "))],
    ], found, empty("No column is tagged as personal", "Run a scan under Discovery to find some."))))];
}
