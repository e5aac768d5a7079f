// The keys of the review screen. A key that a button shows presses that button, so it works only when the button does.

import { drawNow, toast } from "../state.js";
import { step } from "./queue.js";

/** @import {Flow} from "../types.js" */

/** @type {[keys: string[], does: string, act: (flow: Flow, event: KeyboardEvent) => unknown][]} */
export const REVIEW_KEYS = [
  [["n"], "Mark as read, and open the next unread item", press],
  [["j", "k"], "Open the next or the previous item", (flow, { key }) => step(flow, key === "j" ? 1 : -1)],
  [["y"], "Approve the commit that is shown", pressAlone],
  [["r"], "Write what should change; Ctrl-Enter sends it with the comments", focusNote],
  [["u"], "Undo what the item landed", pressAlone],
  [["]", "["], "Go to the next or the previous file; Enter folds it", (_, { key }) => moveToFile(key === "]" ? 1 : -1)],
  [
    ["↓", "↑"],
    "Go to the next or the previous line of a file",
    (_, { key }) => moveToLine(key === "ArrowDown" ? 1 : -1),
  ],
  [["c"], "Comment on that line, or write a note if there is none", comment],
];

/** @type {Record<string, string>} */
const ARROWS = { ArrowDown: "↓", ArrowUp: "↑" };

/** Letters that follow each other within this time are taken for a word. */
const WORD_PAUSE_MS = 1000;
/** How long a key that decides waits for the rest of a word. */
const SECOND_LETTER_MS = 300;

let typingUntil = 0;
/** @type {{key: string, timer: number} | undefined} */
let pending;

/**
 * Notices a word that is typed with no field to take it. It begins with a letter that is no key of the review's.
 * @type {(event: KeyboardEvent, isBound: boolean) => void}
 */
function followWord({ key, timeStamp }, isBound) {
  if (key.length > 1 || key === pending?.key) return;
  const isWord = pending || timeStamp < typingUntil || (!isBound && /\p{L}/u.test(key));
  if (isWord) typingUntil = timeStamp + WORD_PAUSE_MS;
  if (!pending) return;
  clearTimeout(pending.timer);
  sayIgnored(pending.key);
  pending = undefined;
}

/** @param {string} key */
function sayIgnored(key) {
  toast("plain", `The ${key} came among other letters, so it did nothing. Press r to write a note.`);
}

/**
 * Whether the key was the review's.
 * @type {(flow: Flow, event: KeyboardEvent) => boolean}
 */
export function onReviewKey(flow, event) {
  // Outside a diff, the arrows scroll.
  const key = (focusedFile() && ARROWS[event.key]) ?? event.key;
  const binding = REVIEW_KEYS.find(([keys]) => keys.includes(key));
  followWord(event, Boolean(binding));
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

/**
 * Presses a button that decides, unless its key is part of a word.
 * @type {(flow: Flow, event: KeyboardEvent) => void}
 */
function pressAlone(_, { key, repeat, timeStamp }) {
  const [button] = all(`[data-key="${key}"]:enabled`);
  if (!button || repeat || pending) return;
  if (timeStamp < typingUntil) return sayIgnored(key);
  const timer = setTimeout(() => {
    pending = undefined;
    if (button.isConnected && button.dataset.key === key) button.click();
  }, SECOND_LETTER_MS);
  pending = { key, timer };
}

function focusNote() {
  all(".decide textarea")[0]?.focus();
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

/** With no line chosen, it is the first that changed. With none in sight, as in a folded file, it is the note. */
function comment() {
  const file = focusedFile() ?? all(".diff[open]")[0];
  const line = document.activeElement?.closest(".diff-line") ?? file?.querySelector(".diff-line:not(.same)");
  line?.querySelector("button")?.click();
  drawNow();
  if (!document.activeElement?.matches("textarea")) focusNote();
}
