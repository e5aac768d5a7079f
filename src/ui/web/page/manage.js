// Making, changing and removing flows and templates.

import { load, reloadAll, request, url } from "./api.js";
import { confirmFirst, field, input, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { button, iconButton, once, select, typed } from "./parts.js";
import { flowLink, templateLink } from "./route.js";
import { CLIS } from "./start.js";
import { redraw, toast } from "./state.js";
import { inPageWords } from "./wording.js";

/** @import {Flow, LoopOverview, Template} from "./types.js" */

const NAME = { required: true, maxlength: 50, pattern: "[A-Za-z0-9_\\-]+", title: "Letters, digits, - and _" };

export function newFlow(template = "tdd-implementation") {
  /** @param {Event} event */
  const onchange = (event) => {
    template = typed(event);
    redraw();
  };
  /** @param {Template[]} all */
  const choice = (all) => {
    const about = all.find(({ name }) => name === template)?.description;
    return field(
      "Template",
      select(
        { value: template, onchange },
        all.map(({ name }) => [name, name]),
      ),
      about,
    );
  };
  const usualCli = () => {
    const {
      cli = "claude",
      command,
      acp,
      path,
      script,
    } = Object(load(url(["templates", template, "config"])).data).agent ?? {};
    return cli !== "claude" || command || acp || path || script ? "The template's own" : "The first installed";
  };
  openDialog({
    title: "New flow",
    verb: "Create",
    body: () => [
      field("Name", input("name", NAME)),
      once(load(url(["templates"])), choice),
      h(
        ".pair",
        null,
        field("Agent CLI", select({ name: "cli" }, [["", usualCli()], ...CLIS])),
        field("Test command", input("gate", { placeholder: "From the project's files" })),
      ),
    ],
    submit: async ({ name, cli, gate }) => {
      const made = await request("POST", url(["apps"]), { template, name, cli: cli || null, gate: gate || null });
      if (made.warning) toast("warning", inPageWords(made.warning));
      location.hash = flowLink(made.appName);
    },
  });
}

/** @type {(flow: Flow, loop: LoopOverview) => void} */
export function chooseModel(flow, loop) {
  const hint = `As ${loop.cli} spells it. Leave it empty for the flow's own. It applies from the next run.`;
  openDialog({
    title: `Model for ${loop.name}`,
    verb: "Save",
    body: () => field("Model", input("model", { defaultValue: loop.model ?? "" }), hint),
    submit: ({ model }) => request("PUT", url(["apps", flow.name, "config", "model"]), { loop: loop.key, model }),
  });
}

/** @param {Flow} flow */
export function archive({ name }) {
  const text = "A copy is saved, and the trackers and data files start afresh. Prompts and settings stay.";
  confirmFirst(`Archive ${name}?`, text, "Archive", async () => {
    const { timestamp, warning } = await request("POST", url(["apps", name, "archive"]));
    toast(warning ? "warning" : "good", warning ?? `Archived ${name}.`);
    location.hash = flowLink(name, "archives", { archive: timestamp });
    reloadAll();
  });
}

/** @param {Flow} flow */
export function deleteFlow({ name }) {
  const text = "Its prompts, trackers and history are deleted for good. Its archives and your code stay.";
  confirmFirst(`Delete ${name}?`, text, "Delete", async () => {
    await request("DELETE", url(["apps", name]));
    location.hash = "#/flows";
  });
}

/** @param {{templateName: string}} made */
function showTemplate({ templateName }) {
  location.hash = templateLink(templateName);
  reloadAll();
}

export function newTemplate() {
  let rows = [0];
  /** @param {number[]} now */
  const setRows = (now) => {
    rows = now;
    redraw();
  };
  /** @type {(row: number, at: number) => import("./dom.js").View} */
  const loopRow = (row, at) =>
    h(
      ".pair.removable",
      { key: String(row) },
      field(`Loop ${at + 1}`, input(`loop${row}`, { required: true, placeholder: "Build" })),
      field("Stages, if any", input(`stages${row}`, { placeholder: "draft, polish" })),
      iconButton("close", `Remove loop ${at + 1}`, () => setRows(rows.toSpliced(at, 1)), { disabled: rows.length < 2 }),
    );
  openDialog({
    title: "New template",
    verb: "Create",
    body: () => [
      field("Name", input("name", NAME)),
      field("Description", input("description")),
      h(".fields", null, rows.map(loopRow)),
      h(
        "p",
        null,
        button([icon("plus"), "Add a loop"], () => setRows([...rows, Math.max(...rows) + 1])),
      ),
      h("small", null, "Each loop hands its work to the next, and gets a first prompt for you to edit."),
    ],
    submit: (fields) => {
      const loops = rows.map((row, at) => {
        const stages = fields[`stages${row}`].split(/[\s,]+/).filter(Boolean);
        const feeds = rows.slice(at + 1, at + 2).map((next) => fields[`loop${next}`]);
        return { name: fields[`loop${row}`], stages: stages.length ? stages : null, feeds };
      });
      const { name, description } = fields;
      return request("POST", url(["templates"]), { name, description, loops }).then(showTemplate);
    },
  });
}

/** @param {string} source */
export function cloneTemplate(source) {
  openDialog({
    title: `Clone ${source}`,
    verb: "Clone",
    body: () => field("Name of the copy", input("newName", { ...NAME, defaultValue: `my-${source}` })),
    submit: ({ newName }) => request("POST", url(["templates", source, "clone"]), { newName }).then(showTemplate),
  });
}

/** @param {string} name */
export function deleteTemplate(name) {
  confirmFirst(`Delete ${name}?`, "Flows that were made from it stay.", "Delete", async () => {
    await request("DELETE", url(["templates", name]));
    location.hash = "#/templates";
    reloadAll();
  });
}
