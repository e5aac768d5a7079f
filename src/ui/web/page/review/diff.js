// The lines of one file's diff, with the comments on them.

import { h } from "../dom.js";
import { inline } from "../markdown.js";
import { commentField, placeId } from "./comments.js";

/** @import {Child, View} from "../dom.js" */
/** @import {ChangedFile, DiffLine, FileDiff} from "../types.js" */
/** @import {Thread} from "./comments.js" */
/** @import {LineComment} from "./stored.js" */

const SIGNS = { added: "+", removed: "-", same: " " };

/** @type {(file: ChangedFile) => string} */
export const fileId = (file) => `${file.old} ${file.new} ${file.path}`;

/** @type {(file: ChangedFile, diff: FileDiff, comments: LineComment[], thread?: Thread) => View} */
export function diffLines(file, diff, comments, thread) {
  const byPlace = new Map(comments.map((comment) => [placeId(comment), comment]));
  /** @type {(line: DiffLine) => Child} */
  const withComment = (line) => {
    const comment = byPlace.get(placeId({ ...line, file: fileId(file) }));
    return comment && thread ? [row(file, line, thread), commentField(thread, comment)] : row(file, line, thread);
  };
  return h(
    ".lines",
    null,
    diff.hunks.map((hunk) => h(".hunk", null, hunk.map(withComment))),
    diff.left_out && h("p.aside", null, inline(diff.left_out)),
    !diff.left_out && diff.hunks.length === 0 && h("p.aside", null, "No line has changed."),
  );
}

/** @type {(file: ChangedFile, line: DiffLine, thread?: Thread) => View} */
function row(file, line, thread) {
  const kind = line.old === null ? "added" : line.new === null ? "removed" : "same";
  /** @param {MouseEvent & {currentTarget: HTMLElement}} event */
  const comment = ({ currentTarget }) => {
    const field = currentTarget.parentElement?.nextElementSibling?.querySelector("textarea");
    if (field) return field.focus();
    const quoted = SIGNS[kind] + line.parts.join("").trimEnd();
    thread?.add({ file: fileId(file), path: file.path, old: line.old, new: line.new, line: quoted, text: "" });
  };
  const numbers = [h("i", null, line.old), h("i", null, line.new)];
  const label = line.new === null ? `Comment on the removed line ${line.old}` : `Comment on line ${line.new}`;
  return h(
    ".diff-line",
    { class: kind, tabindex: thread && -1 },
    thread
      ? h(
          "button.gutter",
          { type: "button", tabindex: -1, title: label, "aria-label": label, onclick: comment },
          numbers,
        )
      : h("span.gutter", null, numbers),
    h(
      "span.code",
      null,
      SIGNS[kind],
      line.parts.map((part, at) => (at % 2 ? h("mark", null, part) : part)),
      line.is_unended && kind !== "same" && h("small", null, " no final newline"),
    ),
  );
}
