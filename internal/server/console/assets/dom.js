// Builds elements. Every string becomes a text node or an attribute's value, never markup.

const svgTags = new Set(["svg", "g", "path", "rect", "text", "line", "title"]);

/** h("div.card.wide", {onclick}, ...children). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** Replaces an element's children, leaving out those that are false or missing. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** The address of a page, from its parts. */
export const href = (...parts) => "#/" + parts.map(encodeURIComponent).join("/");

const drawings = {
  catalog: "M4 6c0-1.7 3.6-3 8-3s8 1.3 8 3-3.6 3-8 3-8-1.3-8-3v12c0 1.7 3.6 3 8 3s8-1.3 8-3V6M4 12c0 1.7 3.6 3 8 3s8-1.3 8-3",
  sql: "M3 5h18v14H3zM7 10l3 2-3 2M12 15h5",
  privacy: "M12 3l8 3v6c0 4.5-3.2 7.5-8 9-4.8-1.5-8-4.5-8-9V6zM9 12l2 2 4-4",
  audit: "M6 3h9l4 4v14H6zM9 11h7M9 15h7M9 7h3",
  people: "M9 11a3.5 3.5 0 100-7 3.5 3.5 0 000 7M2 20c0-3.5 3-6 7-6s7 2.5 7 6M16 4.3a3.5 3.5 0 010 6.4M18.5 14.7c2.1.9 3.5 2.8 3.5 5.3",
  table: "M3 5h18v14H3zM3 10h18M9 10v9",
  view: "M2 12s3.5-6 10-6 10 6 10 6-3.5 6-10 6S2 12 2 12M12 14.5a2.5 2.5 0 100-5 2.5 2.5 0 000 5",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 018 0v4",
  warning: "M12 4l10 17H2zM12 10v5M12 18v.01",
  check: "M5 12.5l4.5 4.5L19 7.5",
  empty: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  plus: "M12 5v14M5 12h14",
  play: "M7 5l12 7-12 7z",
  out: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
};

export const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: drawings[name] }));
