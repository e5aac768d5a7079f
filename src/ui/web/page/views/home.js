// The project as a whole.

import { h } from "../dom.js";
import { counted, figures, natural, number } from "../format.js";
import { icon } from "../icons.js";
import { newFlow } from "../manage.js";
import { inline } from "../markdown.js";
import { liveRuns, needsOf, standing } from "../model.js";
import { badge, button, empty, progress } from "../parts.js";
import { flowLink } from "../route.js";
import { state } from "../state.js";

/** @import {Flow} from "../types.js" */

export const sortedFlows = () => [...state.flows.values()].sort((one, other) => natural(one.name, other.name));

const newFlowButton = () => button([icon("plus"), "New flow"], () => newFlow(), { class: "primary" });

export function home() {
  const text =
    "A flow is a few prompts and the lists that agents work through. A plain checklist works too: `ralph dashboard tasks.md`.";
  return h(".content", null, empty("grid", "This project has no flow yet", text, newFlowButton()));
}

export function allFlows() {
  return [
    h("header.head", null, h(".title", null, h("h1", null, "All flows"), h(".actions", null, newFlowButton()))),
    h(".content", { key: "flows" }, h(".cards", null, sortedFlows().map(card))),
  ];
}

/** @param {Flow} flow */
function card(flow) {
  const { name, counts, problems, working } = flow;
  const needs = needsOf(flow);
  const facts = figures(
    counts.total ? `${number(counts.done + counts.skipped)} of ${number(counts.total)} finished` : "No items",
    needs > 0 && `${number(needs)} for you`,
    working.length > 0 && `${counted(working.length, "agent")} at work`,
  );
  return h(
    "a.card",
    { key: name, href: flowLink(name) },
    h("header", null, h("b.clip", null, name), badge(standing(flow))),
    h("p.about", null, inline(problems[0]?.split("\n")[0] ?? flow.description)),
    flow.loops.length > 0 && [progress(counts), h("small", null, facts)],
    flow.run && h("small", null, spending(flow)),
  );
}

/**
 * The progress above it is the whole flow's, and a cost is one run's.
 * @param {Flow} flow
 */
function spending(flow) {
  const costs = liveRuns(flow).map(({ cost }) => cost);
  if (costs.length > 1) return `Cost of the ${costs.length} live runs: ${new Intl.ListFormat("en").format(costs)}`;
  return `Cost of ${costs.length ? "this run" : "the last run"}: ${flow.run?.cost}`;
}
