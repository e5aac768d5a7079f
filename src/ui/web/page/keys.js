// The keyboard. Where the terminal monitor has a key for an action, this is the same one.

import { changeAgents, stopRun } from "./actions.js";
import { addItem } from "./add.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { stuck } from "./model.js";
import { fieldOf } from "./presses.js";
import { REVIEW_KEYS, onReviewKey } from "./review/keys.js";
import { flowLink, itemLink, replace, route } from "./route.js";
import { startRun } from "./start.js";
import { change, redraw, state, toast } from "./state.js";
import { TABS } from "./views/flow.js";
import { focusSearch, listed } from "./views/items.js";

/** @import {Flow, Listed} from "./types.js" */

/** @type {[keys: string[], does: string, act: (flow: Flow, key: string) => unknown][]} */
const KEYS = [
  [
    ["n"],
    "Open the next item that needs you",
    (flow) => (stuck(flow).length ? step(stuck(flow), 1) : toast("plain", "Nothing needs you.")),
  ],
  [["j", "k"], "Open the next or the previous item", (flow, key) => step(listed(flow), key === "j" ? 1 : -1)],
  [["/"], "Search the items", focusSearch],
  [["a"], "Add an item", addItem],
  [["s"], "Start a run", (flow) => !flow.live_runs && startRun(flow)],
  [["x"], "Stop the run", (flow) => flow.live_runs && stopRun(flow)],
  [["+", "-"], "One more agent, or one fewer", (flow, key) => changeAgents(flow, key === "+" ? 1 : -1)],
  [["1", "2", "3", "4", "5", "6", "7"], "Go to a tab", goToTab],
];

/** @type {(flow: Flow, key: string) => void} */
function goToTab(flow, key) {
  location.hash = flowLink(flow.name, Object.keys(TABS)[Number(key) - 1]);
  // `hashchange` would come a frame later.
  redraw();
}

/** @type {(items: Listed[], by: number) => void} */
function step(items, by) {
  const { item } = route().query;
  const at = items.findIndex(({ key }) => key === item);
  const next = items.at(at < 0 ? Math.min(by, 0) : (at + by) % items.length);
  if (next) replace(itemLink(next.key));
}

export function showKeys() {
  /** @type {(keys: string[], does: string) => import("./dom.js").Child} */
  const row = (keys, does) => [
    h(
      "dt",
      null,
      keys.map((key) => h("kbd", null, key)),
    ),
    h("dd", null, does),
  ];
  const review = route().tab === "review" ? REVIEW_KEYS : [];
  const taken = review.flatMap(([keys]) => keys);
  const body = () =>
    h(
      "dl.keys",
      null,
      [...review, ...KEYS.filter(([[key]]) => !taken.includes(key))].map(([keys, does]) => row(keys, does)),
      row(["Ctrl", "Enter"], "Send an answer or a form"),
      row(["Ctrl", "S"], "Save the file"),
      row(["Esc"], "Leave the field, or close what is open"),
    );
  openDialog({ title: "Keys", body });
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (state.dialog || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const field = fieldOf(event.target);
  const { section, name, tab, query } = route();
  if (event.key === "Escape") {
    if (field) field.blur();
    else if (query.item) location.hash = itemLink();
    return change({ menuOpen: false });
  }
  if (field) return;
  if (event.key === "?") return showKeys();
  const flow = section === "flow" && state.flows.get(name);
  if (flow && tab === "review" && !query.item && onReviewKey(flow, event)) return;
  const binding = KEYS.find(([keys]) => keys.includes(event.key));
  if (flow && binding) {
    event.preventDefault();
    binding[2](flow, event.key);
  }
}
