// Text for people to read. The server parses markdown, and sends only elements and links that are safe.

import { h } from "./dom.js";

/** @import {Child, View} from "./dom.js" */
/** @import {Prose} from "./types.js" */

/** @type {(tree?: Prose[]) => View} */
export const markdown = (tree = []) => h(".prose", null, tree.map(node));

/** @type {(prose: Prose) => Child} */
function node(prose) {
  if (typeof prose === "string") return prose;
  const { tag, href, start, children } = prose;
  return h(
    tag,
    href ? { href, title: href, target: "_blank", rel: "noopener noreferrer" } : { start },
    children.map(node),
  );
}

/**
 * One of ralph's own messages, which have commands and names between backticks.
 * @type {(text: string) => Child[]}
 */
export function inline(text) {
  return text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", null, part) : part));
}
