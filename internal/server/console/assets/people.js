// Users, groups and service principals, which the identity provider manages.

import { quote, sql } from "./api.js";
import { h, href } from "./dom.js";
import { badge, card, empty, grid, header, load, searchable, tabs } from "./widgets.js";

const kinds = { users: ["Users", "USERS"], groups: ["Groups", "GROUPS"], services: ["Service principals", "SERVICE PRINCIPALS"] };

const link = (kind, p) => h("a.object", { href: href("people", kind, p.name) }, h("span.avatar", [...p.name][0].toUpperCase()), h("span", p.name));

const related = (title, whenEmpty, ...lists) => card(title, null, load(async () => {
  const all = (await Promise.all(lists.map(async ([kind, statement]) => (await sql(statement)).map((p) => link(kind, p))))).flat();
  return all.length ? h("ul.plain", all.map((item) => h("li", item))) : h("p.foot", whenEmpty);
}));

function detail(kind, name) {
  if (!name) return card(null, null, empty("Pick a name", kind === "groups" ? "See its members, and the groups that it is in." : "See the groups that they are in."));
  return [kind === "groups" && related(`Members of ${name}`, "It has no members.", ...Object.entries(kinds).map(([of, [, word]]) => [of, `SHOW ${word} IN GROUP ${quote(name)}`])),
    related(`Groups of ${name}`, "It is in no group.", ["groups", `SHOW GROUPS WITH ${kind === "groups" ? "GROUP" : "USER"} ${quote(name)}`])];
}

export function peoplePage([tab, name]) {
  const list = (kind, label, word) => h("div.split", card(null, null, load(async () => searchable("Search " + label.toLowerCase(), await sql("SHOW " + word), (p) => p.name, (found) => grid([
    ["Name", (p) => link(kind, p)], ["Status", (p) => (p.active ? badge("Active", "good") : badge("Deactivated", "bad"))], ["Managed by", (p) => (p.local ? "govd" : "Identity provider")],
  ], found, empty("There are none yet", "An identity provider adds them by SCIM, or an administrator by SQL."))))), h("div", detail(kind, name)));
  return [header("People", "Who govd knows. They are changed in your identity provider, or by SQL."),
    tabs(["people"], Object.fromEntries(Object.entries(kinds).map(([kind, [label, word]]) => [kind, [label, () => list(kind, label, word)]])), tab)];
}
