// One flow: its heading, its actions, its tabs, and the item that is open over them.

import { agentsOf, changeAgents, resetBreaker, stopRun } from "../actions.js";
import { addItem } from "../add.js";
import { h } from "../dom.js";
import { counted, duration, number, time } from "../format.js";
import { icon } from "../icons.js";
import { isComplete, standing } from "../model.js";
import { badge, banner, button, iconButton, tabs } from "../parts.js";
import { prepareReview, reviewTab } from "../review/screen.js";
import { flowLink, route } from "../route.js";
import { startRun } from "../start.js";
import { inPageWords } from "../wording.js";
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

/** These need only the journals and the file itself, so a flow that does not load has them too. */
const TABS_WHEN_BROKEN = ["overview", "timeline", "files"];

/** @type {(flow: Flow) => Child} */
export function flowPage(flow) {
  const { tab: asked, query } = route();
  const loads = flow.loops.length > 0;
  const names = loads ? Object.keys(TABS) : TABS_WHEN_BROKEN;
  const tab = names.includes(asked) ? asked : "overview";
  if (tab === "overview") prepareReview(flow);
  const links = names.map((name) => ({
    href: flowLink(flow.name, name),
    label: [TABS[name][0], name === "items" && h("span.count", null, number(flow.counts.total))],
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
        actions(flow),
      ),
      tabs("Flow", links),
    ),
    h(
      ".content",
      { key: `${flow.name}/${tab}`, class: `on-${tab}` },
      h(".banners", null, banners(flow, tab)),
      TABS[tab][1](flow),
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
        h("span", null, counted(agents, "agent"), flow.live_runs > 1 && " a run"),
        iconButton("plus", "One more agent", () => changeAgents(flow, 1), { "data-repeats": true }),
      ),
    flow.loops.some((loop) => loop.takes_items) && button([icon("plus"), "Add item"], () => addItem(flow)),
    flow.live_runs > 0
      ? button([icon("stop"), "Stop"], () => stopRun(flow))
      : button([icon("play"), "Start run"], () => startRun(flow), { class: "primary", disabled: !flow.loops.length }),
  );
}

/**
 * What keeps work from going on.
 * @type {(flow: Flow, tab: string) => Child[]}
 */
function banners(flow, tab) {
  const { run, breaker, problems } = flow;
  const hasWork = flow.loops.length > 0 && !isComplete(flow);
  const start = button("Carry on", () => startRun(flow));
  const reset = button("Close the breaker", () => resetBreaker(flow));
  const { until, reason } = run?.pause ?? {};
  const left = until && `Paused until ${time(until)}, ${duration(Date.parse(until) - Date.now())} from now`;
  const ending = hasWork && tab === "overview" && run?.finish?.ending;
  const died = `Its process went without a last word after ${time(run?.updated ?? "")}. No finished work is lost.`;
  return [
    problems.length > 0 && toMend(flow, tab),
    breaker.state === "open" && banner("bad", "The circuit breaker is open", breaker.reason, reset),
    hasWork &&
      breaker.state === "half_open" &&
      banner("warning", "The circuit breaker is half open", breaker.reason, reset),
    run?.pause && banner("warning", left || "Paused", reason, null, "pause"),
    hasWork && tab === "overview" && run?.status === "dead" && banner("bad", "The last run is dead", died, start),
    (ending === "limit" || ending === "broken") &&
      run &&
      banner(run.tone, run.headline, inPageWords(run.finish?.reason ?? ""), start),
  ];
}

/** @type {(flow: Flow, tab: string) => Child} */
function toMend({ name, problems, live_runs, loops, has_yaml }, tab) {
  const isSpending = live_runs > 0 && !loops.length;
  const title = isSpending
    ? "The run goes on with the settings that it started with, but the flow's file does not load"
    : "This flow cannot run until this is mended";
  if (tab === "files" && has_yaml && !loops.length) return banner("bad", title, null);
  const open = tab !== "files" && h("a.button", { href: flowLink(name, "files") }, "Open the editor");
  return banner("bad", title, h("pre", null, inPageWords(problems.join("\n"))), open);
}
