// Enough markdown to make an agent's question or an item's text pleasant to read. Links, images and
// HTML stay the text that they are.

import { h } from "./dom.js";

/** @import {Child, View} from "./dom.js" */

/** Longer text is shown as it is. */
const LONGEST = 64_000;
const BULLET = /^(\s*)([-*+]|\d{1,4}[.)]) +(.*)/;

/** @type {(text: string) => View} */
export function markdown(text) {
  if (text.length > LONGEST) return h("pre", null, text);
  /** @type {View[]} */
  const blocks = [];
  const lines = text.trim().split(/\r?\n/);
  for (let at = 0; at < lines.length;) {
    const line = lines[at++];
    /** @param {(next: string) => boolean} belongs */
    const following = (belongs) => {
      const from = at;
      while (at < lines.length && belongs(lines[at])) at += 1;
      return lines.slice(from, at);
    };
    const [fence, heading, bullet] = [/^\s*(`{3,}|~{3,})/.exec(line), /^#{1,6} +(.*)/.exec(line), BULLET.exec(line)];
    if (fence) {
      blocks.push(h("pre", null, following((next) => !next.trim().startsWith(fence[1])).join("\n")));
      at += 1;
    } else if (heading) {
      blocks.push(h("p", null, h("b", null, inline(heading[1]))));
    } else if (bullet) {
      const [, indent, mark, rest] = bullet;
      const style = `margin-left:${Math.min(indent.length, 12) * 8}px`;
      blocks.push(
        h("p.bullet", { style }, h("span", null, mark.length > 1 ? mark : "•"), h("span", null, inline(rest))),
      );
    } else if (line.startsWith("|")) {
      blocks.push(h("pre.table", null, [line, ...following((next) => next.startsWith("|"))].join("\n")));
    } else if (line.trim()) {
      const more = following((next) => next.trim() !== "" && !BULLET.test(next) && !/^\s*(```|~~~|#|\|)/.test(next));
      blocks.push(h("p", null, inline([line, ...more].join("\n"))));
    }
  }
  return h(".prose", null, blocks);
}

/** @type {(text: string) => Child[]} */
export function inline(text) {
  return text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((part, at) => {
    if (at % 2 === 0) return part;
    return part.startsWith("`") ? h("code", null, part.slice(1, -1)) : h("b", null, part.slice(2, -2));
  });
}
