// A request for approval, without what the review screen shows in its own way.

/** @import {ItemEvidence, Listed, Prose} from "../types.js" */

const TESTS = /^\s*<tests>\s*(.+?)\s*(?:\n[^]*?)?<\/tests>/m;

/** @type {(question: NonNullable<Listed["question"]>, evidence: ItemEvidence) => Prose[]} */
export function requestProse({ kind, text, commit, prose = [] }, { facts }) {
  if (kind !== "approval") return prose;
  const reason = TESTS.exec(text)?.[1];
  const isInEvidence = reason !== undefined && facts.some((fact) => fact.text.includes(reason));
  let isInTests = false;
  /** @type {(piece: string) => boolean} */
  const stays = (piece) => {
    if (isInEvidence && (piece === "<tests>" || piece === "</tests>")) {
      isInTests = piece === "<tests>";
      return false;
    }
    return !isInTests && piece !== `To see the work: git show ${commit}`;
  };
  /** @type {(node: Prose) => Prose[]} */
  const trim = (node) => {
    if (typeof node === "string") return node.split(/(<\/?tests>)/).filter(stays);
    if (["code", "pre", "hr"].includes(node.tag)) return isInTests ? [] : [node];
    const children = node.children.flatMap(trim);
    const isBlank = children.every((child) => typeof child === "string" && !child.trim());
    return isBlank && node.tag !== "td" ? [] : [{ ...node, children }];
  };
  return prose.flatMap(trim);
}
