// Comments on the lines of a diff, and the one message that they make for the agent.

import { h } from "../dom.js";
import { iconButton, typed, withControl } from "../parts.js";
import { commentsOn, keepComments } from "./stored.js";

/** @import {View} from "../dom.js" */
/** @import {Flow} from "../types.js" */
/** @import {LineComment} from "./stored.js" */
/** @typedef {ReturnType<typeof threadOf>} Thread */
/** @typedef {Pick<LineComment, "file" | "old" | "new">} Place */

const QUOTED_CHARACTERS = 200;

/** @type {(place: Place) => string} */
export const placeId = (place) => `${place.old} ${place.new} ${place.file}`;

/** The comment whose field takes the focus once it is drawn. */
let wanted = "";

/**
 * One item's comments. Each key that is typed is stored at once.
 * @param {Flow} flow
 * @param {string} key
 */
export function threadOf(flow, key) {
  const all = () => commentsOn(flow, key);
  /** @param {Place} place */
  const others = (place) => all().filter((each) => placeId(each) !== placeId(place));
  return {
    all,
    written: () => all().filter(({ text }) => text.trim()),
    /** @param {LineComment} comment */
    add(comment) {
      wanted = placeId(comment);
      keepComments(flow, key, [...others(comment), comment]);
    },
    /** @type {(place: Place, text: string) => void} */
    edit(place, text) {
      const edited = all().map((each) => (placeId(each) === placeId(place) ? { ...each, text } : each));
      keepComments(flow, key, edited);
    },
    /** @param {Place} place */
    remove: (place) => keepComments(flow, key, others(place)),
    /** @param {LineComment[]} sent Those that were edited meanwhile stay. */
    forget(sent) {
      /** @param {LineComment} comment */
      const wasSent = (comment) => sent.some((it) => placeId(it) === placeId(comment) && it.text === comment.text);
      keepComments(
        flow,
        key,
        all().filter((comment) => comment.text.trim() && !wasSent(comment)),
      );
    },
  };
}

/** @type {(comment: LineComment) => string} */
export function whereOf({ path, old, new: now }) {
  return now === null ? `${path}, at the removed line ${old}` : `${path}:${now}`;
}

/** @type {(note: string, comments: LineComment[]) => string} */
export function refinement(note, comments) {
  const inOrder = comments.toSorted(
    (one, other) => one.path.localeCompare(other.path) || Number(one.new ?? one.old) - Number(other.new ?? other.old),
  );
  const paragraphs = inOrder.map(
    (comment) => `In ${whereOf(comment)}\n> ${comment.line.slice(0, QUOTED_CHARACTERS)}\n${comment.text.trim()}`,
  );
  return [note.trim(), ...paragraphs].filter(Boolean).join("\n\n");
}

/** @type {(thread: Thread, comment: LineComment) => View} */
export function commentField(thread, comment) {
  /** @param {KeyboardEvent & {currentTarget: HTMLTextAreaElement}} event */
  const onkeydown = (event) => {
    const isDone = event.key === "Escape" || (event.key === "Enter" && withControl(event));
    if (!isDone || event.isComposing) return;
    event.stopPropagation();
    const line = event.currentTarget.parentElement?.previousElementSibling;
    if (!event.currentTarget.value.trim()) thread.remove(comment);
    event.currentTarget.blur();
    if (line instanceof HTMLElement) line.focus();
  };
  /** @type {(field: HTMLTextAreaElement, isNew: boolean) => void} */
  const after = (field, isNew) => {
    // This view may be older than the text.
    if (isNew) field.value = thread.all().find((each) => placeId(each) === placeId(comment))?.text ?? "";
    if (wanted !== placeId(comment)) return;
    wanted = "";
    field.focus();
  };
  return h(
    ".comment",
    { key: placeId(comment) },
    h("textarea", {
      rows: 1,
      placeholder: "What should change here?",
      "aria-label": `Comment on ${whereOf(comment)}`,
      oninput: (/** @type {Event} */ event) => thread.edit(comment, typed(event)),
      onkeydown,
      after,
    }),
    iconButton("close", "Delete this comment", () => thread.remove(comment)),
  );
}
