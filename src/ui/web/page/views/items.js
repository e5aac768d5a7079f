// Every item, by state, loop and text. Only the rows in sight are drawn.

import { addItem } from "../add.js";
import { load, url } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { STATES, STATE_NAMES, keyText, stepOf, whoOf } from "../model.js";
import { button, empty, select, stateIcon, typed } from "../parts.js";
import { flowLink, here, itemLink, replace, route } from "../route.js";
import { memo, redraw } from "../state.js";

/** @import {Child} from "../dom.js" */
/** @import {Flow, Listed} from "../types.js" */
/** @typedef {Record<string, string>} Bodies */
/** @typedef {{all: Listed[], byState: Map<string, Listed[]>}} Matches */

const ROW = 44;
const SPARE_ROWS = 12;
/** @type {Bodies} */
const NO_BODIES = {};

let scrolled = 0;
let wantsSearch = false;
/** @type {string | undefined} The open item, once it has been scrolled into sight. */
let revealed;

/**
 * Without case or accents, so that "resume" finds "Résumé".
 * @type {(text: string) => string}
 */
const folded = (text) =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "");

const searchable = memo(
  (/** @type {Bodies} */ bodies) => new Map(Object.entries(bodies).map(([key, body]) => [key, folded(body)])),
);

const filtered = memo(
  /** @type {(items: Listed[], loop: string, text: string, bodies: Bodies) => Matches} */
  (items, loop, text, bodies) => {
    const words = folded(text).split(/\s+/).filter(Boolean);
    /** @param {Listed} item */
    const hasWords = ({ key, id, title }) => {
      const [heading, body] = [folded(`${id} ${title}`), searchable(bodies).get(key)];
      return words.every((word) => heading.includes(word) || body?.includes(word));
    };
    const all = items.filter((item) => (!loop || item.loop === loop) && (!words.length || hasWords(item)));
    return { all, byState: Map.groupBy(all, (item) => String(item.state)) };
  },
);

/**
 * The list has no bodies, so they are fetched when a search begins, and again when items come or go.
 * @type {(flow: Flow) => Matches}
 */
function matching(flow) {
  const { loop = "", q = "" } = route().query;
  const bodies = q ? load(url(["apps", flow.name, "bodies"]), flow.items.length).data : undefined;
  return filtered(flow.items, loop, q, bodies ?? NO_BODIES);
}

const longestId = memo((/** @type {Listed[]} */ items) => items.reduce((most, { id }) => Math.max(most, id.length), 0));

/**
 * The items that pass the filters in the address.
 * @type {(flow: Flow) => Listed[]}
 */
export function listed(flow) {
  const { state } = route().query;
  const { all, byState } = matching(flow);
  return state ? (byState.get(state) ?? []) : all;
}

/** @param {Flow} flow */
export function focusSearch(flow) {
  wantsSearch = true;
  if (route().tab !== "items") location.hash = flowLink(flow.name, "items");
  redraw();
}

/** @type {(flow: Flow) => Child} */
export function itemsTab(flow) {
  if (!flow.items.length) {
    const add = button("Add the first item", () => addItem(flow));
    return empty("pending", "No items yet", "Add one here, with `ralph add`, or as a `- [ ]` line in a tracker.", add);
  }
  const items = listed(flow);
  const clear = h("a.button", { href: flowLink(flow.name, "items") }, "Show all");
  return [filters(flow), items.length ? list(flow, items) : empty("pending", "No item matches", "", clear)];
}

/** @param {Flow} flow */
function filters(flow) {
  const { loop = "", q = "", state } = route().query;
  const { all, byState } = matching(flow);
  /** @type {(name: string | undefined, label: Child, count: number) => Child} */
  const chip = (name, label, count) =>
    h(
      "a.filter",
      { key: name ?? "", href: here({ state: name }), "aria-current": name === state && "true" },
      label,
      h("span.figure", null, number(count)),
    );
  const states = STATE_NAMES.filter((name) => byState.has(name) || name === state);
  /** @param {HTMLInputElement} element */
  const after = (element) => {
    if (wantsSearch) element.select();
    wantsSearch = false;
  };
  const filterBy = (/** @type {string} */ name) => (/** @type {Event} */ event) =>
    replace(here({ [name]: typed(event) }));
  const loops = flow.loops.map(({ key, name }) => /** @type {[string, string]} */ ([key, name]));
  return h(
    ".toolbar",
    null,
    h(
      ".filters",
      null,
      chip(undefined, "All", all.length),
      states.map((name) =>
        chip(name, [h("span.dot", { class: STATES[name].tone }), STATES[name].label], byState.get(name)?.length ?? 0),
      ),
    ),
    loops.length > 1 &&
      select({ value: loop, onchange: filterBy("loop"), "aria-label": "Loop" }, [["", "All loops"], ...loops]),
    h("input", {
      type: "search",
      value: q,
      oninput: filterBy("q"),
      after,
      placeholder: "Search",
      "aria-label": "Search the items",
    }),
  );
}

/** @type {(flow: Flow, items: Listed[]) => Child} */
function list(flow, items) {
  const { item: open, loop, q, state } = route().query;
  const inSight = Math.ceil(innerHeight / ROW);
  const first = Math.max(0, Math.min(Math.floor(scrolled / ROW), items.length - inSight) - SPARE_ROWS);
  /** @param {HTMLElement} element */
  const after = (element) => {
    const at = open === revealed ? -1 : items.findIndex(({ key }) => key === open);
    revealed = open;
    if (at >= 0)
      element.scrollTop = Math.min(at * ROW, Math.max(element.scrollTop, (at + 1) * ROW - element.clientHeight));
    if (scrolled !== element.scrollTop) redraw();
    scrolled = element.scrollTop;
  };
  /** @param {Event & {currentTarget: HTMLElement}} event */
  const onscroll = (event) => after(event.currentTarget);
  const rows = items.slice(first, first + inSight + 2 * SPARE_ROWS).map((item) => row(flow, item, item.key === open));
  const style = `height:${items.length * ROW}px;padding-top:${first * ROW}px;--id:${longestId(flow.items)}ch`;
  // Each choice of filters has a list of its own, which starts at its top.
  return h(".card.list", { key: JSON.stringify([loop, q, state]), after, onscroll }, h("div", { style }, rows));
}

/** @type {(flow: Flow, item: Listed, isOpen: boolean) => Child} */
function row(flow, item, isOpen) {
  const launch = flow.working.find((each) => keyText(each.item) === item.key);
  const note = launch
    ? [whoOf(launch), stepOf(launch)].filter(Boolean).join(", ")
    : (item.agent ?? item.question?.text ?? item.reason);
  const props = {
    key: item.key,
    href: itemLink(item.key),
    class: `${item.state}${item.parent ? " nested" : ""}`,
    "aria-current": isOpen && "true",
  };
  return h(
    "a.row",
    { ...props, style: `height:${ROW}px` },
    stateIcon(item.state),
    h("span.id.clip", null, item.id),
    h("span.name.clip", null, item.title),
    h("small.note.clip", null, note?.slice(0, 200)),
    flow.loops.length > 1 && h("small.loop.clip", null, flow.loops.find(({ key }) => key === item.loop)?.name),
  );
}
