// What an item's launches left to look at: transcripts, patches and the output of gates.

import { load, request, url } from "../api.js";
import { h } from "../dom.js";
import { dotted, duration, number, time } from "../format.js";
import { parseKey, stepOf, whoOf } from "../model.js";
import { empty, once, select, stateIcon, typed } from "../parts.js";
import { here, replace, route } from "../route.js";
import { memo } from "../state.js";
import { launchId } from "./timeline.js";

/** @import {Child, View} from "../dom.js" */
/** @import {Attempt, ItemDetail, Flow, Log} from "../types.js" */
/** @typedef {{name: string, state: "landed" | "kept" | "held", text: string}} Patch */

const LINES_SHOWN = 4000;
const PATCHES = { landed: "Landed as ", kept: "Not landed; kept on ", held: "Not landed yet: " };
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

/** @type {(flow: Flow, key: string, version: string) => Child} */
export function changes(flow, key, version) {
  return once(load(url(["apps", flow.name, "diff"], parseKey(key)), version), (all) =>
    patches(/** @type {Patch[]} */ (all)),
  );
}

const patches = memo((/** @type {Patch[]} */ all) => {
  if (!all.length)
    return empty(
      "layers",
      "No changes to show",
      "They appear here once a launch has ended. Work done in your own checkout has none.",
    );
  return h(
    ".patches",
    null,
    all.map(({ name, state, text }) => {
      const [message, ...files] = text.split(/^(?=diff --git )/m);
      const title = [PATCHES[state], h("code", null, state === "kept" ? name : name.slice(0, 8))];
      return [
        h("p", null, h("b", null, title), " ", h("small", null, /^ {4}(.*)/m.exec(message)?.[1])),
        files.map(fileDiff),
      ];
    }),
  );
});

/** @type {(text: string, index: number) => View} */
function fileDiff(text, index) {
  const all = text.replace(/\n$/, "").split("\n");
  const start = all.findIndex((line) => line.startsWith("@@"));
  const lines = all.slice(start < 0 ? 1 : start);
  const count = (/** @type {string} */ sign) => number(lines.filter((line) => line.startsWith(sign)).length);
  let [old, now] = [0, 0];
  /** @param {string} line */
  const row = (line) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [old, now] = [Number(hunk[1]), Number(hunk[2])];
    const kind = { "+": "added", "-": "removed", " ": "same" }[line[0]] ?? "hunk";
    const [before, after] = [
      (kind === "removed" || kind === "same") && old++,
      (kind === "added" || kind === "same") && now++,
    ];
    return h("div", { class: kind }, h("i", null, before), h("i", null, after), h("span", null, line));
  };
  return h(
    "details.card.diff",
    { open: index < 20 && lines.length < 600 },
    h(
      "summary",
      null,
      h("span.clip.grow", null, / "?b\/(.*?)"?$/.exec(all[0])?.[1] ?? all[0]),
      h("span.good", null, `+${count("+")}`),
      h("span.bad", null, `−${count("-")}`),
    ),
    h(
      ".lines",
      null,
      lines.slice(0, LINES_SHOWN).map(row),
      lines.length > LINES_SHOWN && row("… git show prints the rest"),
    ),
  );
}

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
