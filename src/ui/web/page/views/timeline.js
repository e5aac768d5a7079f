// A run over time: a lane for each agent, and its cost against the limit.

import { load, request, url } from "../api.js";
import { h } from "../dom.js";
import { counted, dollars, dotted, duration, natural, time } from "../format.js";
import { clockOf, keyText, limitOf, stepOf, whoOf } from "../model.js";
import { badge, empty, once, section, select, typed } from "../parts.js";
import { here, itemLink, replace, route } from "../route.js";

/** @import {Child} from "../dom.js" */
/** @import {Attempt, Flow, RunOverview, Timeline, Tone} from "../types.js" */
/** @typedef {(stamp: string | null) => number} Scale From a time, or now, to a percentage of the run. */

const LAUNCHES_KEPT = 1000;
const LAUNCHES_LISTED = 50;
/** @type {[Tone, string][]} */
const LEGEND = [
  ["good", "passed"],
  ["bad", "rejected or failed"],
  ["warning", "asked or limited"],
  ["busy", "running"],
  ["plain", "a turn, or cancelled"],
];

/** @type {(attempt: Attempt) => Tone} */
export const toneOf = ({ outcome, tone }) => (outcome ? tone : "busy");

/** @type {(attempt: Attempt) => string} */
export const launchId = ({ run, launch }) => `${run}.${launch}`;

/** @type {(attempt: Attempt) => string} */
export const transcriptLink = (attempt) => itemLink(keyText(attempt.item), "transcript", launchId(attempt));

/** @type {(attempt: Attempt) => string} */
export function figuresOf({ started, finished, usage }) {
  return dotted(
    finished && duration(Date.parse(finished) - Date.parse(started)),
    usage.cost_usd !== null && dollars(usage.cost_usd),
  );
}

/** @type {(flow: Flow) => Child} */
export function timelineTab(flow) {
  if (!flow.run) return empty("clock", "No run yet", "Each agent gets a lane here once a run starts.");
  const run = route().query.run ?? flow.run.id;
  /** @param {number} [from] */
  const address = (from) => url(["apps", flow.name, "timeline"], { run, from });
  /**
   * Launches that have ended never change, so only those from the first open one on are fetched.
   * @param {Timeline} [last]
   */
  const get = async (last) => {
    const open = last?.launches.findIndex(({ outcome }) => !outcome) ?? 0;
    const ended = last?.launches.slice(0, open < 0 ? undefined : open) ?? [];
    const from = (last?.from ?? 0) + ended.length;
    const more = await request("GET", address(from));
    const launches = [...(more.from === from ? ended : []), ...more.launches].slice(-LAUNCHES_KEPT);
    return { runs: more.runs, from: more.from + more.launches.length - launches.length, launches };
  };
  return once(load(address(), flow.version, get), (timeline) => show(timeline, run));
}

/** @type {(timeline: Timeline, id: string) => Child} */
function show({ runs, from, launches }, id) {
  const run = runs.find((each) => each.id === id) ?? runs[0];
  const start = Date.parse(from > 0 ? launches[0].started : run.started);
  const span = Math.max(clockOf(run) - start, 1000);
  /** @type {Scale} */
  const scale = (stamp) => (((stamp ? Date.parse(stamp) : clockOf(run)) - start) / span) * 100;
  const onchange = (/** @type {Event} */ event) => replace(here({ run: typed(event) }));
  const choices = runs.map(
    (each) => /** @type {[string, string]} */ ([each.id, dotted(time(each.started), each.headline)]),
  );
  const facts = dotted(
    counted(run.launches, "launch"),
    from > 0 && `the last ${launches.length} are drawn`,
    `cost ${run.cost}`,
  );
  const legend = LEGEND.map(([tone, label]) => h("span", null, h("span.dot", { class: tone }), label));
  return [
    h(
      ".toolbar",
      null,
      select({ value: run.id, onchange, "aria-label": "Run" }, choices),
      h("small.grow", null, facts),
    ),
    launches.length === 0
      ? empty("clock", "No launch yet", run.finish?.reason ?? "")
      : [
          section(
            "Agents",
            h("small.legend", null, legend),
            h(".card.chart", null, lanes(launches, scale), axis(span)),
          ),
          run.spend.cost_usd !== null &&
            section("Cost", null, h(".card.chart", null, cost(run, launches, scale), axis(span))),
          section(
            "Latest launches",
            null,
            h(".card.rows", null, launches.slice(-LAUNCHES_LISTED).reverse().map(launchRow)),
          ),
        ],
  ];
}

