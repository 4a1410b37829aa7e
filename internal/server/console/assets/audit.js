// The audit log: what its last verification found, activity over time, and a search.

import { call, sql } from "./api.js";
import { h, put } from "./dom.js";
import { badge, button, card, code, empty, facts, field, form, grid, header, input, load, muted, notice, plural, select, time } from "./widgets.js";

const pageSize = 50, minute = 60, hour = 60 * minute, day = 24 * hour;

/** Each period has a label, the seconds in a bar, and the number of bars. */
const periods = { day: ["Last 24 hours", hour / 2, 48], hour: ["Last hour", minute, 60], week: ["Last 7 days", 3 * hour, 56], month: ["Last 30 days", day, 30], year: ["Last year", 7 * day, 53] };

// The console's own look-ups would bury what people did, so they are left out unless asked for.
const matching = `FROM system.access.audit WHERE event_time >= timestamp_seconds(:since) AND (:decision = '' OR decision = :decision)
  AND (:everything OR decision = 'deny' OR action_name NOT IN ('getSession', 'getRequest', 'listRequests', 'listPrincipals', 'verify', 'getVerification')
    AND NOT (action_name = 'select' AND forall(coalesce(objects, array()), o -> o IN ('system', 'system.access.audit'))))
  AND contains(lower(concat_ws(' ', user_identity.email, action_name, array_join(objects, ' '), statement, request_id, array_join(map_values(request_params), ' '))), lower(:text))`;

function chart(counts, since, step, bars) {
  const [width, height, left, top] = [1100, 120, 44, 8], pitch = (width - left) / bars, most = Math.max(1, ...counts.map((c) => c.events));
  const label = (i) => new Date((since + i * step) * 1000).toLocaleString("en-GB", { timeZone: "UTC", ...(step < 3 * hour ? { timeStyle: "short" } : { day: "numeric", month: "short" }) });
  const bar = (c, n, style) => h(`rect.${style}`, { x: left + c.bar * pitch + 1, width: pitch - 3, y: top + height - Math.max(2, (n / most) * height), height: Math.max(2, (n / most) * height), rx: 2 });
  return h("svg.chart", { viewBox: `0 0 ${width} ${top + height + 24}`, role: "img", "aria-label": "Events over time" },
    [0, 0.5, 1].map((part) => [h("line", { x1: left, x2: width, y1: top + height * part, y2: top + height * part }),
      h("text", { x: left - 8, y: top + height * part + 4, "text-anchor": "end" }, Math.round(most * (1 - part)))]),
    counts.filter((c) => c.bar < bars).map((c) => h("g", h("title", `${label(c.bar)}: ${plural(c.events, "event")}, ${c.denied} denied`), bar(c, c.events, "allowed"), c.denied > 0 && bar(c, c.denied, "denied"))),
    [0, 1, 2, 3, 4, 5].map((n) => Math.floor((n * bars) / 6)).map((i) => h("text", { x: left + i * pitch, y: top + height + 18 }, label(i))));
}

const outcome = (e) => (e.decision === "deny" ? badge("Denied", "bad") : e.response?.status_code >= 400 ? badge("Failed", "warn") : badge("Allowed", "good"));

const details = (e) => h("details", h("summary", e.statement ? code(e.statement) : e.objects?.join(", ") || muted("Details")),
  facts(["Objects", e.objects?.join(", ")], ["Error", e.response?.error_message], ...Object.entries(e.request_params ?? {}), ["Address", e.source_ip_address],
    ["Request", e.request_id], ["Event", e.event_id]));

async function activity(asked) {
  const [, step, bars] = periods[asked.period], since = (Math.floor(Date.now() / 1000 / step) + 1 - bars) * step;
  const parameters = { since, step, text: asked.text.trim(), decision: asked.decision, everything: asked.scope === "all" };
  const older = (before) => sql(`SELECT seq, event_id, event_time, user_identity.email AS who, action_name, decision, response, objects, statement, request_params, request_id,
    source_ip_address ${matching} AND seq < :before ORDER BY seq DESC LIMIT ${pageSize}`, { ...parameters, before });
  const [counts, events] = await Promise.all([sql(`SELECT (unix_timestamp(event_time) - :since) DIV :step AS bar, count(*) AS events, count_if(decision = 'deny') AS denied ${matching} GROUP BY 1`,
    parameters), older(Number.MAX_SAFE_INTEGER)]);
  if (!events.length) return card(null, null, empty("No events match", "Try a longer period, or fewer words."));
  const list = h("div.events"), total = (key) => counts.reduce((sum, c) => sum + c[key], 0);
  const show = (more) => put(list, grid([["Seq", (e) => muted(e.seq)], ["Time (UTC)", (e) => time(e.event_time)], ["Who", (e) => e.who || muted("Unknown")], ["Action", (e) => h("strong", e.action_name)],
    ["Outcome", outcome], ["What", details, "what"]], events), more && h("p.foot", button("Show older events", async () => {
    const next = await older(events.at(-1).seq);
    events.push(...next);
    show(next.length === pageSize);
  })));
  return [card("Activity", [badge(plural(total("events"), "event"), "info"), badge(`${total("denied")} denied`, total("denied") ? "bad" : "")], chart(counts, since, step, bars)),
    card(null, null, show(events.length === pageSize))];
}

// Verifying reads the whole log, so the page only tells what the last verification found, until someone asks for another.
async function verification(reload) {
  const { last } = await call("GET", "api/v1/audit/verification");
  const verify = h("p", button("Verify now", () => call("POST", "api/v1/audit/verify", {}).finally(reload)));
  if (!last) return notice("warn", "Not checked yet", h("p", "This server has not checked the log since it started. A check reads every event."), verify);
  const { log } = last, when = [time(last.time), " UTC"];
  if (log.problems?.length) {
    return notice("bad", ["The log failed verification on ", when], h("ul", log.problems.map((p) => h("li", p.first_seq && `From seq ${p.first_seq}: `, p.message))), verify);
  }
  return notice("good", [`The log was verified up to seq ${log.size} on `, when],
    h("p", `${plural(log.events, "event")} matched their signed checkpoint then. Not checked: ${plural(last.events_since, "newer event")}, and any change made to the log since. `,
      "To rule out a rollback too, run govd audit verify with a checkpoint kept elsewhere."), verify);
}

export function auditPage() {
  let asked = { text: "", period: "day", decision: "", scope: "" };
  return [header("Audit", "Every request, allowed or denied, in a tamper-evident log."), load(async () => {
    await sql("SELECT 1 FROM system.access.audit LIMIT 0");
    const results = load(() => activity(asked)), submit = { onchange: (e) => e.target.form.requestSubmit() };
    return [h("div.verification", load(verification)),
      form("row.filters", (values) => ((asked = values), results.reload()), field("Search", input("text", { type: "search", placeholder: "A user, action, table or request id" })),
        field("Period", select("period", Object.entries(periods).map(([name, [label]]) => [name, label]), submit)),
        field("Decision", select("decision", [["", "Any"], ["allow", "Allowed"], ["deny", "Denied"]], submit)),
        field("Show", select("scope", [["", "Without look-ups"], ["all", "Everything"]], submit)), h("button", "Search")), results];
  })];
}
