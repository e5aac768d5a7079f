// What a person has typed and not sent. The browser keeps it, so it outlives its field and a reload.

import { redraw, state } from "./state.js";

/** @type {Map<string, string>} The drafts that the browser refused to store. */
const unstored = new Map();

/**
 * Projects take turns on one port, and so share its storage.
 * @type {(slot: string) => string}
 */
const nameOf = (slot) => `ralph.draft.${state.context.cwd}:${slot}`;

/** A slot names what the text is for, such as a flow's item. */
export const drafts = {
  /** @type {(slot: string) => string | undefined} */
  get(slot) {
    try {
      return unstored.get(slot) ?? localStorage.getItem(nameOf(slot)) ?? undefined;
    } catch {
      return undefined;
    }
  },
  /** @type {(slot: string, text: string) => void} */
  set(slot, text) {
    drafts.delete(slot);
    try {
      if (text) localStorage.setItem(nameOf(slot), text);
    } catch {
      unstored.set(slot, text);
    }
  },
  /** @type {(slot: string) => void} */
  delete(slot) {
    unstored.delete(slot);
    redraw();
    try {
      localStorage.removeItem(nameOf(slot));
    } catch {
      // Without storage there is nothing to remove.
    }
  },
};

export const hasUnstoredDrafts = () => unstored.size > 0;

/**
 * A draft as it would be sent.
 * @type {(slot: string) => string}
 */
export const draftText = (slot) => (drafts.get(slot) ?? "").trim();

/**
 * The properties that tie a text area to a draft.
 * @type {(slot: string) => import("./dom.js").Props}
 */
export function draftProps(slot) {
  /** @param {Event & {currentTarget: HTMLTextAreaElement}} event */
  const oninput = (event) => drafts.set(slot, event.currentTarget.value);
  return { value: drafts.get(slot) ?? "", oninput, "data-draft": slot };
}

/**
 * Hands a draft to `send`, and forgets it once that has worked, unless typing has gone on meanwhile.
 * @type {(slot: string, send: (text: string) => Promise<unknown>) => Promise<void>}
 */
export async function sendDraft(slot, send) {
  const sent = draftText(slot);
  await send(sent);
  if (draftText(slot) === sent) drafts.delete(slot);
}
