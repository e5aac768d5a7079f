// The keys of the review screen. A key that a button shows presses that button, so it works only when the button does.

import { step } from "./queue.js";

/** @import {Flow} from "../types.js" */

/** @type {[keys: string[], does: string, act: (flow: Flow, event: KeyboardEvent) => unknown][]} */
export const REVIEW_KEYS = [
  [["n"], "Mark as read, and open the next unread item", press],
  [["j", "k"], "Open the next or the previous item", (flow, { key }) => step(flow, key === "j" ? 1 : -1)],
  [["y"], "Approve the commit that is shown", press],
  [["r"], "Write what should change; Ctrl-Enter sends it with the comments", () => all(".decide textarea")[0]?.focus()],
  [["u"], "Undo what the item landed", press],
  [["]", "["], "Go to the next or the previous file; Enter folds it", (_, { key }) => moveToFile(key === "]" ? 1 : -1)],
  [
    ["↓", "↑"],
    "Go to the next or the previous line of a file",
    (_, { key }) => moveToLine(key === "ArrowDown" ? 1 : -1),
  ],
  [["c"], "Comment on that line", comment],
];

/** @type {Record<string, string>} */
const ARROWS = { ArrowDown: "↓", ArrowUp: "↑" };

/**
 * Whether the key was the review's.
 * @type {(flow: Flow, event: KeyboardEvent) => boolean}
 */
export function onReviewKey(flow, event) {
  // Outside a diff, the arrows scroll.
  const key = (focusedFile() && ARROWS[event.key]) ?? event.key;
  const binding = REVIEW_KEYS.find(([keys]) => keys.includes(key));
  if (!binding) return false;
  event.preventDefault();
  binding[2](flow, event);
  return true;
}

/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => [
  .../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(`.reading ${selector}`)),
];

const focusedFile = () => document.activeElement?.closest(".reading .diff");

/** @type {(flow: Flow, event: KeyboardEvent) => void} */
function press(_, { key, repeat }) {
  if (!repeat) all(`[data-key="${key}"]`)[0]?.click();
}

/** @param {number} by */
function moveToFile(by) {
  const files = all(".diff");
  const file = files[files.findIndex((each) => each === focusedFile()) + by];
  file?.scrollIntoView();
  file?.querySelector("summary")?.focus({ preventScroll: true });
}

/** @param {number} by */
function moveToLine(by) {
  const stops = all(":is(.diff > summary, .diff-line)");
  const stop = stops[stops.findIndex((each) => each.contains(document.activeElement)) + by];
  stop?.focus({ preventScroll: true });
  stop?.scrollIntoView({ block: "nearest" });
}

/** With no line chosen, it is the first that changed. */
function comment() {
  const file = focusedFile() ?? all(".diff[open]")[0];
  const line = document.activeElement?.closest(".diff-line") ?? file?.querySelector(".diff-line:not(.same)");
  line?.querySelector("button")?.click();
}
