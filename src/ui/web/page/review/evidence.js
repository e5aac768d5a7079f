// Why an item's work can be trusted or deserves a look, and its pull request.

import { load, url } from "../api.js";
import { h } from "../dom.js";
import { markdown } from "../markdown.js";
import { parseKey, versionOf } from "../model.js";
import { badge, section } from "../parts.js";

/** @import {Child, View} from "../dom.js" */
/** @import {Flow, ItemDetail, ItemEvidence, PullRequest, Tone} from "../types.js" */

/** @type {Record<PullRequest["state"], {label: string, tone: Tone}>} */
const PULL_REQUESTS = {
  open: { label: "Open", tone: "warning" },
  updating: { label: "Being updated", tone: "busy" },
  merged: { label: "Merged", tone: "good" },
  closed: { label: "Closed", tone: "bad" },
};

/** @type {(flow: Flow, key: string) => {data?: ItemEvidence, error?: string}} */
export const loadEvidence = (flow, key) =>
  load(url(["apps", flow.name, "evidence"], parseKey(key)), versionOf(flow, key));

/** @type {(pull: PullRequest) => string} */
export const pullRequestName = ({ url }) => `Pull request #${url.split("/").at(-1)}`;

/** @type {(pull: PullRequest) => View} */
export const pullRequestBadge = ({ state }) => badge(PULL_REQUESTS[state]);

/** @type {(pull: PullRequest) => View} */
export function pullRequestLink(pull) {
  const link = h("a.more", { href: pull.url, target: "_blank", rel: "noopener noreferrer" }, pullRequestName(pull));
  return h("span.line.pull-request", null, link, pullRequestBadge(pull));
}

/** @type {(concerns: string[]) => View[]} */
export const concernChips = (concerns) => concerns.map((words) => h("span.chip.warning", null, words));

/** @type {(evidence: ItemEvidence, gate: ItemDetail["gates"][number] | undefined, aside?: Child) => Child} */
export function evidenceSection({ facts, findings, pull_request }, gate, aside) {
  /** @type {(label: string, said: Child, tone?: Tone) => Child} */
  const fact = (label, said, tone) => [h("dt", null, label), h("dd", { class: tone }, said)];
  const rows = [
    pull_request && fact("Pull request", pullRequestLink(pull_request)),
    gate
      ? fact("Checked", gate.verdict, gate.went_well ? "good" : "bad")
      : fact("Checked", "no gate has run", "warning"),
    facts.map(({ label, text }) => fact(label, text)),
    findings.map((finding) => fact("The reviewer found", markdown(finding))),
  ];
  return section("Evidence", aside, h("dl.card.facts", null, rows));
}
