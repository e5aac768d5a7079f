// The first tab: what needs me, what is happening, and what did it cost?

import { dismiss } from "../actions.js";
import { addItem } from "../add.js";
import { h } from "../dom.js";
import { counted, dollars, dotted, duration, figures, number, time } from "../format.js";
import { icon } from "../icons.js";
import { chooseModel } from "../manage.js";
import { inline } from "../markdown.js";
import { STATES, STATE_NAMES, clockOf, keyText, limitOf, liveRuns, stepOf, whoOf } from "../model.js";
import { button, empty, iconButton, progress, section, stateIcon } from "../parts.js";
import { flowLink, itemLink } from "../route.js";
import { startRun } from "../start.js";
import { state } from "../state.js";
import { inPageWords } from "../wording.js";
import { needsYou } from "./needs.js";
import { pullRequests } from "./pulls.js";

/** @import {Child} from "../dom.js" */
/** @import {Counts, Decision, Flow, Launch, LoopOverview, RunOverview, Sentence} from "../types.js" */

const AGENTS_SHOWN = 32;
const DECISIONS_SHOWN = 20;

/** @type {(flow: Flow) => Child} */
export function overviewTab(flow) {
  const { run, warnings, loops, sentences } = flow;
  const decisions = state.decisions.filter(({ app }) => app === flow.name || !state.flows.has(app));
  const live = liveRuns(flow);
  const loads = loops.length > 0;
  return [
    needsYou(flow),
    run ? figureTiles(flow, run) : loads && firstSteps(flow),
    pullRequests(flow),
    loads &&
      section(
        "Pipeline",
        null,
        h(
          "ol.pipeline",
          null,
          loops.map((loop) => stage(flow, loop)),
        ),
      ),
    run &&
      h(
        ".columns",
        null,
        live.length > 0 && section("Agents", h("small", null, atWork(flow, live)), agents(flow, run)),
        section("Activity", null, h("ol.card.feed", { tabindex: 0 }, sentences.toReversed().map(sentence))),
      ),
    decisions.length > 0 &&
      section(
        "Decisions",
        h("span.count", null, decisions.length),
        h("ul.card.rows", null, decisions.slice(-DECISIONS_SHOWN).reverse().map(decision)),
      ),
    warnings.length > 0 &&
      h(
        "details.card.fold",
        null,
        h("summary", null, h("span.mark.warning", null, icon("alert")), counted(warnings.length, "warning")),
        h("pre", null, inPageWords(warnings.join("\n"))),
      ),
  ];
}

/** @param {Flow} flow */
function firstSteps(flow) {
  const waitsForItems = flow.counts.total === 0 && flow.loops.every((loop) => loop.complete);
  const next = waitsForItems
    ? empty(
        "pending",
        "Nothing to do yet",
        "Add the first item, here or with `ralph add`.",
        button("Add the first item", () => addItem(flow)),
      )
    : empty(
        "play",
        "This flow has not run yet",
        flow.description,
        button("Start the first run", () => startRun(flow)),
      );
  return h(".card", null, next);
}

/** @type {(flow: Flow, live: RunOverview[]) => string} */
function atWork({ working }, live) {
  const agentCount = live.reduce((sum, run) => sum + run.agents, 0);
  return `${working.length} of ${agentCount} at work${live.length > 1 ? `, in ${live.length} runs` : ""}`;
}

/**
 * Each live run has limits of its own, and so a row of its own.
 * @type {(flow: Flow, latest: RunOverview) => Child}
 */
function figureTiles(flow, latest) {
  const { counts, loops } = flow;
  const items =
    loops.length > 0 &&
    tile(
      "Items finished",
      number(counts.done + counts.skipped),
      `of ${number(counts.total)}`,
      progress(counts),
      openCounts(counts) || "None is open",
    );
  const live = liveRuns(flow);
  if (live.length < 2) return h(".tiles", null, items, runTiles(latest));
  const row = (/** @type {RunOverview} */ run, /** @type {number} */ at) =>
    section(
      `Live run ${at + 1} of ${live.length}`,
      h("small", null, dotted(counted(run.agents, "agent"), run.pause && "paused", run.stopping && "stopping")),
      h(".tiles", null, runTiles(run)),
    );
  return [items, live.map(row)];
}

/** @type {(run: RunOverview) => Child} */
function runTiles(run) {
  const elapsed = clockOf(run) - Date.parse(run.started);
  const [cost, seconds, launches] = ["cost_usd", "time", "launches"].map((name) => limitOf(run, name));
  const hourly = limitOf(run, "calls_per_hour");
  const each = run.spend.cost_usd !== null && run.done > 0 && `${dollars(run.spend.cost_usd / run.done)} an item`;
  const whose = run.status === "running" ? "this run" : "the last run";
  return [
    tile(
      `Cost of ${whose}`,
      run.cost,
      cost ? `${run.cost === "unknown" ? "· limit" : "of"} ${dollars(cost)}` : "",
      meter(run.spend.cost_usd, cost),
      figures(each, `tokens: ${run.tokens}`),
    ),
    tile(
      "Time",
      duration(elapsed),
      seconds ? `of ${duration(seconds * 1000)}` : "",
      meter(elapsed / 1000, seconds),
      `Started ${time(run.started)}`,
    ),
    tile(
      "Launches",
      number(run.launches),
      launches ? `of ${number(launches)}` : "",
      meter(run.launches, launches),
      dotted(
        hourly !== undefined && `${hourly} an hour at most`,
        run.branch ? `Work lands on ${run.branch}` : "In your checkout",
      ),
    ),
  ];
}

