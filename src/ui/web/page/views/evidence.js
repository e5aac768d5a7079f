// What an item's launches left to look at: transcripts and the output of gates.

import { load, request, url } from "../api.js";
import { h } from "../dom.js";
import { dotted, duration, time } from "../format.js";
import { stepOf, whoOf } from "../model.js";
import { empty, once, select, stateIcon, typed } from "../parts.js";
import { here, replace, route } from "../route.js";
import { memo } from "../state.js";
import { launchId } from "./timeline.js";

/** @import {Child} from "../dom.js" */
/** @import {Attempt, ItemDetail, Flow, Log} from "../types.js" */

const LINES_SHOWN = 4000;
/** @type {[start: string, kind: string][]} */
const LOG_LINES = [
  ["→ ", "call"],
  ["error: ", "error"],
  ["[ralph] ", "note"],
];

/** Whether the transcript is scrolled to its end, and so follows new lines. */
let following = true;

/** @type {(flow: Flow, attempts: Attempt[]) => Child} */
export function transcript(flow, attempts) {
  const attempt = attempts.find((each) => launchId(each) === route().query.launch) ?? attempts.at(-1);
  if (!attempt) return empty("clock", "No launch yet", "What an agent says and does appears here as it happens.");
  /** @param {number} [known] */
  const address = (known) =>
    url(["apps", flow.name, "transcript"], { run: attempt.run, launch: attempt.launch, known });
  /** @param {Log} [last] */
  const get = async (last) => {
    const log = await request("GET", address(last?.length));
    return log.lines ? log : (last ?? log);
  };
  const loaded = load(address(), attempt.outcome ?? Math.floor(Date.now() / 500), get);
  const choices = attempts.map(
    (each) =>
      /** @type {[string, string]} */ ([
        launchId(each),
        dotted(time(each.started), whoOf(each), stepOf(each), each.result),
      ]),
  );
  const onchange = (/** @type {Event} */ event) => replace(here({ launch: typed(event) }));
  /** @type {(element: HTMLElement, isNew: boolean) => void} */
  const after = (element, isNew) => {
    following ||= isNew;
    if (following) element.scrollTop = element.scrollHeight;
  };
  /** @param {Event & {currentTarget: HTMLElement}} event */
  const onscroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
    following = scrollHeight - scrollTop - clientHeight < 24;
  };
  const stay = () => void (following = false);
  return [
    select({ value: launchId(attempt), onchange, "aria-label": "Launch" }, choices.reverse()),
    h(
      ".log",
      { key: launchId(attempt), after, onscroll, onclick: stay, tabindex: 0, role: "log" },
      once(loaded, logLines),
    ),
  ];
}

const logLines = memo((/** @type {Log} */ log) => {
  const lines = log.lines ?? [];
  const firstSaid = lines.findIndex((line) => !line.startsWith("> ") && !line.startsWith("[ralph] "));
  const promptEnd = lines
    .slice(0, firstSaid < 0 ? undefined : firstSaid)
    .findLastIndex((line) => line.startsWith("> "));
  const [head, rest] = [lines.slice(0, promptEnd + 1), lines.slice(promptEnd + 1)];
  /** @param {string} line */
  const row = (line) => h("div", { class: LOG_LINES.find(([start]) => line.startsWith(start))?.[1] }, line || " ");
  return h(
    "div",
    null,
    head.length > 0 &&
      h("details", null, h("summary", null, "The prompt"), head.map((line) => line.replace(/^> /, "")).join("\n")),
    (log.cut || rest.length > LINES_SHOWN) &&
      h(".note", null, "This is the end of a long log. The command ralph logs prints all of it."),
    rest.slice(-LINES_SHOWN).map(row),
    lines.length === 0 && h(".note", null, "Nothing has been logged."),
  );
});

/** @type {(runs: ItemDetail["gates"]) => Child} */
export function gates(runs) {
  if (!runs.length)
    return empty("done", "No gate has run", "The command that checks this item's work shows its output here.");
  return runs
    .toReversed()
    .map(({ at, verdict, went_well, millis, output }, index) =>
      h(
        "details.card.fold",
        { key: at, open: index === 0 },
        h(
          "summary",
          null,
          stateIcon(went_well ? "done" : "failed"),
          h("span.grow", null, verdict),
          h("small", null, dotted(time(at), duration(millis))),
        ),
        h("pre", null, output.trim() || "It printed nothing."),
      ),
    );
}
