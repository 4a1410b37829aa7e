// Signs in, and shows the page that the address names.

import { call } from "./api.js";
import { auditPage } from "./audit.js";
import { catalogPage } from "./catalog.js";
import { h, href, icon, put } from "./dom.js";
import { editorPage } from "./editor.js";
import { peoplePage } from "./people.js";
import { privacyPage } from "./privacy.js";
import { button, empty, field, form, input, notice, problem } from "./widgets.js";

const pages = {
  catalog: ["Catalog", catalogPage], sql: ["SQL editor", editorPage], privacy: ["Privacy", privacyPage],
  audit: ["Audit", auditPage], people: ["People", peoplePage],
};

const failures = {
  UNAUTHENTICATED: "Your identity provider declined, or govd has no active user for you. The audit log has the cause.",
  PERMISSION_DENIED: "A policy does not let you sign in from here.",
};

const brand = () => h("div.brand", h("img", { src: "logo.svg", alt: "" }), "govd");

function address() {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return ["unknown"];
  }
}

function signIn(session) {
  const [first, code] = address();
  const enter = async ({ token }) => {
    const signedIn = await call("POST", "session", { token });
    if (first === "failed") history.replaceState(null, "", "#/");
    shell(signedIn);
  };
  document.title = "Sign in · govd";
  put(document.body, h("main.sign-in", h("div.card", brand(), h("h1", "Sign in"), h("p.muted", "Governance for your Delta Lake tables."),
    first === "failed" && notice("bad", "You were not signed in", Object.hasOwn(failures, code) ? failures[code] : "The identity provider could not be reached."),
    session.sso && [h("a.button.primary", { href: "login" }, "Continue with single sign-on"), h("p.or", "or")],
    form("stack", enter, field("Access token", input("token", { type: "password", required: true, autofocus: true }), "An administrator makes one with govd token create."),
      h(`button.${session.sso ? "" : "primary"}`, "Sign in")))));
}

function shell(session) {
  const main = h("main", { tabindex: -1 }), nav = h("nav", { "aria-label": "Sections" });
  // Reloading drops all that the pages remember of the last person.
  const signOut = () => call("DELETE", "session").then(() => location.replace("."));
  put(document.body, button("Skip to content", () => main.focus(), "skip"),
    h("div.shell", h("aside", brand(), nav,
      h("div.user", h("span.avatar", [...session.user][0].toUpperCase()), h("span.name", { title: session.user }, session.user)),
      button([icon("out"), "Sign out"], signOut, "leave")), main),
    h("div.toasts", { "aria-live": "polite" }));

  function show() {
    const [first, ...rest] = address(), name = first || (session.privacy ? "privacy" : "catalog");
    const [title, page] = Object.hasOwn(pages, name) ? pages[name] : ["Not found", () => empty("There is no such page", "Pick a section on the left.")];
    put(nav, Object.entries(pages).map(([key, [label]]) => h("a", { href: href(key), "aria-current": key === name && "page" }, icon(key), label)));
    document.title = title + " · govd";
    document.querySelector("dialog")?.close();
    put(main, page(rest, session)).scrollTo(0, 0);
    (main.querySelector("[autofocus]") ?? main).focus();
  }
  addEventListener("hashchange", show);
  addEventListener("signedout", () => location.reload(), { once: true });
  show();
}

call("GET", "session").then((session) => (session.user ? shell : signIn)(session),
  (error) => put(document.body, h("main.sign-in", h("div.card", brand(), problem(error), button("Try again", () => location.reload()),
    button("Sign out", () => call("DELETE", "session").finally(() => location.reload()))))));
