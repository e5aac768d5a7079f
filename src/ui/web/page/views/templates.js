// The templates that flows are made from.

import { assume, load, request, url } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { icon } from "../icons.js";
import { cloneTemplate, deleteTemplate, newFlow, newTemplate } from "../manage.js";
import { button, empty, once } from "../parts.js";
import { here, route, templateLink } from "../route.js";
import { editor, isUnsaved } from "./editor.js";

/** @import {Writing} from "./editor.js" */
/** @import {Child} from "../dom.js" */
/** @import {NamedText, Template} from "../types.js" */

/** @type {(name: string) => Child} */
export function templatesPage(name) {
  return once(load(url(["templates"])), (/** @type {Template[]} */ all) => {
    const template = all.find((each) => each.name === name);
    if (template) return one(template);
    if (name)
      return empty(
        "layers",
        `There is no template named ${name}`,
        "",
        h("a.button", { href: "#/templates" }, "All templates"),
      );
    const create = button([icon("plus"), "New template"], newTemplate, { class: "primary" });
    return [
      h("header.head", null, h(".title", null, h("h1", null, "Templates"), h(".actions", null, create))),
      h(".content", { key: "templates" }, h(".cards", null, all.map(card))),
    ];
  });
}

/** @param {Template} template */
function card({ name, type, description, loopCount }) {
  return h(
    "a.card",
    { key: name, href: templateLink(name) },
    h("header", null, h("b.clip", null, name), h("span.chip", { class: type === "custom" && "busy" }, type)),
    h("p.about", null, description),
    h("small", null, counted(loopCount, "loop")),
  );
}

/** @type {(template: Template) => Child} */
function one(template) {
  const { name, type, description } = template;
  return [
    h(
      "header.head",
      null,
      h(
        ".title",
        null,
        h("h1.clip", null, name),
        h("span.chip", null, type),
        h(
          ".actions",
          null,
          type === "custom" && button("Delete", () => deleteTemplate(name)),
          button("Clone", () => cloneTemplate(name)),
          button("Create a flow", () => newFlow(name), { class: "primary" }),
        ),
      ),
    ),
    h(
      ".content.on-files",
      { key: `template ${name}` },
      description && h("p", null, description),
      once(load(url(["templates", name, "config"])), (config) => prompts(template, Object(config).loops ?? {})),
    ),
  ];
}

/** @type {(template: Template, loops: Record<string, {name?: string}>) => Child} */
function prompts({ name, type }, loops) {
  const keys = Object.keys(loops);
  const open = keys.find((key) => key === route().query.loop) ?? keys[0];
  const addressOf = (/** @type {string} */ key) => url(["templates", name, "loops", key, "prompt"]);
  const link = (/** @type {string} */ key) =>
    h(
      "a",
      { href: here({ loop: key }), "aria-current": key === open && "page" },
      h("span.clip", null, loops[key].name ?? key),
      isUnsaved(addressOf(key)) && h("span.dot.warning", { title: "Not saved" }),
    );
  const id = addressOf(open);
  /** @param {NamedText} prompt */
  const edit = ({ path, content }) => {
    if (type === "built-in") return editor({ id, name: path, content, note: "Clone the template to change it." });
    /** @type {Writing} */
    const writing = {
      check: (text) => request("POST", url(["templates", name, "check"], { path }), { content: text }),
      async save(changed) {
        const saved = await request("PUT", url(["templates", name, "loops", open, "document"]), changed);
        if ("content" in saved) assume(id, { path, content: saved.content });
        return saved;
      },
    };
    return editor({ id, name: path, content, writing });
  };
  return h(
    ".split",
    null,
    h("nav.tree", { "aria-label": "Loops" }, h(".heading", null, "Prompts"), keys.map(link)),
    once(load(id), edit),
  );
}
