// What a review remembers across reloads: unsent comments, and which work has been shown and read.

import { drafts } from "../drafts.js";
import { preference, state } from "../state.js";

/** @import {Flow, ReviewItem} from "../types.js" */

/**
 * @typedef {object} LineComment
 * @property {string} file Names one version of one file, so that a comment never moves to other lines.
 * @property {string} path
 * @property {number | null} old
 * @property {number | null} new
 * @property {string} line The line as a patch has it.
 * @property {string} text
 */

const VERSION = 1;

/** @type {(flow: Flow, key: string) => string} */
const commentsSlot = (flow, key) => `comments.${VERSION}:${flow.name}/${key}`;

/**
 * Projects take turns on one port, and so share its storage.
 * @type {(flow: Flow) => string}
 */
const readName = (flow) => `read.${VERSION}.${state.context.cwd}:${flow.name}`;

/** @type {(flow: Flow, key: string) => LineComment[]} */
export const commentsOn = (flow, key) => JSON.parse(drafts.get(commentsSlot(flow, key)) ?? "[]");

/** @type {(flow: Flow, key: string, comments: LineComment[]) => void} */
export function keepComments(flow, key, comments) {
  drafts.set(commentsSlot(flow, key), comments.length ? JSON.stringify(comments) : "");
}

/** @type {(flow: Flow) => Record<string, string>} The launch that was read, by item. */
const launchesRead = (flow) => JSON.parse(preference.get(readName(flow)) ?? "{}");

/** @type {(flow: Flow, items: ReviewItem[]) => ReviewItem[]} */
export function unread(flow, items) {
  const read = launchesRead(flow);
  return items.filter(({ key, launch }) => read[key] !== launch);
}

/** @type {(flow: Flow, items: ReviewItem[]) => void} */
export function markRead(flow, items) {
  const read = launchesRead(flow);
  for (const { key, launch } of items) read[key] = launch;
  preference.set(readName(flow), JSON.stringify(read));
}

/** @type {Map<string, string>} Stands in for the browser's storage where there is none. */
const shownHere = new Map();

/** @type {(flow: Flow, key: string) => string} */
const shownName = (flow, key) => `shown.${VERSION}.${state.context.cwd}:${flow.name}/${key}`;

/**
 * The commit that Review last showed for approval, or else the first that a card or a panel named.
 * @type {(flow: Flow, key: string) => string | undefined}
 */
export const commitShown = (flow, key) => preference.get(shownName(flow, key)) ?? shownHere.get(shownName(flow, key));

/** @type {(flow: Flow, key: string, commit: string) => void} */
export function markShown(flow, key, commit) {
  try {
    localStorage.setItem(`ralph.${shownName(flow, key)}`, commit);
  } catch {
    shownHere.set(shownName(flow, key), commit);
  }
}

/**
 * Either id may be cut short. An empty one stands for no commit.
 * @type {(one: string, other: string) => boolean}
 */
export const isSameCommit = (one, other) =>
  one && other ? one.startsWith(other) || other.startsWith(one) : one === other;
