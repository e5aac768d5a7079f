// A text editor that never loses an edit, the person's or anyone else's. The server merges the two.

import { attempt } from "../actions.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { banner, button, typed, withControl } from "../parts.js";
import { redraw, state, toast } from "../state.js";
import { sheet } from "./sheet.js";

/** @import {Child} from "../dom.js" */
/** @import {Clash, Edit, Remark, Saved, Side} from "../types.js" */

/**
 * @typedef {object} Unsaved
 * @property {string} base The text that the edit began from.
 * @property {string} text
 * @property {{problems: Remark[]} | {clashes: Clash[]}} [held] Why the last Save did not go through.
 *
 * @typedef {object} Writing
 * @property {(edit: Edit) => Promise<Saved>} save
 * @property {(text: string) => Promise<Remark[]>} check
 *
 * @typedef {{despiteProblems?: boolean, prefer?: Side}} Choices
 */

const CLASHES_SHOWN = 5;
/** The least time between two checks. */
const PAUSE_MS = 300;

/** @type {Map<string, Unsaved>} */
const edits = new Map();

/** @type {{id: string, text: string, remarks?: Remark[]} | undefined} */
let checked;
let isChecking = false;

export const hasUnsavedEdits = () => edits.size > 0;

/** @type {(id: string) => boolean} */
export const isUnsaved = (id) => edits.has(id);

/**
 * A text area knows only one kind of line end. The server puts the file's own back.
 * @type {(text: string) => string}
 */
const withPlainEnds = (text) => text.replace(/\r\n?/g, "\n");

/**
 * @param {object} file
 * @param {string} file.id Unique in the project.
 * @param {string} file.name
 * @param {string} file.content As it is on disk now.
 * @param {string} [file.note]
 * @param {Writing} [file.writing] Without it the file is only shown.
 * @returns {Child}
 */
export function editor({ id, name, content, note, writing }) {
  const disk = withPlainEnds(content);
  const known = edits.get(id);
  if (known && (known.text === disk || known.text === known.base)) edits.delete(id);
  const edit = edits.get(id);
  const text = edit?.text ?? disk;
  const remarks = writing && remarksOn(id, text, writing);

  /** @param {Choices} choices */
  const store = (choices) => writing && attempt(id, () => save(id, name, writing, choices));
  const discard = () => {
    edits.delete(id);
    redraw();
  };
  /** @param {Event} event */
  const oninput = (event) => {
    edits.set(id, { base: edits.get(id)?.base ?? disk, text: typed(event) });
    redraw();
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== "s" || !withControl(event)) return;
    event.preventDefault();
    store({});
  };
  const about = edit && edit.base !== disk ? "The file has changed since you began. Saving keeps both edits." : note;
  return h(
    ".editor",
    { key: id },
    h(
      "header",
      null,
      h(".grow", null, h("b.clip", null, name), about && h("small", null, about)),
      edit && button("Discard", discard),
      writing && button("Save", () => store({}), { class: "primary", disabled: !edit || state.busy.has(id) }),
    ),
    edit?.held && whyHeld(edit.held, store),
    sheet(text, remarks, { oninput, onkeydown, readonly: !writing, "aria-label": name }),
  );
}

/**
 * The latest that are known, which may be a few keys behind. A check that fails is told of at the next Save.
 * @type {(id: string, text: string, writing: Writing) => Remark[] | undefined}
 */
function remarksOn(id, text, writing) {
  if (!isChecking && (checked?.id !== id || checked.text !== text)) {
    isChecking = true;
    writing
      .check(text)
      .catch(() => undefined)
      .then((remarks) => {
        checked = { id, text, remarks };
        redraw();
        setTimeout(() => {
          isChecking = false;
          redraw();
        }, PAUSE_MS);
      });
  }
  return checked?.id === id ? checked.remarks : undefined;
}

/** @type {(id: string, name: string, writing: Writing, choices: Choices) => Promise<void>} */
async function save(id, name, writing, { despiteProblems, prefer }) {
  const edit = edits.get(id);
  if (!edit) return;
  const remarks = await writing.check(edit.text);
  const problems = remarks.filter((remark) => remark.is_new);
  if (problems.length && !despiteProblems) {
    edit.held = { problems };
    return;
  }
  const saved = await writing.save({ content: edit.text, base: edit.base, prefer });
  if ("clashes" in saved) {
    edit.held = saved;
    return;
  }
  // Typing may have gone on meanwhile.
  const now = edits.get(id);
  if (now && now.text !== edit.text) edits.set(id, { base: edit.text, text: now.text });
  else edits.delete(id);
  if (remarks.length) toast("warning", `Saved ${name}, with ${counted(remarks.length, "problem")}.`);
  else toast("good", `Saved ${name}.`);
}

/** @type {(held: NonNullable<Unsaved["held"]>, store: (choices: Choices) => unknown) => Child} */
function whyHeld(held, store) {
  if ("problems" in held) {
    const anyway = button("Save anyway", () => store({ despiteProblems: true }));
    const title = `Not saved: this edit brings ${counted(held.problems.length, "problem")}`;
    return banner("warning", title, held.problems[0].message, anyway);
  }
  const { clashes } = held;
  /** @param {Clash} clash */
  const versions = ({ mine, theirs }) =>
    h("pre", null, `Mine:   ${mine ?? "(removed)"}\nTheirs: ${theirs ?? "(removed)"}`);
  /** @type {(label: string, prefer: Side) => Child} */
  const keep = (label, prefer) => button(label, () => store({ despiteProblems: true, prefer }));
  return banner(
    "warning",
    `Not saved: ${counted(clashes.length, "line")} changed in the file too`,
    [
      h("p", null, "Your choice is for these alone. All other edits are kept."),
      clashes.slice(0, CLASHES_SHOWN).map(versions),
    ],
    h(".buttons", null, keep("Keep mine", "mine"), keep("Keep theirs", "theirs")),
  );
}
