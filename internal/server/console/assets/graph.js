// Draws things and the arrows between them, from left to right.

import { h } from "./dom.js";

const width = 200, height = 62, gapX = 58, gapY = 18, margin = 6;

const shorten = (text, n) => (text.length > n ? text.slice(0, n - 1) + "…" : text);

/** Puts each node one column after the last of its sources. An edge that would close a loop is not counted. */
function columnsOf(nodes, edges) {
  const depths = new Map();
  const depth = (id) => {
    if (!depths.has(id)) {
      depths.set(id, -1);
      depths.set(id, Math.max(-1, ...edges.filter((e) => e.to === id).map((e) => depth(e.from))) + 1);
    }
    return depths.get(id);
  };
  return [...Map.groupBy(nodes, (node) => depth(node.id))].sort(([a], [b]) => a - b).map(([, column]) => column);
}

/** A node has an id, a title, a caption, and perhaps a tone and an href. An edge has from, to and perhaps dashed. */
export function graph(label, nodes, edges) {
  const columns = columnsOf(nodes, edges), tallest = Math.max(...columns.map((c) => c.length)), places = new Map();
  columns.forEach((column, i) => column.forEach((node, j) =>
    places.set(node.id, { x: margin + i * (width + gapX), y: margin + (j + (tallest - column.length) / 2) * (height + gapY) })));

  const arrow = ({ from, to, dashed }) => {
    const a = places.get(from), b = places.get(to), [x1, y1, x2, y2] = [a.x + width, a.y + height / 2, b.x - 2, b.y + height / 2];
    return [h(`path.edge.${dashed ? "dashed" : ""}`, { d: `M${x1} ${y1}C${x1 + gapX / 2} ${y1} ${x2 - gapX / 2} ${y2} ${x2 - 6} ${y2}` }),
      h("path.head", { d: `M${x2} ${y2}l-8 -4v8z` })];
  };
  const box = (node) => {
    const { x, y } = places.get(node.id), open = () => node.href && (location.hash = node.href);
    return h(`g.node.${node.tone ?? ""}`, { transform: `translate(${x} ${y})`, role: node.href && "link", tabindex: node.href && 0, onclick: open, onkeydown: (e) => e.key === "Enter" && open() },
      h("title", `${node.id}: ${node.caption}`), h("rect", { width, height, rx: 10 }),
      h("text.title", { x: 14, y: 26 }, shorten(node.title, 23)), h("text.caption", { x: 14, y: 45 }, shorten(node.caption, 30)));
  };
  const size = [columns.length * (width + gapX) - gapX + 2 * margin, tallest * (height + gapY) - gapY + 2 * margin];
  return h("div.graph", h("svg", { width: size[0], height: size[1], viewBox: `0 0 ${size.join(" ")}`, role: "group", "aria-label": label }, edges.map(arrow), nodes.map(box)));
}
