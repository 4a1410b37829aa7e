// The parts that every page is made of.

import { h, href, icon, put } from "./dom.js";

export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
export const muted = (text) => h("span.muted", text);
export const code = (text) => h("code", text);
export const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text.toLowerCase().replaceAll("_", " "));

/** Times are shown in UTC, as the audit log and deadlines have them. */
export const instant = (text) => new Date(text.includes("T") || text.length === 10 ? text : text.replace(" ", "T") + "Z");
export const day = (text) => instant(text).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const time = (text) => h("span.nowrap", instant(text).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium", timeZone: "UTC" }));

export const header = (title, subtitle, ...actions) =>
  h("header.page-head", h("div", h("h1", title), subtitle && h("p", subtitle)), h("div.actions", actions));

export const card = (title, actions, ...body) => h("section.card", title && h("header", h("h2", title), h("div.actions", actions)), body);

export const empty = (title, text, action) => h("div.state", icon("empty"), h("h3", title), text && h("p", text), action);

export const notice = (tone, title, ...body) =>
  h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, icon(tone === "good" ? "check" : "warning"), h("div", h("strong", title), h("div", body)));

const reference = (error) => h("small.muted", [error.code, error.requestId && "request " + error.requestId].filter(Boolean).join(" · "));

export const problem = (error) => notice("bad", error.code === "PERMISSION_DENIED" ? "Not allowed" : "That did not work", h("p", error.message), reference(error));

/** A place that fills itself from an async function, and shows its wait or failure. reload() fills it again. */
export function load(fill) {
  const place = h("div.place", h("div.skeleton", { "aria-label": "Loading" }, h("i"), h("i"), h("i")));
  let turn = 0;
  place.reload = async () => {
    const mine = ++turn;
    place.setAttribute("aria-busy", "true");
    const content = await fill(place.reload).catch((error) => {
      // The statement is the page's own, so a place in it tells the reader nothing.
      const denied = error.code === "PERMISSION_DENIED", cause = error.message.replace(/ \(line \d+, column \d+\)$/, "");
      return h("div.state", { role: "alert" }, icon(denied ? "lock" : "warning"), h("h3", denied ? "You do not have access to this" : "This could not be loaded"),
        h("p", cause.split("`").map((part, i) => (i % 2 ? h("strong", part) : part))), reference(error), !denied && button("Try again", place.reload));
    });
    if (mine === turn) put(place, content).removeAttribute("aria-busy");
  };
  place.reload();
  return place;
}

export function toast(text, tone = "") {
  const note = h(`div.toast.${tone}`, text);
  document.querySelector(".toasts").append(note);
  setTimeout(() => note.remove(), tone ? 12_000 : 4000);
}

/** A button that cannot be pressed twice while its action runs, and reports a failure. */
export function button(label, action, style = "") {
  const element = h(`button.${style}`, { type: "button", onclick: () => once(element, action, (error) => toast(error.message, "bad")) }, label);
  return element;
}

async function once(element, action, fail) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await action();
  } catch (error) {
    fail(error);
  }
  element.removeAttribute("aria-busy");
}

export const input = (name, attributes = {}) => h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });
export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));
export const checkbox = (name, label, checked) => h("label.check", input(name, { type: "checkbox", checked }), label);

/** Each option is a value, or a value and its label. */
export const select = (name, options, attributes = {}) =>
  h("select", { name, ...attributes }, options.map((o) => [o].flat()).map(([value, label = value]) => h("option", { value }, label)));

/** A form that hands submit its values by name, and shows a failure beneath them. */
export function form(style, submit, ...children) {
  const failure = h("div.failure");
  const element = h(`form.${style}`, { onsubmit }, children, failure);
  function onsubmit(event) {
    event.preventDefault();
    put(failure);
    once(element, () => submit(Object.fromEntries(new FormData(element)), element), (error) => put(failure, problem(error)));
  }
  return element;
}

/** Asks before acting. The dialog closes once submit has succeeded. */
export function dialog(title, verb, submit, body, style = "primary") {
  const done = async (values) => {
    await submit(values);
    element.close();
  };
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() },
    form("stack", done, h("h2", title), body, h("div.actions.end", button("Cancel", () => element.close()), h(`button.${style}`, verb))));
  document.body.append(element);
  element.showModal();
}

/** Each column is a heading, the function that gives a row's cell, and perhaps a class. */
export function grid(columns, rows, whenEmpty) {
  if (!rows.length && whenEmpty) return whenEmpty;
  return h("div.scroll", { tabindex: 0 }, h("table",
    h("thead", h("tr", columns.map(([heading, , style = ""]) => h(`th.${style}`, { scope: "col" }, heading)))),
    h("tbody", rows.map((row) => h("tr", columns.map(([, cell, style = ""]) => h(`td.${style}`, [cell(row)])))))));
}

/** Tabs are links, so that each has an address. pages maps a tab's name to its label and its content. */
export function tabs(base, pages, chosen) {
  const current = Object.hasOwn(pages, chosen) ? chosen : Object.keys(pages)[0];
  return [h("nav.tabs", Object.entries(pages).map(([name, [label]]) => h("a", { href: href(...base, name), "aria-current": name === current && "page" }, label))),
    pages[current][1]()];
}

export const facts = (...pairs) => h("dl.facts", pairs.filter((pair) => pair?.[1]).map(([name, value]) => h("div", h("dt", name), h("dd", value))));

export const tiles = (...all) => h("div.tiles", all.map(([label, n, tone]) => h(`div.tile.${(n && tone) || ""}`, h("span", label), h("strong", n.toLocaleString("en")))));

/** A search box over a list, of which it shows the first few hundred that match. */
export function searchable(label, items, text, show) {
  const limit = 300, list = h("div.found");
  const refresh = (wanted) => {
    const found = items.filter((item) => text(item).toLowerCase().includes(wanted.trim().toLowerCase()));
    put(list, found.length || !items.length ? show(found.slice(0, limit)) : empty("Nothing matches", "Try fewer letters."),
      found.length > limit && h("p.foot", `The first ${limit} of ${found.length}. Search to narrow them.`));
  };
  refresh("");
  return [h("div.search", input("search", { type: "search", placeholder: label, "aria-label": label, oninput: (e) => refresh(e.target.value) })), list];
}
