// The items as a graph, left to right: what must come first, and what each item led to.

import { check } from "../dialog.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { STATES, isClosed } from "../model.js";
import { empty, stateIcon } from "../parts.js";
import { here, itemLink, replace, route } from "../route.js";
import { memo } from "../state.js";

/** @import {Child} from "../dom.js" */
/** @import {Flow, Listed} from "../types.js" */
/** @typedef {{item: Listed, before: Node[], ancestors: Set<Node>, column: number, row: number}} Node */

const MOST_NODES = 400;
const [WIDTH, HEIGHT, COLUMN, ROW, MARGIN] = [204, 54, 248, 68, 20];

/** @type {(item: Listed) => string[]} */
const earlier = ({ needs = [], source }) => (source && !needs.includes(source) ? [...needs, source] : needs);

/**
 * The items with any link; if those are too many, the open ones and what they lead on from.
 * @param {Listed[]} items
 */
function choose(items) {
  const keys = new Set(items.map(({ key }) => key));
  const named = new Set(items.flatMap(earlier));
  const linked = items.filter((item) => named.has(item.key) || earlier(item).some((key) => keys.has(key)));
  if (linked.length <= MOST_NODES) return { linked, shown: linked };
  const { idle = [], active = [] } = Object.groupBy(
    linked.filter((item) => !isClosed(item)),
    ({ state }) => (state === "pending" || state === "blocked" ? "idle" : "active"),
  );
  const open = active.concat(idle).slice(0, MOST_NODES / 2);
  const near = new Set(open.flatMap((item) => [item.key, ...earlier(item)]).slice(0, MOST_NODES));
  return { linked, shown: open.length ? linked.filter(({ key }) => near.has(key)) : linked.slice(-MOST_NODES) };
}

/**
 * Drops the links that a longer path implies. All before `node` must have had theirs dropped.
 * @param {Node} node
 */
function dropImplied(node) {
  // A verification both leads to its fixes and waits for them. Only the link that points forward is drawn.
  node.before = node.before.filter((other) => other.column < node.column);
  const implied = new Set(node.before.flatMap(({ ancestors }) => [...ancestors]));
  node.ancestors = new Set([...implied, ...node.before]);
  node.before = node.before.filter((other) => !implied.has(other));
}

/** Each node goes one column past all that it follows, and as level with them as there is room for. */
const layOut = memo((/** @type {Listed[]} */ items, /** @type {boolean} */ onlyOpen) => {
  const { linked, shown } = choose(onlyOpen ? items.filter((item) => !isClosed(item)) : items);
  /** @type {Map<string, Node>} */
  const nodes = new Map(
    shown.map((item) => [item.key, { item, before: [], ancestors: new Set(), column: -1, row: 0 }]),
  );
  /** @type {(node: Node) => number} */
  const columnOf = (node) => {
    if (node.column >= 0) return node.column;
    // Set before looking further, so that a cycle ends.
    node.column = 0;
    node.before = earlier(node.item).flatMap((key) => nodes.get(key) ?? []);
    return (node.column = Math.max(-1, ...node.before.map(columnOf)) + 1);
  };
  const all = [...nodes.values()];
  const columns = [...Map.groupBy(all, columnOf)].sort(([one], [other]) => one - other);
  columns.forEach(([, column]) => column.forEach(dropImplied));
  /** @type {Map<Node, Node[]>} */
  const after = new Map(all.map((node) => [node, []]));
  all.forEach((node) => node.before.forEach((other) => after.get(other)?.push(node)));
  /**
   * The rows that a node needs for itself and all that hangs from it.
   * @type {(node: Node) => number}
   */
  const breadth = (node) => {
    const own = after.get(node)?.filter((next) => next.before[0] === node) ?? [];
    return Math.max(
      1,
      own.reduce((sum, next) => sum + breadth(next), 0),
    );
  };
  /** @param {Node} node */
  const level = ({ before }) => before[0]?.row ?? 0;
  for (const [index, column] of columns) {
    // A long link runs along the row of its start, so no other node may stand there.
    const crossed = new Set(
      all
        .filter((node) => node.column < index && after.get(node)?.some((next) => next.column > index))
        .map(({ row }) => row),
    );
    let free = 0;
    for (const node of column.sort((one, other) => level(one) - level(other))) {
      node.row = Math.max(free, level(node));
      while (crossed.has(node.row)) node.row += 1;
      free = node.row + breadth(node);
    }
  }
  return { nodes: all, linked: linked.length };
});

/** @type {(flow: Flow) => Child} */
export function graphTab(flow) {
  const { only, item: open } = route().query;
  const { nodes, linked } = layOut(flow.items, only === "open");
  const toggle = () => replace(here({ only: only ? undefined : "open" }));
  const count = `${number(nodes.length)} of ${number(flow.items.length)} items${nodes.length < linked ? ", around the open work" : " have links"}`;
  const none = "An item that names others, as in `(depends on T-1)`, appears here with them.";
  return [
    h(
      ".toolbar",
      null,
      h(
        "small.grow.legend",
        null,
        h("span", null, count),
        h("span", null, h("i.link"), "must come first"),
        h("span", null, h("i.link.led"), "led to"),
      ),
      check("Hide finished", null, { checked: only === "open", onchange: toggle }),
    ),
    nodes.length
      ? h(".card.graph", { tabindex: 0 }, drawing(nodes, open))
      : empty("layers", "No dependencies to draw", none),
  ];
}

/** @type {(nodes: Node[], open?: string) => Child} */
function drawing(nodes, open) {
  /** @type {(node: Node) => number[]} */
  const corner = ({ column, row }) => [MARGIN + column * COLUMN, MARGIN + row * ROW];
  const [width, height] = [WIDTH, HEIGHT].map(
    (size, axis) => Math.max(...nodes.map((node) => corner(node)[axis])) + size + MARGIN,
  );
  /** @type {(from: Node, to: Node) => Child} */
  const edge = (from, to) => {
    const [[x1, y1], [x2, y2], bend] = [corner(from), corner(to), COLUMN - WIDTH];
    const [start, end] = [y1 + HEIGHT / 2, y2 + HEIGHT / 2];
    const d = `M${x1 + WIDTH} ${start}H${x2 - bend}C${x2 - bend / 2} ${start} ${x2 - bend / 2} ${end} ${x2} ${end}`;
    const kinds = [
      !to.item.needs?.includes(from.item.key) && "led",
      [from.item.key, to.item.key].includes(open ?? "") && "lit",
    ];
    return h("path", { d, class: kinds.filter(Boolean).join(" ") });
  };
  /** @param {Node} node */
  const box = (node) => {
    const [{ key, id, title, state }, [left, top]] = [node.item, corner(node)];
    const style = `left:${left}px;top:${top}px;width:${WIDTH}px;height:${HEIGHT}px`;
    return h(
      "a.node",
      { key, href: itemLink(key), class: STATES[state].tone, style, title, "aria-current": key === open && "true" },
      h("header", null, stateIcon(state), h("span.id.clip", null, id)),
      h("span.clip", null, title),
    );
  };
  return h(
    "div",
    { style: `width:${width}px;height:${height}px` },
    h(
      "svg",
      { width, height, "aria-hidden": "true" },
      nodes.map((to) => to.before.map((from) => edge(from, to))),
    ),
    nodes.map(box),
  );
}
