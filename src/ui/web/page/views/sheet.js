// The editor's text area, with each remark beside its line.

import { h } from "../dom.js";
import { inline } from "../markdown.js";
import { inPageWords } from "../wording.js";

/** @import {Child, Props} from "../dom.js" */
/** @import {Remark} from "../types.js" */

/** @type {WeakSet<HTMLTextAreaElement>} Those that have had their first remarks. */
const opened = new WeakSet();

/** @type {(remark: Remark) => string} */
const toneOf = (remark) => (remark.is_error ? "bad" : "warning");

/**
 * It opens at the first error.
 * @type {(text: string, remarks: Remark[] | undefined, props: Props) => Child}
 */
export function sheet(text, remarks, props) {
  const inOrder = (remarks ?? []).toSorted((one, other) => (one.line ?? 0) - (other.line ?? 0));
  /** @param {HTMLTextAreaElement} field */
  const after = (field) => {
    show(field, text);
    if (remarks && !opened.has(field)) {
      opened.add(field);
      const line = inOrder.find((remark) => remark.is_error && remark.line)?.line;
      if (line && document.activeElement !== field) goTo(field, line);
    }
    scrollMarks(field);
  };
  /** @param {Event & {currentTarget: HTMLTextAreaElement}} event */
  const onscroll = (event) => scrollMarks(event.currentTarget);
  return [
    h(
      ".sheet",
      null,
      h(".marks", { "aria-hidden": "true" }, marks(text, inOrder)),
      h("textarea", { ...props, spellcheck: "false", after, onscroll }),
    ),
    inOrder.length > 0 && h("ul.remarks", { "aria-label": "Problems", "aria-live": "polite" }, inOrder.map(listed)),
  ];
}

/**
 * An unseen copy of the text, which wraps as the text does, so that each mark lies behind its line.
 * @type {(text: string, remarks: Remark[]) => Child}
 */
function marks(text, remarks) {
  if (!remarks.length) return null;
  const lines = text.split("\n");
  /** @type {(from: number, to?: number) => string} */
  const plain = (from, to) => lines.slice(from, to).reduce((all, line) => `${all}${line}\n`, "");
  /** @type {Child[]} */
  const parts = [];
  let done = 0;
  for (const remark of remarks) {
    const { line, message } = remark;
    if (!line || line <= done || line > lines.length) continue;
    const aside = h("span.aside", null, message.replaceAll("`", ""));
    parts.push(
      plain(done, line - 1),
      h(".marked", { class: toneOf(remark), "data-line": line }, lines[line - 1], aside),
    );
    done = line;
  }
  return [parts, plain(done)];
}

/** @param {Remark} remark */
function listed(remark) {
  const { line, message, help } = remark;
  /** @param {Event & {currentTarget: HTMLElement}} event */
  const onclick = (event) => {
    const field = event.currentTarget.closest(".editor")?.querySelector("textarea");
    if (field && line) goTo(field, line);
  };
  return h(
    "li",
    null,
    h(
      "button.remark",
      { type: "button", class: toneOf(remark), onclick },
      h("b", null, line !== null && `Line ${line}: `, inline(message)),
      help && h("span", null, inline(inPageWords(help))),
    ),
  );
}

/** @param {HTMLTextAreaElement} field */
function scrollMarks(field) {
  field.previousElementSibling?.scrollTo(0, field.scrollTop);
}

/** @type {(field: HTMLTextAreaElement, line: number) => void} */
function goTo(field, line) {
  const start = offsetOf(field.value.split("\n"), line - 1);
  field.setSelectionRange(start, start);
  field.focus();
  const mark = field.parentElement?.querySelector(`[data-line="${line}"]`);
  if (mark instanceof HTMLElement) field.scrollTop = mark.offsetTop - field.clientHeight / 3;
}

/** @type {(lines: string[], index: number) => number} */
const offsetOf = (lines, index) => lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);

/**
 * Setting the text would send the caret to its end.
 * @type {(field: HTMLTextAreaElement, text: string) => void}
 */
function show(field, text) {
  const { value: old, selectionStart, selectionEnd, selectionDirection, scrollTop } = field;
  if (old === text) return;
  field.value = text;
  field.setSelectionRange(moved(old, text, selectionStart), moved(old, text, selectionEnd), selectionDirection);
  field.scrollTop = scrollTop;
}

/**
 * The place in `text` that `offset` had in `old`: the same column, in the nearest line that reads the same.
 * @type {(old: string, text: string, offset: number) => number}
 */
function moved(old, text, offset) {
  if (offset === 0) return 0;
  const [before, lines] = [old.slice(0, offset).split("\n"), text.split("\n")];
  const [index, column] = [before.length - 1, before[before.length - 1].length];
  /** @param {string} line */
  const unticked = (line) => line.replace(/\[.\]| \{[^{}]*\}$/g, "");
  const wanted = unticked(old.split("\n")[index]);
  const alike = lines.flatMap((line, at) => (unticked(line) === wanted ? [at] : []));
  const [nearest = Math.min(index, lines.length - 1)] = alike.sort(
    (one, other) => Math.abs(one - index) - Math.abs(other - index),
  );
  return offsetOf(lines, nearest) + Math.min(column, lines[nearest].length);
}
