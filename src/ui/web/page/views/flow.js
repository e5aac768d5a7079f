// One flow: its heading, its actions, its tabs, and the item that is open over them.

import { addItem, agentsOf, changeAgents, resetBreaker, startRun, stopRun } from "../actions.js";
import { h } from "../dom.js";
import { counted, duration, number, time } from "../format.js";
import { icon } from "../icons.js";
import { standing } from "../model.js";
import { badge, banner, button, iconButton, tabs } from "../parts.js";
import { reviewTab } from "../review/screen.js";
import { flowLink, route } from "../route.js";
import { archivesTab } from "./archives.js";
import { filesTab } from "./files.js";
import { graphTab } from "./graph.js";
import { itemPanel } from "./item.js";
import { itemsTab } from "./items.js";
import { overviewTab } from "./overview.js";
import { timelineTab } from "./timeline.js";

/** @import {Child} from "../dom.js" */
/** @import {Flow} from "../types.js" */

/** @type {Record<string, [label: string, view: (flow: Flow) => Child]>} */
export const TABS = {
  overview: ["Overview", overviewTab],
  review: ["Review", reviewTab],
  items: ["Items", itemsTab],
  graph: ["Graph", graphTab],
  timeline: ["Timeline", timelineTab],
  files: ["Files", filesTab],
  archives: ["Archives", archivesTab],
};

/** @type {(flow: Flow) => Child} */
export function flowPage(flow) {
  const { tab: asked, query } = route();
  const tab = Object.hasOwn(TABS, asked) ? asked : "overview";
  const loads = flow.loops.length > 0;
  const links = Object.entries(TABS).map(([name, [label]]) => ({
    href: flowLink(flow.name, name),
    label: [label, name === "items" && h("span.count", null, number(flow.counts.total))],
    current: name === tab,
  }));
  return [
    h(
      "header.head",
      null,
      h(
        ".title",
        null,
        h("h1.clip", { title: flow.description }, flow.name),
        badge(standing(flow)),
        sandbox(flow),
        loads && actions(flow),
      ),
      loads && tabs("Flow", links),
    ),
    h(
      ".content",
      { key: `${flow.name}/${tab}`, class: `on-${tab}` },
      h(".banners", null, banners(flow, tab)),
      loads && TABS[tab][1](flow),
    ),
    loads && query.item && itemPanel(flow, query.item),
  ];
}

/** @type {(flow: Flow) => Child} */
function sandbox({ run }) {
  const said = run?.sandbox && `Sandbox: ${run.sandbox}`;
  return said && h("small.clip.sandbox", { title: said }, said);
}

/** @param {Flow} flow */
function actions(flow) {
  const agents = agentsOf(flow);
  return h(
    ".actions",
    null,
    flow.live_runs > 0 &&
      h(
        ".stepper",
        null,
        iconButton("minus", "One agent fewer", () => changeAgents(flow, -1), {
          disabled: agents < 2,
          "data-repeats": true,
        }),
        h("span", null, counted(agents, "agent")),
        iconButton("plus", "One more agent", () => changeAgents(flow, 1), { "data-repeats": true }),
      ),
    flow.loops.some((loop) => loop.takes_items) && button([icon("plus"), "Add item"], () => addItem(flow)),
    flow.live_runs > 0
      ? button([icon("stop"), "Stop"], () => stopRun(flow))
      : button([icon("play"), "Start run"], () => startRun(flow), { class: "primary" }),
  );
}

/**
 * What keeps work from going on.
 * @type {(flow: Flow, tab: string) => Child[]}
 */
function banners(flow, tab) {
  const { run, breaker, problems } = flow;
  const start = button("Carry on", () => startRun(flow));
  const reset = button("Close the breaker", () => resetBreaker(flow));
  const { until, reason } = run?.pause ?? {};
  const left = until && `Paused until ${time(until)}, ${duration(Date.parse(until) - Date.now())} from now`;
  const ending = tab === "overview" && run?.finish?.ending;
  const died = `Its process went without a last word after ${time(run?.updated ?? "")}. No finished work is lost.`;
  return [
    problems.length > 0 &&
      banner("bad", "This flow cannot run until this is mended", h("pre", null, problems.join("\n"))),
    breaker.state === "open" && banner("bad", "The circuit breaker is open", breaker.reason, reset),
    breaker.state === "half_open" && banner("warning", "The circuit breaker is half open", breaker.reason, reset),
    run?.pause && banner("warning", left || "Paused", reason, null, "pause"),
    tab === "overview" && run?.status === "dead" && banner("bad", "The last run is dead", died, start),
    (ending === "limit" || ending === "broken") && run && banner(run.tone, run.headline, run.finish?.reason, start),
  ];
}
