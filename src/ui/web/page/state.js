// All that the page knows, and the one way to have it drawn again.

/** @import {Child} from "./dom.js" */
/** @import {Decision, Flow, Notice, Tone} from "./types.js" */
/** @typedef {{key: string, tone: Tone, text: string, offer?: {label: string, act: () => void}}} Toast */

export const state = {
  /** @type {Map<string, Flow>} */
  flows: new Map(),
  /** @type {Decision[]} */
  decisions: [],
  /** @type {Notice[]} */
  notices: [],
  /** @type {"connecting" | "live" | "lost"} */
  connection: "connecting",
  /** Whether the flows have ever arrived. */
  loaded: false,
  /** @type {{projectName: string, cwd: string, flow: string | null}} */
  context: { projectName: "", cwd: "", flow: null },
  /** @type {(() => Child) | null} */
  dialog: null,
  /** @type {Toast[]} */
  toasts: [],
  menuOpen: false,
  /** @type {Map<string, number>} By flow, the number of agents that was asked for, until its run has it. */
  agentsWanted: new Map(),
  /** @type {Set<string>} The actions under way, so that a second click does nothing. */
  busy: new Set(),
};

let draw = () => {};
let due = false;

/** @param {() => void} drawPage */
export function drawWith(drawPage) {
  draw = () => {
    due = false;
    drawPage();
  };
}

export function redraw() {
  if (!due) requestAnimationFrame(draw);
  due = true;
}

/** For a change that the next key depends on, since that may come before the next frame. */
export const drawNow = () => draw();

/** @param {Partial<typeof state>} changes */
export function change(changes) {
  Object.assign(state, changes);
  redraw();
}

/** @type {(tone: Tone, text: string, offer?: Toast["offer"]) => void} */
export function toast(tone, text, offer) {
  const shown = { key: String(Math.random()), tone, text, offer };
  change({ toasts: [...state.toasts.slice(-2), shown] });
  setTimeout(() => dismissToast(shown), tone === "bad" || offer ? 12_000 : 4000);
}

/** @param {Toast} shown */
export function dismissToast(shown) {
  change({ toasts: state.toasts.filter((other) => other !== shown) });
}

/** A choice that outlives the tab, where the browser allows storage. */
export const preference = {
  /** @type {(name: string) => string | null} */
  get(name) {
    try {
      return localStorage.getItem(`ralph.${name}`);
    } catch {
      return null;
    }
  },
  /** @type {(name: string, value: string) => void} */
  set(name, value) {
    try {
      localStorage.setItem(`ralph.${name}`, value);
    } catch {
      toast("warning", "This browser does not let the page remember that.");
    }
    redraw();
  },
};

/**
 * Remembers the last result, for work that depends only on arguments that are never changed in place.
 * @template {any[]} A
 * @template R
 * @param {(...args: A) => R} compute
 * @returns {(...args: A) => R}
 */
export function memo(compute) {
  /** @type {{args: A, result: R} | undefined} */
  let last;
  return (...args) => {
    if (!last || last.args.some((arg, at) => arg !== args[at])) last = { args, result: compute(...args) };
    return last.result;
  };
}
