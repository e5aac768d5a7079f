// A field can vanish while it is in use, as when its item is settled elsewhere. A stand-in then takes over its text
// and its focus, so that nothing is lost and the next letters do not become shortcuts.

import { h } from "./dom.js";
import { draftProps, drafts } from "./drafts.js";
import { button, withControl } from "./parts.js";
import { fieldOf } from "./presses.js";
import { redraw, state } from "./state.js";

/** @import {Child} from "./dom.js" */
/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

/** The slot for the text of a field that has no draft of its own. */
const LOOSE = "loose text";

/** @type {Set<string>} The drafts whose fields have vanished. */
const strays = new Set();
/** @type {EventTarget | null} The field in use, until the person sends it or turns to something else. */
let inUse = null;
let drawnAt = location.hash;

export function followTyping() {
  for (const name of ["focusin", "input", "click"]) addEventListener(name, ({ target }) => (inUse = fieldOf(target)));
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && withControl(event)) inUse = null;
  });
}

const draftFields = () => /** @type {Field[]} */ ([...document.querySelectorAll("main [data-draft]")]);

/** @type {(field: Field) => string} */
const slotOf = (field) => field.dataset.draft ?? LOOSE;

/** @returns {Field | null} */
function focusedField() {
  const focused = document.activeElement;
  const isText = focused?.matches("textarea:not([readonly], dialog *), input:not([type=checkbox], dialog *)");
  return isText && focused === inUse ? /** @type {Field} */ (focused) : null;
}

/**
 * Looks after the fields that `draw` takes away. It draws again at once, since the next key may come before the
 * next frame.
 * @param {() => void} draw
 */
export function keepingFields(draw) {
  const [before, focused] = [draftFields(), focusedField()];
  const [start, end] = [focused?.selectionStart ?? null, focused?.selectionEnd ?? null];
  const hasMovedOn = drawnAt !== location.hash;
  drawnAt = location.hash;
  draw();

  const shown = new Set(draftFields().map(slotOf));
  const isAdrift = () => !hasMovedOn && !state.dialog && !fieldOf(document.activeElement);
  const known = [...strays].join();
  for (const slot of hasMovedOn ? [] : before.map(slotOf)) {
    // A draft that is being sent is still there for a moment.
    if (drafts.get(slot)?.trim() && !state.busy.has(slot)) strays.add(slot);
  }
  if (focused && !focused.isConnected && isAdrift()) {
    if (!focused.dataset.draft) drafts.set(LOOSE, focused.value);
    strays.add(slotOf(focused));
  }
  shown.forEach((slot) => strays.delete(slot));
  if ([...strays].join() !== known) draw();

  if (!focused || !isAdrift()) return;
  const heirs = document.querySelectorAll(`[data-draft="${CSS.escape(slotOf(focused))}"]`);
  const heir = focused.isConnected ? focused : /** @type {Field | undefined} */ (heirs[heirs.length - 1]);
  heir?.focus({ preventScroll: true });
  if (start !== null) heir?.setSelectionRange(start, end);
}

/** @returns {Child} */
export function strayFields() {
  return [...strays].map((slot) => {
    const discard = () => {
      strays.delete(slot);
      drafts.delete(slot);
    };
    const onblur = () => {
      if (!drafts.get(slot)) strays.delete(slot);
      redraw();
    };
    const whose = slot === LOOSE ? "The field that you were in" : `The field for ${slot}`;
    return h(
      ".toast.stray",
      { key: slot, role: "group", "aria-label": "Unsent text" },
      h("p", null, `${whose} is gone. What you type here is kept, and is not sent.`),
      h("textarea", { ...draftProps(slot), rows: 2, onblur, "aria-label": "Unsent text" }),
      button("Discard", discard),
    );
  });
}
