// The form that starts a run. It begins from the last run's settings.

import { messageOf, request, url } from "./api.js";
import { check, field, input, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { banner } from "./parts.js";
import { redraw, toast } from "./state.js";

/** @import {Child, View} from "./dom.js" */
/** @import {Flow, Setting, StartForm} from "./types.js" */

/** @type {[string, string][]} */
export const CLIS = ["claude", "codex", "gemini", "opencode", "copilot"].map((name) => [name, name]);

/** @type {Setting[]} */
const MAY_BE_EMPTY = ["loop", "agents", "cli", "max_cost", "max_time"];

/** @param {Flow} flow */
export async function startRun(flow) {
  try {
    openForm(flow, await request("GET", url(["apps", flow.name, "start"])));
  } catch (error) {
    toast("bad", messageOf(error));
  }
}

/** @type {(flow: Flow, last: StartForm) => void} */
function openForm(flow, last) {
  let keeps = true;
  const toggle = () => {
    keeps = !keeps;
    redraw();
  };
  openDialog({
    title: `Start ${flow.name}`,
    verb: "Start",
    body: () => [
      last.problem && banner("warning", "The last run's agent, gate and limits are not taken over", last.problem),
      settings(flow, keeps ? last : { ...last, others: [] }),
      last.others.length > 0 && otherSettings(last, toggle),
      !keeps && last.others.some(({ name }) => name === "gate") && gateWarning(flow),
      h("small", null, "The run goes on if you close this page or the dashboard."),
    ],
    submit: (fields) =>
      request("POST", url(["apps", flow.name, "start"]), {
        again: last.others.length ? Boolean(fields.keep) : last.has_last,
        without: MAY_BE_EMPTY.filter((name) => !fields[name]),
        loop: fields.loop || null,
        agents: Number(fields.agents) || null,
        cli: fields.cli || null,
        max_cost: Number(fields.max_cost) || null,
        max_time: fields.max_time || null,
        watch: Boolean(fields.watch),
      }),
  });
}

/** @type {(flow: Flow) => View} */
function gateWarning({ has_yaml, loops }) {
  if (has_yaml && loops.some(({ gate }) => gate))
    return banner("warning", "The last run's gate is dropped", "Unless the flow has its own, nothing will be checked.");
  return banner("warning", "Nothing will be checked", "Without the gate, an item is done when its agent says so.");
}

/** @type {(flow: Flow, last: StartForm) => Child} */
function settings(flow, last) {
  const isCommand = last.others.some(({ name }) => name === "command" || name === "acp");
  const ownCli = [...new Set(flow.loops.map(({ cli }) => cli))].join(", ");
  const usual = isCommand ? "The last run's command" : `The flow's own (${ownCli})`;
  const clis = [...new Set([...CLIS.map(([name]) => name), ...(last.cli ? [last.cli] : [])])];
  const loops = flow.loops.map(({ key, name }) => [key, name]);
  const agents = { type: "number", min: 1, max: 1024, defaultValue: last.agents ?? "" };
  const cost = { type: "number", min: 0.01, step: "any", defaultValue: last.max_cost ?? "" };
  const hasModel = last.others.some(({ name }) => name === "model");
  return [
    h(
      ".pair",
      null,
      field("Agents", input("agents", { ...agents, placeholder: last.agents ? "1" : "As many as the workers have" })),
      field(
        "Agent CLI",
        choice("cli", last.cli, [["", usual], ...clis.map((name) => [name, name])]),
        hasModel ? "Another CLI does not get the last run's model." : undefined,
      ),
    ),
    loops.length > 1 && field("Loops", choice("loop", last.loop, [["", "The whole flow"], ...loops])),
    h(
      ".pair",
      null,
      field(
        "Cost limit in dollars",
        input("max_cost", { ...cost, placeholder: flow.has_yaml ? "The flow's own, if any" : "None" }),
      ),
      field("Time limit", input("max_time", { defaultValue: last.max_time ?? "", placeholder: "Such as 90m or 8h" })),
    ),
    check("Keep going until I stop it", "The run waits for answers and new items instead of ending.", {
      name: "watch",
      defaultChecked: last.watch || flow.loops.some((loop) => loop.conversation),
    }),
  ];
}

/** @type {(name: string, first: string | null, options: string[][]) => View} */
function choice(name, first, options) {
  return h(
    "select",
    { name },
    options.map(([value, label]) => h("option", { value, selected: value === first }, label)),
  );
}

/** @type {(last: StartForm, onchange: () => void) => View} */
function otherSettings({ others }, onchange) {
  const rows = others.map(({ name, value }) =>
    h("span.setting", null, name.replaceAll("-", " "), value !== null && [": ", h("code", null, value)]),
  );
  return check("Keep the last run's other settings", rows, { name: "keep", defaultChecked: true, onchange });
}
