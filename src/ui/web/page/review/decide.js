// The bar under an item in review: approve it, send it back, undo it or go on.

import { attempt, order, reopened, slotOf, undo } from "../actions.js";
import { confirmFirst } from "../dialog.js";
import { h } from "../dom.js";
import { draftProps, draftText, drafts, sendDraft } from "../drafts.js";
import { counted } from "../format.js";
import { isClosed } from "../model.js";
import { button, withControl } from "../parts.js";
import { state } from "../state.js";
import { reply } from "../views/needs.js";
import { refinement } from "./comments.js";
import { wayOn } from "./queue.js";

/** @import {Props, View} from "../dom.js" */
/** @import {Flow, Listed} from "../types.js" */
/** @import {Thread} from "./comments.js" */

/**
 * @typedef {object} Reviewed
 * @property {Flow} flow
 * @property {Listed} item
 * @property {Thread} thread
 * @property {string} commit The one on the screen that waits for approval; empty if there is none.
 * @property {boolean} isSettled It has loaded, and been on the screen long enough that a press is meant for it.
 */

/** @type {(reviewed: Reviewed) => string} */
const noteOf = ({ flow, item }) => draftText(slotOf(flow, item));

/**
 * `data-key` is how the keyboard finds a button.
 * @type {(label: string, key: string, act: () => unknown, props?: Props) => View}
 */
function keyed(label, key, act, props) {
  return button([label, h("kbd", { "aria-hidden": "true" }, key)], act, { "data-key": key, ...props });
}

/** @type {(reviewed: Reviewed) => View} */
export function decisionBar(reviewed) {
  const { flow, item, thread, isSettled } = reviewed;
  const comments = thread.written().length;
  const isBusy = state.busy.has(slotOf(flow, item));
  const disabled = isBusy || !isSettled;
  const isApproval = item.question?.kind === "approval";
  const next = keyed("Next", "n", () => wayOn(flow, item.key)(), { class: !item.question && "primary" });
  if (item.question && !isApproval) return h("footer.decide", null, reply(flow, item), next);

  const send = () => sendBack(reviewed);
  const isRetry = item.state === "failed";
  const verb = isRetry ? "Retry" : "Refine";
  const label = comments ? `${verb} with ${counted(comments, "comment")}` : verb;
  const hasWords = comments > 0 || noteOf(reviewed) !== "";
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => void (event.key === "Enter" && withControl(event) && send());
  const placeholder = "What should change? (r)";
  const field = {
    ...draftProps(slotOf(flow, item)),
    rows: 1,
    placeholder,
    "aria-label": "What should change",
  };
  return h(
    "footer.decide",
    null,
    h("textarea", { ...field, onkeydown }),
    h(
      ".buttons",
      null,
      button(label, send, { disabled: isBusy || !(hasWords || isRetry), title: "Ctrl-Enter in the field" }),
      isApproval && keyed("Approve", "y", () => approve(reviewed), { class: "primary", disabled }),
      item.state === "done" && keyed("Undo", "u", () => undoWithWords(reviewed), { disabled }),
      next,
    ),
  );
}

/**
 * Sends the note and every comment as one message, in the way that reaches the item's agent.
 * @param {Reviewed} reviewed
 */
function sendBack(reviewed) {
  const { flow, item, thread, commit } = reviewed;
  const comments = thread.written();
  if (comments.length === 0 && !noteOf(reviewed) && item.state !== "failed") return;
  const goOn = wayOn(flow, item.key);
  /** @param {string} note */
  const send = (note) => {
    const text = refinement(note, comments);
    if (item.question) return order(flow, "answer", { item: item.key, text: `refine ${text}`, commit });
    if (isClosed(item) || item.state === "failed") return order(flow, "retry", { item: item.key, note: text });
    return order(flow, "tell", { item: item.key, text });
  };
  attempt(slotOf(flow, item), async () => {
    await sendDraft(slotOf(flow, item), send);
    thread.forget(comments);
    reopened(flow, `Sent ${item.id} back to an agent.`);
    goOn();
  });
}

/**
 * The note and the comments go to the item once it is open again. If that fails, they stay in their fields.
 * @param {Reviewed} reviewed
 */
function undoWithWords(reviewed) {
  const { flow, item, thread } = reviewed;
  const comments = thread.written();
  const text = refinement(noteOf(reviewed), comments);
  const goOn = wayOn(flow, item.key);
  const send = async () => {
    if (text) await sendDraft(slotOf(flow, item), () => order(flow, "tell", { item: item.key, text }));
    thread.forget(comments);
    goOn();
  };
  undo(flow, item, { note: text, afterwards: () => attempt(slotOf(flow, item), send) });
}

/** @param {Reviewed} reviewed */
function approve(reviewed) {
  const { flow, item, thread, commit } = reviewed;
  const comments = thread.written();
  const goOn = wayOn(flow, item.key);
  const send = async () => {
    await order(flow, "answer", { item: item.key, text: "continue", commit });
    thread.forget(comments);
    drafts.delete(slotOf(flow, item));
    reopened(flow, `Approved ${item.id}${commit && ` at ${commit.slice(0, 8)}`}.`);
    goOn();
  };
  // An empty comment counts too, since the key may have been meant for its field.
  if (thread.all().length === 0 && !noteOf(reviewed)) return attempt(slotOf(flow, item), send);
  const warning = "What you wrote about it is deleted, and no agent sees it. Refine sends it instead.";
  return confirmFirst(`Approve ${item.id} as it is?`, warning, "Approve", send);
}
