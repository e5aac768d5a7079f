// The form that adds an item.

import { reopened } from "./actions.js";
import { request, url } from "./api.js";
import { field, input, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { typed } from "./parts.js";
import { route } from "./route.js";
import { redraw, toast } from "./state.js";

/** @import {Flow} from "./types.js" */

const DEPENDS_ON = /\s*\(depends on:?\s+([^()]+)\)/i;

/** @type {(list: string) => string[]} */
const namesIn = (list) => list.split(/[\s,;&]+/).filter((word) => word && word !== "and");

/**
 * The server keeps a title as text, so a list of ids is taken out of it here. Other words stay.
 * @type {(flow: Flow, line: string) => {title: string, after: string[]}}
 */
function readTitle(flow, line) {
  const after = namesIn(DEPENDS_ON.exec(line)?.[1] ?? "");
  /** @param {string} word */
  const isId = (word) => /\d/.test(word) || flow.items.some(({ id, key }) => word === id || word === key);
  return after.every(isId) ? { title: line.replace(DEPENDS_ON, ""), after } : { title: line, after: [] };
}

/** @type {(flow: Flow, line: string) => string | undefined} */
function aboutTitle(flow, line) {
  const { after } = readTitle(flow, line);
  if (after.length) return `It will wait for ${after.join(", ")}.`;
  return /depends on/i.test(line) ? "This stays text. To wait for other items, name them under After." : undefined;
}

/** @param {Flow} flow */
export function addItem(flow) {
  const loops = flow.loops.filter((loop) => loop.takes_items);
  if (!loops.length) return toast("warning", `${flow.name} has no tracker, so it takes no items.`);
  const shown = route().query.loop;
  const options = loops.map(({ key, name }) => h("option", { value: key, selected: key === shown }, name));
  let line = "";
  /** @param {Event} event */
  const oninput = (event) => {
    line = typed(event);
    redraw();
  };
  openDialog({
    title: "Add an item",
    verb: "Add",
    body: () => [
      field(
        "Title",
        input("title", { required: true, placeholder: "What is to be done, in a line", oninput }),
        aboutTitle(flow, line),
      ),
      field(
        "Details",
        h("textarea", { name: "body", rows: 5, placeholder: "What an agent needs to know, in markdown" }),
      ),
      h(
        ".pair",
        null,
        loops.length > 1 && field("Loop", h("select", { name: "loop" }, options)),
        field("After", input("after", { placeholder: "Ids that must be done first" })),
      ),
    ],
    submit: async (fields) => {
      const { title, after: inTitle } = readTitle(flow, fields.title);
      const after = [...new Set([...inTitle, ...namesIn(fields.after)])];
      const item = { title, body: fields.body, loop: fields.loop, after };
      const { id } = await request("POST", url(["apps", flow.name, "add"]), item);
      reopened(flow, after.length ? `Added ${id}, after ${after.join(", ")}.` : `Added ${id}.`);
    },
  });
}
