// What a person can do to a run and its items.

import { messageOf, reloadAll, request, send, url } from "./api.js";
import { check, confirmFirst, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { draftText, drafts, sendDraft } from "./drafts.js";
import { counted } from "./format.js";
import { isClosed } from "./model.js";
import { startRun } from "./start.js";
import { redraw, state, toast } from "./state.js";

/** @import {Action, ActionRoute, Flow, Listed} from "./types.js" */

/** How long a run may take to show a new number of agents. */
const AGENTS_PATIENCE_MS = 10_000;

/**
 * @template {Action} Name
 * @param {Flow} flow
 * @param {Name} action
 * @param {ActionRoute<Name>["body"]} [body]
 * @returns {Promise<ActionRoute<Name>["reply"]>}
 */
export function order(flow, action, body) {
  return send("POST", url(["apps", flow.name, /** @type {Action} */ (action)]), body);
}

/**
 * Runs an action once at a time, and tells of its failure.
 * @type {(name: string, act: () => Promise<unknown>) => Promise<void>}
 */
export async function attempt(name, act) {
  if (state.busy.has(name)) return;
  state.busy.add(name);
  redraw();
  await act().catch((error) => toast("bad", messageOf(error)));
  state.busy.delete(name);
  reloadAll();
}

/**
 * Says what was done, and offers a run if none is there to take it up.
 * @type {(flow: Flow, text: string) => void}
 */
export function reopened({ name }, text) {
  const flow = state.flows.get(name);
  if (!flow || flow.live_runs) return toast("good", text);
  toast("good", `${text} No run is live.`, { label: "Start a run", act: () => startRun(flow) });
}

/** @param {Flow} flow */
export function stopRun(flow) {
  const hint = "Otherwise they finish first. Either way no attempt is spent, and the next run carries on.";
  openDialog({
    title: `Stop ${flow.name}`,
    verb: "Stop",
    danger: true,
    body: () => [
      flow.live_runs > 1 && h("p", null, `This stops all ${flow.live_runs} live runs.`),
      check("End the launches under way now", hint, { name: "now", defaultChecked: flow.run?.stopping }),
    ],
    submit: ({ now }) => order(flow, "stop", { now: Boolean(now) }),
  });
}

/** @type {(flow: Flow) => number} */
export const agentsOf = (flow) => state.agentsWanted.get(flow.name) ?? flow.run?.agents ?? 1;

/**
 * Each step counts from the one before, which the run may not have heard of yet.
 * @type {(flow: Flow, step: number) => void}
 */
export function changeAgents(flow, step) {
  const [{ name }, count] = [flow, agentsOf(flow) + step];
  if (!flow.live_runs || count < 1) return;
  state.agentsWanted.set(name, count);
  redraw();
  attempt(`agents of ${name}`, async () => {
    try {
      let sent;
      while (sent !== agentsOf(flow)) {
        sent = agentsOf(flow);
        await order(flow, "agents", { count: sent });
        await runHasAgents(name, sent);
      }
    } finally {
      state.agentsWanted.delete(name);
    }
  });
}

/** @type {(name: string, count: number) => Promise<void>} */
async function runHasAgents(name, count) {
  const deadline = Date.now() + AGENTS_PATIENCE_MS;
  while (state.flows.get(name)?.run?.agents !== count && Date.now() < deadline) {
    await new Promise((resume) => setTimeout(resume, 50));
  }
}

/**
 * The name of an item's draft, and of the action under way on it.
 * @type {(flow: Flow, item: Listed) => string}
 */
export const slotOf = (flow, item) => `${flow.name}/${item.key}`;

/**
 * Sends the item's draft by way of `deliver`.
 * @type {(flow: Flow, item: Listed, verb: string, deliver: (draft: string) => Promise<unknown>) => Promise<void>}
 */
function reopen(flow, item, verb, deliver) {
  return attempt(slotOf(flow, item), async () => {
    await sendDraft(slotOf(flow, item), deliver);
    // A live conversation shows the reply itself.
    if (item.question?.kind !== "turn" || !flow.live_runs) reopened(flow, `${verb} ${item.id || item.key}.`);
  });
}

/**
 * An answer to an approval names the commit in the question that was shown.
 * @type {(flow: Flow, item: Listed, text: string) => Promise<void>}
 */
export function answer(flow, item, text) {
  const commit = item.question?.kind === "approval" ? (item.question.commit ?? "") : undefined;
  return reopen(flow, item, "Answered", () => order(flow, "answer", { item: item.key, text, commit }));
}

/**
 * For an action that has no place for the item's draft, and so asks before it goes ahead without one.
 * @type {(flow: Flow, item: Listed, verb: string, act: () => unknown) => void}
 */
export function withoutDraft(flow, item, verb, act) {
  const slot = slotOf(flow, item);
  if (!draftText(slot)) return void act();
  openDialog({
    title: `${verb} without your text?`,
    body: () => [
      h("p", null, `The agent of ${item.id || item.key} will not see this:`),
      h("pre", null, draftText(slot)),
    ],
    verb: `${verb} without it`,
    submit: async () => {
      drafts.delete(slot);
      act();
    },
  });
}

/**
 * Its draft goes along as a hint. A closed item has no field, so its draft is an old one, and stays behind.
 * @type {(flow: Flow, item: Listed) => Promise<void>}
 */
export function retry(flow, item) {
  return reopen(flow, item, "Reopened", (draft) =>
    order(flow, "retry", { item: item.key, note: isClosed(item) ? null : draft }),
  );
}

/** @param {Flow} flow */
export function retryFailed(flow) {
  const failed = flow.items.filter((item) => item.state === "failed");
  const hinted = failed.filter((item) => draftText(slotOf(flow, item)));
  return attempt("retry", async () => {
    for (const item of hinted) await retry(flow, item);
    if (hinted.length === failed.length) return;
    const reply = await order(flow, "retry", { failed: true });
    reopened(flow, `Reopened ${counted(reply.reopened.length, hinted.length ? "other item" : "item")}.`);
  });
}

/** @type {(flow: Flow, item: Listed) => void} */
export function skip(flow, item) {
  const text = `${item.state === "in_progress" ? "Its agent is stopped. " : ""}Items that depend on it go on without it.`;
  confirmFirst(`Skip ${item.id}?`, text, "Skip", () => order(flow, "skip", { item: item.key }));
}

/**
 * `note` is shown as what the item's agent will be told, and `afterwards` must send it.
 * @type {(flow: Flow, item: Listed, then?: {note?: string, afterwards?: () => void}) => void}
 */
export function undo(flow, item, { note, afterwards } = {}) {
  openDialog({
    title: `Undo ${item.id}?`,
    body: () => [
      h("p", null, "New commits revert what it landed. It is open again, and so are the items that rested on it."),
      note && [h("p", null, "Its next agent is told what you wrote:"), h("pre", null, note)],
      check("Revert what followed from it too", "The work of those items, and of all that it led to", { name: "all" }),
    ],
    verb: "Undo",
    danger: true,
    submit: async (fields) => {
      const undone = await order(flow, "undo", { item: item.key, all: Boolean(fields.all) });
      const done = undone.reverts.length
        ? `Reverted ${item.id}.`
        : `${item.id} had nothing to revert, and is open again.`;
      const others = undone.reopened.length ? ` Reopened ${counted(undone.reopened.length, "other item")}.` : "";
      reopened(flow, done + others);
      afterwards?.();
    },
  });
}

/** @type {(flow: Flow) => Promise<void>} */
export const resetBreaker = (flow) => attempt("breaker", () => order(flow, "reset-breaker"));

/** @type {(kind: "decision" | "notification", id: string) => Promise<void>} */
export function dismiss(kind, id) {
  if (kind === "decision") return attempt(id, () => request("DELETE", url(["decision", id])));
  return attempt(id, () => request("DELETE", url(["notification", id])));
}
