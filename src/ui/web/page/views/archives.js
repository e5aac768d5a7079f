// A flow's archives, and the two ways to be done with it.

import { load, url } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { icon } from "../icons.js";
import { archive, deleteFlow } from "../manage.js";
import { button, empty, once, select, typed } from "../parts.js";
import { here, replace, route } from "../route.js";
import { editor } from "./editor.js";

/** @import {Child} from "../dom.js" */
/** @import {Archive, Flow} from "../types.js" */

/** @type {(flow: Flow) => Child} */
export function archivesTab(flow) {
  if (!flow.has_yaml)
    return empty("box", "Only a flow with a ralphflow.yaml can be archived", "`ralph init` writes one.");
  return once(load(url(["apps", flow.name, "archives"]), flow.counts.total), (all) => show(flow, all));
}

/** @type {(flow: Flow, all: Archive[]) => Child} */
function show(flow, all) {
  const stamp = (all.find(({ timestamp }) => timestamp === route().query.archive) ?? all.at(0))?.timestamp;
  const choices = all.map(
    ({ timestamp, fileCount }) =>
      /** @type {[string, string]} */ ([
        timestamp,
        `${timestamp.replace(/_(\d\d)-(\d\d)/, " $1:$2 UTC")} · ${counted(fileCount, "file")}`,
      ]),
  );
  const onchange = (/** @type {Event} */ event) => replace(here({ archive: typed(event) }));
  const idle = { disabled: flow.live_runs > 0, title: flow.live_runs > 0 && "Stop the run first" };
  return [
    h(
      ".toolbar",
      null,
      stamp && select({ value: stamp, onchange, "aria-label": "Archive" }, choices),
      h("span.grow"),
      button([icon("box"), "Archive and start afresh"], () => archive(flow), idle),
      button("Delete flow", () => deleteFlow(flow), idle),
    ),
    stamp
      ? browse(flow, stamp)
      : empty(
          "box",
          "No archives yet",
          "Archiving saves a copy of the trackers and data, and clears them for the next piece of work.",
        ),
  ];
}

/** @type {(flow: Flow, stamp: string) => Child} */
function browse(flow, stamp) {
  return once(load(url(["apps", flow.name, "archives", stamp, "files"])), (files) => {
    const names = files.map((file) => file.path);
    const open =
      names.find((name) => name === route().query.file) ??
      names.find((name) => name.endsWith("tracker.md")) ??
      names[0];
    const link = (/** @type {string} */ name) =>
      h(
        "a",
        { href: here({ file: name }), "aria-current": name === open && "page" },
        h("span.clip", null, name.split("/").at(-1)),
      );
    const folders = [...Map.groupBy(names, (name) => name.split("/").slice(0, -1).join("/"))];
    const [top, ...rest] = (open ?? "").split("/");
    const id = open && url(["apps", flow.name, "archives", stamp, "files", top, ...rest]);
    return h(
      ".split",
      null,
      h(
        "nav.tree",
        { "aria-label": "Files" },
        folders.map(([folder, own]) => [h(".heading", null, folder || "Settings"), own.map(link)]),
      ),
      id && once(load(id), ({ content }) => editor({ id, name: open, content, note: "As it was archived." })),
    );
  });
}