/** @type {(launches: Attempt[], scale: Scale) => Child} */
function lanes(launches, scale) {
  /** @param {Attempt} attempt */
  const bar = (attempt) => {
    const [left, name] = [scale(attempt.started), attempt.item.id || attempt.item.loop];
    const title = dotted(name, stepOf(attempt), attempt.result, whoOf(attempt), figuresOf(attempt));
    const style = `left:${left}%;width:${scale(attempt.finished) - left}%`;
    const props = {
      key: launchId(attempt),
      href: transcriptLink(attempt),
      class: toneOf(attempt),
      style,
      title,
      tabindex: -1,
    };
    return h("a", props, h("span", null, name));
  };
  const byAgent = [...Map.groupBy(launches, ({ agent }) => agent)].sort(([one], [other]) => natural(one, other));
  return byAgent.map(([agent, own]) => [h("small.label.clip", null, agent), h(".lane", null, own.map(bar))]);
}

/** @param {number} span */
function axis(span) {
  const seconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400];
  const most = innerWidth < 760 ? 3 : 8;
  const step =
    1000 * (seconds.find((each) => span / (each * 1000) <= most) ?? Math.ceil(span / most / 86_400_000) * 86400);
  const ticks = Array.from({ length: Math.floor((span * 0.97) / step) + 1 }, (_, at) => at * step);
  return h(
    ".axis",
    null,
    ticks.map((at) => h("small", { style: `left:${(at / span) * 100}%` }, duration(at))),
  );
}

/** @type {(run: RunOverview, launches: Attempt[], scale: Scale) => Child} */
function cost(run, launches, scale) {
  const [total, limit] = [run.spend.cost_usd ?? 0, limitOf(run, "cost_usd")];
  // A limit far above the cost would flatten the curve, so it is only named.
  const drawsLimit = limit !== undefined && limit <= total * 5;
  const top = Math.max(total, drawsLimit ? limit : 0, 0.0001);
  const steps = launches
    .filter(({ finished }) => finished)
    .map(({ finished, usage }) => [scale(finished), usage.cost_usd ?? 0]);
  let sum = total - steps.reduce((all, [, more]) => all + more, 0);
  const height = (/** @type {number} */ amount) => 100 - (amount / top) * 100;
  const curve = `M0 ${height(sum)}${steps
    .sort(([one], [other]) => one - other)
    .map(([x, more]) => `H${x}V${height((sum += more))}`)
    .join("")}H100`;
  const note = limit === undefined ? "no limit" : `limit ${dollars(limit)}`;
  return [
    h(
      ".levels",
      null,
      [top, top / 2, 0].map((amount) => h("small", null, dollars(amount))),
    ),
    h(
      ".plot",
      null,
      h(
        "svg",
        {
          viewBox: "0 0 100 100",
          preserveAspectRatio: "none",
          role: "img",
          "aria-label": `Cost: ${run.cost}, ${note}`,
        },
        h("path.rule", { d: "M0 0H100M0 50H100M0 100H100" }),
        h("path.area", { d: `${curve}V100H0Z` }),
        h("path.curve", { d: curve }),
        drawsLimit && h("path.limit", { d: `M0 ${height(limit)}H100` }),
      ),
      h("small", null, note),
    ),
  ];
}

/** @param {Attempt} attempt */
function launchRow(attempt) {
  return h(
    "a.launch",
    { key: launchId(attempt), href: transcriptLink(attempt) },
    h("span.clip.grow", null, h("span.id", null, attempt.item.id || attempt.item.loop), attempt.title),
    h("small", null, dotted(whoOf(attempt), stepOf(attempt), figuresOf(attempt))),
    badge({ label: attempt.result, tone: toneOf(attempt) }),
  );
}
