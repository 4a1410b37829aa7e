// The catalog: every table that the user may see, and one table's columns, rules, history and lineage.

import { accessTab } from "./access.js";
import { quote, sql, tables } from "./api.js";
import { h, href, icon } from "./dom.js";
import { openInEditor } from "./editor.js";
import { graph } from "./graph.js";
import { badge, button, card, code, day, empty, facts, grid, header, load, muted, searchable, sentence, tabs, tiles, time } from "./widgets.js";

export const tableLink = (t) => h("a.object", { href: href("catalog", ...t.path) }, icon(t.isView ? "view" : "table"),
  h("span", muted(t.path.slice(0, 2).join(".") + "."), t.path[2]));

export const catalogPage = (path, session) => (path.length < 3 ? overview(path[0] === "system") : load(() => tablePage(path.slice(0, 3), path[3], session)));

function overview(system) {
  const other = h("a.button", { href: system ? href("catalog") : href("catalog", "system") }, system ? "Your tables" : "System tables");
  return [header("Catalog", "The tables and views that you may see, and what they hold.", other), load(async () => {
    const [everything, tags] = await Promise.all([tables(), sql(`SELECT concat_ws('.', catalog_name, schema_name, table_name) AS name, tag_value
      FROM system.information_schema.column_tags WHERE tag_name = 'pii' GROUP BY ALL ORDER BY 2`)]);
    const all = everything.filter((t) => (t.path[0] === "system") === system), personal = Map.groupBy(tags, (tag) => tag.name);
    const kinds = (t) => (personal.get(t.name) ?? []).map((tag) => tag.tag_value);
    return [tiles(["Schemas", new Set(all.map((t) => quote(...t.path.slice(0, 2)))).size], ["Tables", all.filter((t) => !t.isView).length],
      ["Views", all.filter((t) => t.isView).length], ["With personal data", all.filter((t) => personal.has(t.name)).length]),
    card(null, null, searchable("Search by name, owner, comment or personal data", all, (t) => [t.name, t.owner, t.comment, ...kinds(t)].join(" "), (found) => grid([
      ["Name", tableLink], ["Comment", (t) => muted(t.comment)], ["Personal data", (t) => kinds(t).map((kind) => badge(kind, "warn"))], ["Owner", (t) => t.owner],
    ], found, empty("Nothing to see yet", "A table appears here once you create it, or its owner grants you access."))))];
  })];
}

/** Reads one table's rows of a view of information_schema. */
export function about(t, view, order = "") {
  const [catalog, schema] = view.endsWith("_tags") ? ["catalog_name", "schema_name"] : ["table_catalog", "table_schema"];
  return sql(`SELECT * FROM system.information_schema.${view} WHERE ${catalog} = :c AND ${schema} = :s AND table_name = :t ${order}`, { c: t.path[0], s: t.path[1], t: t.path[2] });
}

const tagBadge = (tag) => badge([tag.path && tag.path + ": ", tag.tag_name, tag.tag_value && " = " + tag.tag_value, tag.inherited && muted(" · inherited")],
  { pii: "warn", subject: "info" }[tag.tag_name]);

async function tablePage(path, tab, session) {
  const [all, tags] = await Promise.all([tables(), about({ path }, "table_tags")]), t = all.find((other) => quote(...other.path) === quote(...path));
  if (!t) return empty("There is no such table", "It may have been dropped, or you may not be allowed to see it.", h("a.button", { href: href("catalog") }, "Back to the catalog"));
  const loading = (fill) => () => load(() => fill(t, all));
  return [h("p.crumbs", h("a", { href: href("catalog") }, "Catalog"), ` / ${path[0]} / ${path[1]}`),
    header(path[2], t.comment, button([icon("sql"), "Query"], () => openInEditor(`SELECT * FROM ${quote(...path)} LIMIT 100`))),
    facts(["Type", t.isView ? "View" : sentence(t.type) + " table"], ["Owner", t.owner], ["Created", day(t.created)], ["Tags", tags.length && tags.map(tagBadge)]),
    tabs(["catalog", ...path], {
      columns: ["Columns", loading(columnsTab)], access: ["Access", () => accessTab(t, session)], rules: ["Filters and masks", loading(rulesTab)],
      ...(!t.isView && { history: ["History", loading(historyTab)] }), lineage: ["Lineage", loading(lineageTab)],
    }, tab)];
}

