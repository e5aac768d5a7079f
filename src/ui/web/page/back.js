// Sending work that waits for approval back to an earlier phase.

import { answer, slotOf } from "./actions.js";
import { field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { draftProps, draftText } from "./drafts.js";
import { select, typed } from "./parts.js";
import { redraw } from "./state.js";

/** @import {Flow, Listed} from "./types.js" */

/** @type {(item: Listed) => string[]} */
export const waysBack = (item) => item.question?.back_to ?? [];

/**
 * The answer always names the phase, so the note's first word is never taken for one.
 * @type {(flow: Flow, item: Listed) => void}
 */
export function goBack(flow, item) {
  const [keys, slot] = [waysBack(item), slotOf(flow, item)];
  /** @param {string} key */
  const nameOf = (key) => flow.loops.find((loop) => loop.key === key)?.name ?? key;
  let chosen = keys[keys.length - 1];
  /** @param {Event} event */
  const onchange = (event) => {
    chosen = typed(event);
    redraw();
  };
  const redone = () => new Intl.ListFormat("en").format(keys.slice(keys.indexOf(chosen)).map(nameOf));
  openDialog({
    title: `Go back from ${item.id || item.key}`,
    verb: "Go back",
    body: () => [
      field(
        "Phase",
        select(
          { value: chosen, onchange },
          keys.map((key) => [key, nameOf(key)]),
        ),
        `The work of ${redone()} is done again, and then this item.`,
      ),
      field("Note", h("textarea", { ...draftProps(slot), rows: 4, placeholder: "What should change" })),
    ],
    submit: () => answer(flow, item, `back ${chosen} ${draftText(slot)}`),
  });
}
