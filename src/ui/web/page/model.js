// What the views ask of a flow.

import { route } from "./route.js";
import { state } from "./state.js";

/** @import {Flow, Key, Launch, Listed, Notice, RunOverview, State, Tone} from "./types.js" */

/** @type {Record<State, {label: string, tone: Tone}>} In the order in which bars and filters show them. */
export const STATES = {
  done: { label: "Done", tone: "good" },
  skipped: { label: "Skipped", tone: "plain" },
  in_progress: { label: "In progress", tone: "busy" },
  waiting: { label: "Waiting", tone: "warning" },
  failed: { label: "Failed", tone: "bad" },
  pending: { label: "Pending", tone: "plain" },
  blocked: { label: "Blocked", tone: "plain" },
};
export const STATE_NAMES = /** @type {State[]} */ (Object.keys(STATES));

/** @type {(key: Key) => string} */
export const keyText = ({ loop, id }) => (id ? `${loop}/${id}` : loop);

/** @type {(text: string) => Key} */
export function parseKey(text) {
  const [loop, ...id] = text.split("/");
  return { loop, id: id.join("/") };
}

/** @type {(item: Listed) => boolean} */
export const isClosed = (item) => item.state === "done" || item.state === "skipped";

/** @type {WeakMap<Listed[], {byKey: Map<string, Listed>, stuck: Listed[]}>} */
const indexes = new WeakMap();

/** @param {Flow} flow */
function index({ items }) {
  const all = (/** @type {State} */ wanted) => items.filter((item) => item.state === wanted);
  const made = indexes.get(items) ?? {
    byKey: new Map(items.map((item) => [item.key, item])),
    stuck: [...all("waiting"), ...all("failed")],
  };
  indexes.set(items, made);
  return made;
}

/**
 * An item, or a stand-in for a loop that is launched without one.
 * @type {(flow: Flow, key: string) => Listed | undefined}
 */
export function itemOf(flow, key) {
  const loop = flow.loops.find((each) => each.key === key);
  if (!loop) return index(flow).byKey.get(key);
  const working = flow.working.some((launch) => keyText(launch.item) === key);
  const open = working ? "in_progress" : loop.complete ? "done" : "pending";
  const question = loop.question ?? undefined;
  return { key, loop: key, id: "", title: loop.name, state: question ? "waiting" : open, question };
}

/**
 * Changes when an item's details may have.
 * @type {(flow: Flow, key: string) => string}
 */
export function versionOf(flow, key) {
  const settled = itemOf(flow, key)?.state === "failed" && route().query.item !== key;
  return settled ? `${flow.run?.id} ${flow.counts.failed} ${flow.counts.in_progress}` : String(flow.version);
}

/**
 * What waits for a person, then what has failed.
 * @type {(flow: Flow) => Listed[]}
 */
export function stuck(flow) {
  const asking = flow.loops.flatMap((loop) => (loop.question && itemOf(flow, loop.key)) ?? []);
  return asking.concat(index(flow).stuck);
}

/**
 * Those of no known flow are shown with every flow.
 * @type {(flow: Flow) => Notice[]}
 */
export function noticesOf(flow) {
  return state.notices.filter(({ app }) => app === flow.name || !state.flows.has(app));
}

/** @type {(flow: Flow) => number} */
export const needsOf = (flow) => stuck(flow).length + noticesOf(flow).length;

/** @type {(notice: Notice) => string} */
export function noticeText({ payload }) {
  const { message } = Object(payload);
  return typeof message === "string" ? message : "An agent asks for attention in its terminal.";
}

/** @type {(flow: Flow) => {label: string, tone: Tone}} */
export function standing(flow) {
  const { run, counts } = flow;
  if (run?.status === "running") return { label: run.headline, tone: run.tone === "plain" ? "busy" : run.tone };
  if (flow.problems.length) return { label: "Broken", tone: "bad" };
  if (isComplete(flow) && !stuck(flow).length) return { label: "Complete", tone: "good" };
  if (run?.status === "dead") return { label: "Dead", tone: "bad" };
  if (flow.breaker.state === "open") return { label: "Breaker open", tone: "bad" };
  if (stuck(flow).length) return { label: "Needs you", tone: counts.failed ? "bad" : "warning" };
  if (counts.in_progress) return { label: "Running elsewhere", tone: "busy" };
  if (flow.loops.every((loop) => loop.complete)) return { label: "Empty", tone: "plain" };
  // The trackers and the breaker tell how the other endings stand now.
  const isSettled = ["complete", "needs_person", "breaker"].includes(run?.finish?.ending ?? "");
  return run && !isSettled ? { label: run.headline, tone: run.tone } : { label: "Ready", tone: "plain" };
}

/**
 * It had work, and has none left, however its last run ended.
 * @type {(flow: Flow) => boolean}
 */
export function isComplete({ loops, counts, run }) {
  const hadWork = counts.total > 0 || loops.some((loop) => !loop.takes_items);
  return hadWork && loops.every((loop) => loop.complete || (!loop.takes_items && run?.finish?.ending === "complete"));
}

/**
 * Oldest first.
 * @type {(flow: Flow) => RunOverview[]}
 */
export function liveRuns({ older_live_runs, run }) {
  return run?.status === "running" ? [...older_live_runs, run] : [];
}

/** @type {(run: RunOverview, name: string) => number | undefined} */
export const limitOf = (run, name) => run.limits.find((limit) => limit.name === name)?.value;

/**
 * Now, or the last moment that is known of a run that no longer goes on.
 * @type {(run: RunOverview) => number}
 */
export function clockOf(run) {
  return Math.max(Date.parse(run.updated), run.status === "running" && state.connection === "live" ? Date.now() : 0);
}

/** @type {(launch: Launch) => string} */
export const stepOf = ({ stage, attempt }) => [stage, attempt > 1 && `attempt ${attempt}`].filter(Boolean).join(", ");

/** @type {(launch: Launch) => string} */
export const whoOf = ({ agent, host }) => (host ? `${agent}@${host}` : agent);
