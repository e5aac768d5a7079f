// A text editor that never loses an edit, the person's or anyone else's.

import { attempt } from "../actions.js";
import { h } from "../dom.js";
import { banner, button, typed, withControl } from "../parts.js";
import { redraw, state, toast } from "../state.js";

/** @import {Child} from "../dom.js" */

/** @type {Map<string, {base: string, text: string}>} Unsaved edits, and the text that each began from. */
const edits = new Map();

export const hasUnsavedEdits = () => edits.size > 0;

/** @type {(id: string) => boolean} */
export const isUnsaved = (id) => edits.has(id);

/**
 * The one stretch of lines in which `text` differs from `base`.
 * @type {(base: string[], text: string[]) => {from: number, to: number, lines: string[]}}
 */
function difference(base, text) {
  const most = Math.min(base.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && base[head] === text[head]) head += 1;
  while (tail < most - head && base.at(-1 - tail) === text.at(-1 - tail)) tail += 1;
  return { from: head, to: base.length - tail, lines: text.slice(head, text.length - tail) };
}

/**
 * Both edits of `base`, unless they overlap.
 * @type {(base: string, ...both: [string, string]) => string | null}
 */
function merge(base, ...both) {
  const lines = base.split("\n");
  const [first, second] = both
    .map((text) => difference(lines, text.split("\n")))
    .sort((one, other) => one.from - other.from);
  if (first.to > second.from || first.from === second.from) return null;
  return [
    lines.slice(0, first.from),
    first.lines,
    lines.slice(first.to, second.from),
    second.lines,
    lines.slice(second.to),
  ]
    .flat()
    .join("\n");
}

/**
 * @param {object} file
 * @param {string} file.id Unique in the project.
 * @param {string} file.name
 * @param {string} file.content As it is on disk now.
 * @param {string} [file.note]
 * @param {(text: string) => Promise<unknown>} [file.save] Without it the file is only shown.
 * @returns {Child}
 */
export function editor({ id, name, content, note, save }) {
  // A text area knows only one kind of line end. The server puts the file's own back.
  const disk = content.replace(/\r\n?/g, "\n");
  if (edits.get(id)?.text === disk) edits.delete(id);
  const edit = edits.get(id);
  const behind = edit !== undefined && edit.base !== disk;
  /** @type {(text: string, base?: string) => void} */
  const set = (text, base = disk) => {
    edits.set(id, { base, text });
    redraw();
  };
  const store = () =>
    attempt(id, async () => {
      const { text } = edits.get(id) ?? { text: disk };
      await save?.(text);
      // Typing may have gone on meanwhile.
      set(edits.get(id)?.text ?? text, text);
      toast("good", `Saved ${name}.`);
    });
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== "s" || !withControl(event)) return;
    event.preventDefault();
    if (edits.has(id) && !behind) store();
  };
  const oninput = (/** @type {Event} */ event) => set(typed(event), edit?.base);
  const merged = behind ? merge(edit.base, edit.text, disk) : null;
  const choices =
    edit &&
    h(
      ".buttons",
      null,
      merged !== null && button("Keep both", () => set(merged), { class: "primary" }),
      button("Keep only mine", () => set(edit.text)),
      button("Drop mine", () => set(disk)),
    );
  const warning =
    merged === null
      ? "The two edits overlap. The file as it is now is shown beside yours."
      : "The two edits are in different lines.";
  return h(
    ".editor",
    { key: id },
    h(
      "header",
      null,
      h(".grow", null, h("b.clip", null, name), note && h("small", null, note)),
      edit && button("Discard", () => set(disk)),
      save && button("Save", store, { class: "primary", disabled: !edit || behind || state.busy.has(id) }),
    ),
    behind && banner("warning", "This file has changed since you began to edit it", warning, choices),
    h(
      ".sheets",
      null,
      h("textarea", {
        value: edit?.text ?? disk,
        oninput,
        onkeydown,
        readonly: !save,
        spellcheck: "false",
        "aria-label": name,
      }),
      behind && h("textarea", { value: disk, readonly: true, "aria-label": "The file as it is now" }),
    ),
  );
}
