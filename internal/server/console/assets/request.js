// One request: where it stands, what can be done with it, and its plan or account.

import { call, download } from "./api.js";
import { h, href, icon } from "./dom.js";
import { reportView } from "./report.js";
import { badge, button, day, dialog, facts, field, header, input, instant, load, muted, notice, plural, sentence } from "./widgets.js";

const dayMs = 24 * 60 * 60 * 1000, pollMs = 1000;

const ended = (r) => r.request_status === "completed" || r.request_status === "cancelled";

/** A partial request's clock runs until it is closed. */
export const isOpen = (r) => !ended(r) || (r.outcome === "partial" && r.holds_identities);

/** The day that a time has in its own zone, which for a request is the one that it was received in. */
export const ownDay = (text) => day(text.slice(0, 10) + "T00:00:00Z");

export function daysLeft(r) {
  const due = r.expected_completion_time, offset = instant(due.slice(0, 19) + "Z") - instant(due);
  return Math.floor((+instant(due) + offset) / dayMs) - Math.floor((Date.now() + offset) / dayMs);
}

export function deadline(r) {
  const left = daysLeft(r), text = left < 0 ? plural(-left, "day") + " overdue" : left ? plural(left, "day") + " left" : "Due today";
  return h("span.nowrap", ownDay(r.expected_completion_time), " ", isOpen(r) && badge(text, left < 0 ? "bad" : left <= 7 ? "warn" : ""));
}

export function standing(r) {
  if (r.outcome) return badge(sentence(r.outcome), { erased: "good", fulfilled: "good", partial: "bad" }[r.outcome]);
  return r.step === "awaiting_approval" ? badge("Awaiting approval", "warn") : badge(sentence(r.request_status), ended(r) ? "" : "info");
}

function progress(r) {
  const erases = ["erasure", "retention"].includes(r.subject_request_type);
  const stages = erases ? ["Filed", "Approval", "Find", "Delete", "Purge old files", "Verify", "Certify"] : ["Filed", "Approval", "Carry out"];
  const steps = { awaiting_approval: 1, ...(erases && { delete: 3, awaiting_consumers: 3, purge: 4, purgeVaults: 4, verify: 5, certify: 6 }) };
  const at = ended(r) ? stages.length : steps[r.step] ?? 2;
  return h("ol.card.progress", { "aria-label": "Progress" }, stages.map((stage, i) => (i !== 1 || at === 1 || r.approved_by) &&
    h(`li.${i < at ? "done" : i > at ? "" : at === 1 ? "waiting" : "working"}`, { "aria-current": i === at && "step" }, h("span", i < at && icon("check")), stage)));
}

function actions(r, path, reload) {
  const steer = (label, verb, text, { asks, style = "primary", look } = {}) => button(label, () => dialog(label.includes(" ") ? label : label + " this request?", label, async (values) => {
    await (verb ? call("POST", `${path}/${verb}`, asks && values) : call("DELETE", path));
    reload();
  }, [h("p", text), asks && field(sentence(asks), input(asks, { required: true }),
    asks === "table" ? "As an obstacle names it, without the column." : "It is kept for good, so it must not name the person.")], style), look);
  const save = (label, name, route, look) => button([icon("download"), label], () => download(name.replace("ID", r.subject_request_id), "GET", path + route), look);
  const erases = ["erasure", "retention"].includes(r.subject_request_type), waiting = r.request_status === "pending";
  const optsOut = r.regulation === "ccpa" && ["restriction", "objection"].includes(r.subject_request_type);
  return [
    isOpen(r) && !r.extension && !optsOut && daysLeft(r) >= 0 && steer("Extend", "extend", "The deadline can be put off once. Telling the person is up to you.", { asks: "reason" }),
    waiting && [!r.identity_check && steer("Record identity check", "verify", "Say how the person proved who they are.", { asks: "method" }),
      steer("Refuse", "refuse", "The request ends, and nothing is changed.", { asks: "reason", style: "danger" }), steer("Withdraw", "", "The request is cancelled, and nothing is changed.", { style: "danger" })],
    r.step === "awaiting_approval" && steer("Approve", "approve", erases ? "The rows and the history in the plan are destroyed for good." : "govd carries the request out at once.",
      { style: erases ? "danger" : "primary", look: "primary" }),
    r.outcome === "partial" && r.holds_identities && steer("Retry", "retry", "govd runs the request again."),
    r.holds_identities && r.report?.obstacles.some((o) => o.remedy?.includes("exclude")) && ended(r) && [
      steer("Include rows", "include", "A table's rows in doubt are the person's. govd runs the request again.", { asks: "table", style: "danger" }),
      steer("Exclude rows", "exclude", "A table's rows in doubt are not the person's. govd runs the request again.", { asks: "table" })],
    r.in_force ? steer("Lift", "lift", "The person's rows appear in queries again.") : ended(r) && r.holds_identities && steer("Close request", "close", "This accepts the outcome, and destroys the identities and any archive.", { style: "danger" }),
    r.export_expires && save("Download archive", "export-ID.zip", "/export", "primary"),
    erases && r.request_status === "completed" && r.outcome !== "refused" &&
      [save("Printable copy", "certificate-ID.html", "/certificate?format=html"), save("Download certificate", "certificate-ID.json", "/certificate", "primary")],
  ];
}

export function requestPage(id) {
  const path = "api/v1/requests/" + encodeURIComponent(id), note = (n) => n?.text;
  let timer;
  // The page is redrawn only when the request has changed, so that the keyboard keeps its place.
  function watch(shown, reload) {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      if (!page.isConnected) return;
      const now = await call("GET", path).catch(() => null);
      JSON.stringify(now) === JSON.stringify(shown) ? watch(shown, reload) : reload();
    }, shown.step === "awaiting_approval" ? 30 * pollMs : pollMs);
  }
  const page = load(async (reload) => {
    const r = await call("GET", path), stopped = r.request_status === "cancelled" || r.outcome === "refused";
    if (!ended(r)) watch(r, reload);
    return [header([sentence(r.subject_request_type) + " request ", standing(r)], h("code", r.subject_request_id), actions(r, path, reload)),
      facts(["Case", r.case_reference], ["Law", r.regulation.toUpperCase()], ["Received", ownDay(r.received_time)], ["Deadline", deadline(r)], ["Filed by", r.filed_by], ["Approved by", r.approved_by],
        ["Completed", r.completed_time && day(r.completed_time)], ["Purpose", r.purpose], ["Identity check", note(r.identity_check) || muted("None recorded")],
        ["Extended because", note(r.extension)], ["Refused because", note(r.refusal)]),
      !stopped && progress(r),
      r.step === "awaiting_consumers" && notice("warn", "Waiting for readers of the change feed", "They get a grace period to see the delete before old files are purged."),
      r.last_error && notice("bad", `${plural(r.failures ?? 1, "attempt")} failed, and govd will try again`, r.last_error),
      r.report && !stopped && (ended(r) || r.step === "awaiting_approval") && await reportView(r.report, ended(r))];
  });
  return [h("p.crumbs", h("a", { href: href("privacy") }, "Privacy"), " / Requests"), page];
}
