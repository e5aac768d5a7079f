// A field can vanish while it is in use, as when its item is settled elsewhere. A stand-in then takes over its text
// and its focus, so that nothing is lost and the next letters do not become shortcuts.

import { h } from "./dom.js";
import { draftProps, drafts } from "./drafts.js";
import { button, withControl } from "./parts.js";
import { fieldOf } from "./presses.js";
import { state } from "./state.js";

/** @import {Child} from "./dom.js" */
/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

/** The slot for the text of a field that has no draft of its own. */
const LOOSE = "loose text";
/** The slot that lists the drafts whose fields have vanished, so that they are still shown after a reload. */
const STRAYS = "strays";

/** @type {EventTarget | null} The field in use, until the person sends it or turns to something else. */
let inUse = null;
let drawnAt = location.hash;

export function followTyping() {
  for (const name of ["focusin", "input", "click"]) addEventListener(name, ({ target }) => (inUse = fieldOf(target)));
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && withControl(event)) inUse = null;
  });
}

/** @returns {Set<string>} */
const storedStrays = () => new Set(JSON.parse(drafts.get(STRAYS) ?? "[]"));

/**
 * Says whether they are other than before.
 * @type {(strays: Set<string>) => boolean}
 */
function store(strays) {
  const list = strays.size ? JSON.stringify([...strays]) : "";
  if (list === (drafts.get(STRAYS) ?? "")) return false;
  drafts.set(STRAYS, list);
  return true;
}

/** @param {string} slot */
function discard(slot) {
  const strays = storedStrays();
  strays.delete(slot);
  store(strays);
  drafts.delete(slot);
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
  const strays = storedStrays();
  for (const slot of hasMovedOn ? [] : before.map(slotOf)) {
    // A draft that is being sent is still there for a moment.
    if (drafts.get(slot)?.trim() && !state.busy.has(slot)) strays.add(slot);
  }
  if (focused && !focused.isConnected && isAdrift()) {
    if (!focused.dataset.draft) drafts.set(LOOSE, focused.value);
    strays.add(slotOf(focused));
  }
  shown.forEach((slot) => strays.delete(slot));
  if (store(strays)) draw();

  if (!focused || !isAdrift()) return;
  const heirs = document.querySelectorAll(`[data-draft="${CSS.escape(slotOf(focused))}"]`);
  const heir = focused.isConnected ? focused : /** @type {Field | undefined} */ (heirs[heirs.length - 1]);
  heir?.focus({ preventScroll: true });
  if (start !== null) heir?.setSelectionRange(start, end);
}

/** @returns {Child} */
export function strayFields() {
  return [...storedStrays()].map((slot) => {
    const onblur = () => void (drafts.get(slot) || discard(slot));
    const whose = slot === LOOSE ? "The field that you were in" : `The field for ${slot}`;
    return h(
      ".toast.stray",
      { key: slot, role: "group", "aria-label": "Unsent text" },
      h("p", null, `${whose} is gone. What you type here is kept, and is not sent.`),
      h("textarea", { ...draftProps(slot), rows: 2, onblur, "aria-label": "Unsent text" }),
      button("Discard", () => discard(slot)),
    );
  });
}
