// A flow's prompts, trackers, data files and YAML.

import { assume, load, request, url } from "../api.js";
import { h } from "../dom.js";
import { empty, once } from "../parts.js";
import { here, replace, route } from "../route.js";
import { editor, isUnsaved } from "./editor.js";

/** @import {Writing} from "./editor.js" */
/** @import {Child} from "../dom.js" */
/** @import {FileText, Flow, Listing} from "../types.js" */

const NOTES = {
  flow: "It is checked before it is saved, and applies from the next run.",
  prompt: "What agents are told.",
  tracker: "Safe to edit during a run.",
  data: "The items' texts.",
  output: "What a loop produced. Later loops read it as it is saved here.",
};

/** @type {(flow: Flow) => Child} */
export function filesTab(flow) {
  const shape = `${flow.loops.map(({ key }) => key)} ${flow.counts.done} ${flow.counts.waiting}`;
  return once(load(url(["apps", flow.name, "documents"]), shape), (files) => show(flow, files));
}

/** @type {(flow: Flow, files: Listing[]) => Child} */
function show(flow, files) {
  const blamed = files.find(({ path }) => flow.problems.some((problem) => problem.includes(`${path}:`)));
  const open = files.find(({ path }) => path === route().query.file) ?? blamed ?? files[0];
  if (!open) return empty("box", "This flow has no file to edit here", "");
  // It stays open once it is mended.
  if (!route().query.file && flow.problems.length) replace(here({ file: open.path }));
  /** @param {Listing} file */
  const addressOf = ({ path }) => url(["apps", flow.name, "document"], { path });
  /** @param {Listing} file */
  const link = (file) =>
    h(
      "a",
      { href: here({ file: file.path }), "aria-current": file.path === open.path && "page", title: file.path },
      h("span.clip", null, file.path.split("/").at(-1)),
      isUnsaved(addressOf(file)) && h("span.dot.warning", { title: "Not saved" }),
    );
  const groups = [...Map.groupBy(files, ({ loop, role }) => loop ?? (role === "output" ? "Outputs" : "Settings"))].map(
    ([group, own]) => [h(".heading", null, flow.loops.find(({ key }) => key === group)?.name ?? group), own.map(link)],
  );
  const id = addressOf(open);
  const checks = url(["apps", flow.name, "check"], { path: open.path });
  /** @type {Writing} */
  const writing = {
    check: (content) => request("POST", checks, { content }),
    async save(edit) {
      const saved = await request("PUT", id, edit);
      if ("content" in saved) assume(id, saved);
      return saved;
    },
  };
  /** @param {FileText} file */
  const edit = ({ content }) => editor({ id, name: open.path, content, note: NOTES[open.role], writing });
  return h(".split", null, h("nav.tree", { "aria-label": "Files" }, groups), once(load(id, flow.version), edit));
}
