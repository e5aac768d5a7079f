// A request for approval, in words for a person.

/** @import {ItemEvidence, Listed, Prose} from "../types.js" */

const TESTS = /^\s*<tests>\s*(.+?)\s*(?:\n[^]*?)?<\/tests>/m;

/**
 * Beside its evidence and its diffs, it leaves out what they show.
 * @type {(question: NonNullable<Listed["question"]>, evidence?: ItemEvidence) => Prose[]}
 */
export function requestProse({ kind, text, commit, prose = [] }, evidence) {
  if (kind !== "approval") return prose;
  const reason = TESTS.exec(text)?.[1];
  const isInEvidence = reason !== undefined && evidence?.facts.some((fact) => fact.text.includes(reason));
  let isInTests = false;
  /** @type {(piece: string) => string[]} */
  const reword = (piece) => {
    if (reason !== undefined && (piece === "<tests>" || piece === "</tests>")) {
      isInTests = Boolean(isInEvidence) && piece === "<tests>";
      return !isInEvidence && piece === "<tests>" ? ["About its tests: "] : [];
    }
    const isShownAlready = isInTests || (evidence && piece === `To see the work: git show ${commit}`);
    return isShownAlready ? [] : [piece];
  };
  /** @type {(node: Prose) => Prose[]} */
  const trim = (node) => {
    if (typeof node === "string") return node.split(/(<\/?tests>)/).flatMap(reword);
    if (["code", "pre", "hr"].includes(node.tag)) return isInTests ? [] : [node];
    const children = node.children.flatMap(trim);
    const isBlank = children.every((child) => typeof child === "string" && !child.trim());
    return isBlank && node.tag !== "td" ? [] : [{ ...node, children }];
  };
  return prose.flatMap(trim);
}
