// The SQL editor. Its text and history last only as long as the tab, since statements hold personal values.

import { call, download, quote, sql, tables } from "./api.js";
import { h, href, icon, put } from "./dom.js";
import { badge, button, card, empty, grid, header, load, muted, notice, plural, problem, searchable } from "./widgets.js";

const shownRows = 1000, keptStatements = 50;
const state = { text: "", history: [], scope: {} };

export function openInEditor(text) {
  state.text = text;
  location.hash = href("sql");
}

const keywords = new Set(`all alter and as asc between by case cast catalog column create delete deny desc describe distinct drop else end except exists explain
  for from full grant group having if in inner insert into is join left like limit merge not null on or order over partition revoke right scan schema select set
  show table tags then to union update use using values view when where with`.split(/\s+/));
const token = /--.*|\/\*[^]*?(?:\*\/|$)|\b[rR](?:'[^']*'?|"[^"]*"?)|'(?:\\[^]|[^'\\])*'?|"(?:\\[^]|[^"\\])*"?|`[^`]*`?|\w+|\s+|[^]/g;
const tokens = (text) => text.match(token) ?? [];

function kindOf(text) {
  if (/^(--|\/\*)/.test(text)) return "comment";
  if (/^[rR]?['"]|^\d+$/.test(text)) return "literal";
  return keywords.has(text.toLowerCase()) ? "keyword" : "";
}

/** Cuts a script at its semicolons. */
function split(script) {
  const pieces = [[]];
  for (const text of tokens(script)) text === ";" ? pieces.push([]) : pieces.at(-1).push(text);
  const meaningful = (text) => text.trim() && kindOf(text) !== "comment";
  return pieces.filter((piece) => piece.some(meaningful)).map((piece) => ({ text: piece.join("").trim(), verb: piece.find(meaningful).toLowerCase() }));
}

const plain = (name) => (/^[a-z_]\w*$/i.test(name) && !keywords.has(name.toLowerCase()) ? name : quote(name));

function browser(insert) {
  const columns = (t) => load(async () => (await sql("SELECT column_name, data_type FROM system.information_schema.columns WHERE table_catalog = :c AND table_schema = :s " +
    "AND table_name = :t ORDER BY ordinal_position", { c: t.path[0], s: t.path[1], t: t.path[2] }))
    .map((c) => button([h("span", c.column_name), muted(c.data_type.toLowerCase())], () => insert(plain(c.column_name)), "entry")));
  const table = (t) => {
    const node = h("details", h("summary", icon(t.isView ? "view" : "table"), h("span", t.path[2])));
    node.addEventListener("toggle", () => node.append(button("Insert its name", () => insert(t.path.map(plain).join(".")), "entry.link"), columns(t)), { once: true });
    return node;
  };
  return load(async () => searchable("Search tables", await tables(), (t) => t.name, (found) => (found.length
    ? [...Map.groupBy(found, (t) => t.path.slice(0, 2).join("."))].map(([schema, all]) => [h("h3", schema), all.map(table)]) : empty("No tables", "None has been shared with you."))));
}

function cell(value) {
  if (value === null) return h("span.null", "null");
  return typeof value === "string" ? value : JSON.stringify(value);
}

function result(statement, asked, { columns, rows, next_page }, ms) {
  if (!columns.length) return notice("good", "Done", `It took ${ms} ms.`);
  // The download runs the statement again, so it is offered only for one that reads.
  const reads = /^(select|with|values|from|table|show|describe|desc|\()$/.test(statement.verb) && columns[0].name !== "num_affected_rows";
  const save = () => download("result.csv", "POST", "api/v1/sql", asked, "text/csv");
  return card([next_page ? `The first ${plural(rows.length, "row")}` : plural(rows.length, "row"), muted(` · ${ms} ms`)], reads && button([icon("download"), "Download CSV"], save, "small"),
    grid(columns.map((c, i) => [[c.name, h("small", c.type)], (row) => cell(row[i]), /^(\w*int|float|double|decimal.*)$/.test(c.type) ? "right" : ""]), rows),
    !rows.length && empty("No rows", "Nothing that you may see matches."));
}

export function editorPage() {
  const area = h("textarea", { "aria-label": "SQL", autofocus: true, spellcheck: "false", placeholder: "SELECT current_user()", oninput: paint,
    onscroll: () => colours.scrollTo(area.scrollLeft, area.scrollTop), onkeydown: (e) => e.key === "Enter" && (e.ctrlKey || e.metaKey) && start.click() });
  const colours = h("pre", { "aria-hidden": "true" }), history = h("div.history"), scope = h("span.muted");
  const output = h("div.output", { "aria-live": "polite" }, card(null, null, empty("Results appear here", "Statements run with your own grants, filters and masks.")));
  const start = button([icon("play"), "Run"], run, "primary"), stop = button("Cancel", () => running.abort());
  let running;

  function paint() {
    state.text = area.value;
    put(colours, tokens(area.value).map((text) => (kindOf(text) ? h(`span.${kindOf(text)}`, text) : text)), "\n");
  }
  function write(text, from = area.selectionStart, to = area.selectionEnd) {
    area.setRangeText(text, from, to, "end");
    area.focus();
    paint();
  }
  function refresh() {
    stop.hidden = !running;
    put(scope, `In ${state.scope.catalog ?? "main"}.${state.scope.schema ?? "default"}`);
    put(history, state.history.length ? state.history.map((past) => button([h("code", past.text), badge(past.outcome, past.failed ? "bad" : "")],
      () => write(past.text, 0, area.value.length), "entry")) : h("p.foot", "What you run is listed here until you close the tab."));
  }
  async function runOne(statement) {
    const began = performance.now(), asked = { statement: statement.text, ...state.scope };
    const reply = await call("POST", "api/v1/sql", { ...asked, page_size: shownRows }, { signal: running.signal, exact: true });
    if (reply.next_page) await call("DELETE", "api/v1/sql/pages/" + reply.next_page);
    if (reply.catalog) state.scope = { catalog: reply.catalog, schema: reply.schema };
    put(output, result(statement, asked, reply, Math.round(performance.now() - began)));
    return reply.next_page ? `over ${plural(shownRows, "row")}` : reply.columns.length ? plural(reply.rows.length, "row") : "done";
  }
  async function run() {
    running = new AbortController();
    refresh();
    for (const statement of split(area.value.slice(area.selectionStart, area.selectionEnd) || area.value)) {
      const ended = await runOne(statement).then((outcome) => ({ outcome }), (error) => ({ outcome: "failed", failed: put(output, problem(error)) }));
      state.history = [{ text: statement.text, outcome: ended.outcome, failed: Boolean(ended.failed) }, ...state.history].slice(0, keptStatements);
      if (ended.failed) break;
    }
    running = null;
    refresh();
  }

  area.value = state.text;
  paint();
  refresh();
  return [header("SQL editor", "Databricks SQL. Ctrl+Enter runs the selection, or else everything."),
    h("div.workbench", h("div", h("section.card.tree", browser(write)), card("History", null, history)),
      h("div", h("section.card", h("div.editor", colours, area), h("div.toolbar", start, stop, scope)), output))];
}
