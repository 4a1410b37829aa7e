// The form for a new request. An erasure's plan is shown before anything is filed.

import { call } from "./api.js";
import { h, href, put } from "./dom.js";
import { reportView } from "./report.js";
import { button, card, checkbox, empty, field, form, header, input, select, sentence } from "./widgets.js";

const types = ["erasure", "access", "portability", "rectification", "restriction", "objection"];

function bodyOf(values, element) {
  const all = new FormData(element), identities = all.getAll("identity");
  return {
    subject_request_type: values.type, regulation: values.regulation, await_approval: Boolean(values.wait), identity_check: values.check || undefined,
    submitted_time: values.received ? values.received + "T00:00:00Z" : undefined, purpose: values.purpose || undefined,
    case_reference: values.case || undefined, corrections: values.column && [{ column: values.column, value: values.clear ? null : values.corrected, old_value: values.old || undefined }],
    subject_identities: all.getAll("identity_type").map((type, i) => ({ identity_type: type.trim(), identity_value: identities[i].trim() })).filter((id) => id.identity_value),
  };
}

export function filingPage() {
  const plan = h("div"), extras = h("div.stack"), identities = h("div.stack"), today = new Date().toISOString().slice(0, 10);
  const submit = h("button");
  let edits = 0;
  // What is filed is what was planned, so any edit takes the plan away.
  function forget() {
    const erasure = details.elements.type.value === "erasure";
    edits++;
    put(submit, erasure ? "Preview plan" : "File request").classList.toggle("primary", !erasure);
    put(plan, card(null, null, erasure ? empty("See the plan first", "It shows which tables hold the person and what would happen there. It changes nothing.")
      : empty("File it to see what it finds", "While a request waits for approval, it shows the tables that hold the person.")));
  }
  const addIdentity = (type) => identities.append(h("div.row.identity", field("Known by", input("identity_type", { value: type, required: true })),
    field("Value", input("identity", { required: !identities.children.length, autofocus: !identities.children.length }))));
  const showExtras = (type) => put(extras, ["restriction", "objection"].includes(type) && field("Purpose", input("purpose", { required: type === "objection" })),
    type === "rectification" && [field("Column", input("column", { required: true, placeholder: "shop.customer.city" })), field("Right value", input("corrected")),
      checkbox("clear", "Clear the value instead"),
      field("Wrong value", input("old"), "Optional, except in a list. Only this value is corrected.")]);

  async function preview(values, element) {
    const body = bodyOf(values, element), planned = edits, id = crypto.randomUUID?.();
    const file = async () => (location.hash = href("privacy", "requests", (await call("POST", "api/v1/requests", { ...body, subject_request_id: id })).subject_request_id));
    if (values.type !== "erasure") return file();
    const view = await reportView(await call("POST", "api/v1/requests/plan", { ...body, await_approval: false }), false);
    if (planned !== edits) return;
    put(plan, h("div.card.decision", h("p", body.await_approval ? "Nothing has changed yet. Once filed, it waits for approval." : "Nothing has changed yet. Once filed, it may start at once."),
      button("File request", file, "primary")), view);
  }

  const details = form("stack.padded", preview,
    h("div.row", field("Type", select("type", types.map((t) => [t, sentence(t)]), { onchange: (e) => showExtras(e.target.value) })), field("Law", select("regulation", [["gdpr", "GDPR"], ["ccpa", "CCPA"]]))),
    identities, button("Add another identity", () => addIdentity("phone"), "link"), extras,
    field("Received on", input("received", { type: "date", value: today, max: today }), "The deadline runs from this day."),
    field("Case reference", input("case"), "Optional. Your own name for the request, which must not name them."),
    field("How their identity was checked", input("check"), "Optional. It is kept for good, so it must not name them."),
    checkbox("wait", "Wait for approval before acting", true), submit);
  details.addEventListener("input", forget);
  addIdentity("email");
  forget();
  return [h("p.crumbs", h("a", { href: href("privacy") }, "Privacy"), " / New request"), header("New request"), h("div.workbench.filing", card(null, null, details), plan)];
}