/** @type {(label: string, figure: string, of: string, bar: Child, note: string) => Child} */
function tile(label, figure, of, bar, note) {
  return h(
    ".card.tile",
    { role: "group", "aria-label": label },
    h("small", null, label),
    h("p", null, h("b", null, figure), " ", h("span", null, of)),
    bar,
    h("small", null, note),
  );
}

/** @type {(used: number | null, limit?: number) => Child} */
function meter(used, limit) {
  if (!limit) return h("small", null, "No limit is set");
  const share = Math.min((used ?? 0) / limit, 1);
  const tone = share === 1 ? "bad" : share >= 0.8 ? "warning" : "busy";
  return h(".bar", null, share > 0 && h("span", { class: tone, style: `width:${share * 100}%` }));
}

/** @param {Counts} counts */
function openCounts(counts) {
  const open = STATE_NAMES.filter((name) => name !== "done" && counts[name] > 0);
  return figures(...open.map((name) => `${number(counts[name])} ${STATES[name].label.toLowerCase()}`));
}

/** @type {(flow: Flow, loop: LoopOverview) => Child} */
function stage(flow, loop) {
  const { key, counts } = loop;
  const working = flow.working.filter((launch) => launch.item.loop === key);
  const calm =
    working.length || counts.in_progress ? "in_progress" : loop.complete && counts.total ? "done" : "pending";
  const mark = counts.failed ? "failed" : counts.waiting || loop.question ? "waiting" : calm;
  const href = loop.takes_items ? flowLink(flow.name, "items", { loop: key }) : itemLink(key);
  const model = dotted(loop.cli, loop.model);
  const steps = loop.stages.map((name) =>
    h("span.chip", { class: working.some((it) => it.stage === name) && "busy" }, name),
  );
  const rest = !loop.takes_items ? "Repeats its prompt" : counts.total ? "All finished" : "No items yet";
  return h(
    "li.card",
    { key, "aria-label": loop.name },
    h(
      "header",
      null,
      stateIcon(mark),
      h("a.clip", { href }, loop.name),
      loop.takes_items && h("span.figure", null, `${number(counts.done + counts.skipped)}/${number(counts.total)}`),
    ),
    progress(counts),
    h("small", null, openCounts(counts) || rest),
    h(
      "footer",
      null,
      steps,
      loop.gate && h("span.chip.quiet", { title: loop.gate }, "gated"),
      flow.has_yaml &&
        h(
          "button.chip.model",
          { title: `Choose the model of ${loop.name}`, onclick: () => chooseModel(flow, loop) },
          h("span.clip", null, model),
          icon("down"),
        ),
    ),
  );
}

/** @type {(flow: Flow, run: RunOverview) => Child} */
function agents({ working }, run) {
  /** @param {Launch} launch */
  const row = (launch) =>
    h(
      "a.agent",
      { key: `${launch.agent} ${launch.started}`, href: itemLink(keyText(launch.item), "transcript") },
      h(
        "header",
        null,
        stateIcon("in_progress"),
        h("span.clip", null, h("span.id", null, launch.item.id || launch.item.loop), launch.title),
        h("span.figure", null, duration(Math.floor((clockOf(run) - Date.parse(launch.started)) / 1000) * 1000)),
      ),
      h("small.clip", null, dotted(whoOf(launch), stepOf(launch), launch.activity)),
    );
  const idle = run.pause
    ? "Nothing starts during the pause."
    : "The run is merging, or waits for an answer or a new item.";
  return h(
    ".card.rows",
    null,
    working.slice(0, AGENTS_SHOWN).map(row),
    working.length > AGENTS_SHOWN && h("small", null, `and ${working.length - AGENTS_SHOWN} more`),
    !working.length && empty("clock", "No agent is at work", idle),
  );
}

/** @param {Sentence} said */
function sentence({ at, tone, text, item }) {
  return h(
    "li",
    { key: at + text, class: tone },
    h("time", null, time(at)),
    h("span.dot"),
    h(item ? "a" : "span", { href: item && itemLink(item) }, inline(item ? text : inPageWords(text))),
  );
}

/** @param {Decision} made */
function decision(made) {
  return h(
    "li.decision",
    { key: made.id },
    h(
      ".grow",
      null,
      h("p", null, h("span.id", null, made.item), made.decision),
      h("small", null, dotted(made.reasoning, made.agent, made.loop, time(made.timestamp))),
    ),
    iconButton("close", "Dismiss this decision", () => dismiss("decision", made.id)),
  );
}