async function columnsTab(t) {
  const [columns, tags, keys] = await Promise.all([about(t, "columns", "ORDER BY ordinal_position"), about(t, "column_tags", "ORDER BY tag_name"), about(t, "table_constraints")]);
  return [card(null, null, grid([
    ["Column", (c) => h("strong", c.column_name)], ["Type", (c) => [code(c.full_data_type.toLowerCase()), c.is_nullable === "NO" && muted(" not null")]],
    ["Tags", (c) => tags.filter((tag) => tag.column_name === c.column_name).map(tagBadge)], ["Comment", (c) => muted(c.comment)],
  ], columns, empty("No columns to show", "You may know of this table, but not of its columns."))),
  keys.length > 0 && card("Keys", null, grid([["Kind", (k) => sentence(k.constraint_type)], ["Columns", (k) => code(k.column_names)],
    ["Refers to", (k) => k.referenced_table], ["On erase", (k) => k.on_erase && badge(sentence(k.on_erase), "info")]], keys))];
}

async function rulesTab(t) {
  // Only those who manage a table may list the policies that reach it.
  const unlessDenied = (error) => (error.code === "PERMISSION_DENIED" ? null : Promise.reject(error));
  const [filters, masks, policies, [view]] = await Promise.all([about(t, "row_filters"), about(t, "column_masks"),
    t.isView ? [] : sql(`SHOW EFFECTIVE POLICIES ON TABLE ${quote(...t.path)}`).catch(unlessDenied), t.isView ? about(t, "views") : []]);
  const rules = [...filters.map((f) => ["Row filter", f.target_columns, f.filter_name, "Everyone"]), ...masks.map((m) => ["Column mask", m.column_name, m.mask_name, "Everyone"]),
    ...(policies ?? []).map((p) => [sentence(p.policy_type), `${p.column_name ? `${p.column_name}, by` : "By"} the policy ${p.policy_name} on ${p.on_securable ?? "a source"}`, p.function,
      p.to_principals + (p.except_principals?.length ? `, except ${p.except_principals}` : "")])];
  return [view?.view_definition && card("Definition", null, h("pre.padded", view.view_definition)),
    card(null, null, grid([["Rule", (r) => badge(r[0], "info")], ["On", (r) => r[1]], ["Function", (r) => code(r[2])], ["Binds", (r) => r[3]]], rules,
      empty("No filters or masks", t.isView ? "Those of the tables beneath a view still bind its readers." : "None is set on this table.")),
    !policies && h("p.foot", "Tag policies may also apply; you may not list them. The Access tab says what binds you."))];
}

async function historyTab(t) {
  const figures = (c) => Object.entries(c.operationMetrics ?? {}).map(([name, n]) => `${name} ${n}`).join(" · ");
  return card(null, null, grid([["Version", (c) => c.version], ["Time (UTC)", (c) => time(c.timestamp)], ["Operation", (c) => badge(c.operation, c.operation === "ERASE" ? "bad" : "")],
    ["By", (c) => c.userName], ["Figures", (c) => muted(figures(c))]], await sql(`DESCRIBE HISTORY ${quote(...t.path)} LIMIT 200`)));
}

/** Gives the edges of lineage between the tables that the user may see. */
export const lineage = () => sql("SELECT source_table AS `from`, concat_ws('.', table_catalog, table_schema, table_name) AS `to` FROM system.information_schema.table_lineage ORDER BY ALL");

async function lineageTab(t, all) {
  const edges = await lineage();
  const reach = (from, to) => {
    const found = new Set([t.name]);
    for (const name of found) edges.filter((e) => e[from] === name).forEach((e) => found.add(e[to]));
    return found;
  };
  const related = new Set([...reach("from", "to"), ...reach("to", "from")]), nodes = all.filter((other) => related.has(other.name));
  const drawn = (name) => nodes.some((node) => node.name === name);
  if (nodes.length < 2) return card(null, null, empty("No lineage", "Nothing that you may see was made from this, or went into it."));
  return card("Where the data comes from, and where it goes", null, graph("Lineage", nodes.map((n) => ({ id: n.name, title: n.path[2],
    caption: `${n.isView ? "View" : "Table"} in ${n.path[0]}.${n.path[1]}`, tone: n === t ? "focus" : "", href: href("catalog", ...n.path, "lineage") })),
  edges.filter((e) => drawn(e.from) && drawn(e.to))));
}
