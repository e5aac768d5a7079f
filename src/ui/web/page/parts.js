// Small pieces that several views use.

import { h } from "./dom.js";
import { number } from "./format.js";
import { icon } from "./icons.js";
import { inline } from "./markdown.js";
import { STATES, STATE_NAMES } from "./model.js";

/** @import {Child, Props, View} from "./dom.js" */
/** @import {IconName} from "./icons.js" */
/** @import {Counts, State, Tone} from "./types.js" */

/** @type {(label: Child, onclick: () => unknown, props?: Props) => View} */
export const button = (label, onclick, props) => h("button.button", { type: "button", onclick, ...props }, label);

/** @type {(name: IconName, label: string, onclick: () => unknown, props?: Props) => View} */
export function iconButton(name, label, onclick, props) {
  return h("button.tool", { type: "button", onclick, title: label, "aria-label": label, ...props }, icon(name));
}

/** @type {(standing: {label: string, tone: Tone}) => View} */
export const badge = ({ label, tone }) => h("span.badge", { class: tone }, h("span.dot"), label);

/** @type {(state: State) => View} */
export function stateIcon(state) {
  const { label, tone } = STATES[state];
  return h("span.mark", { class: tone, role: "img", "aria-label": label, title: label }, icon(state));
}

/**
 * Each state has its own colour, so that a failure never hides in a full bar.
 * @type {(counts: Counts) => View}
 */
export function progress(counts) {
  const present = STATE_NAMES.filter((name) => counts[name] > 0);
  const label = present.map((name) => `${number(counts[name])} ${STATES[name].label.toLowerCase()}`).join(", ");
  const parts = present.map((name) =>
    h("span", { key: name, class: `${STATES[name].tone} ${name}`, style: `flex:${counts[name]}` }),
  );
  return h(".bar", { role: "img", "aria-label": label || "no items", title: label }, parts);
}

/** @type {(title: string, aside: Child, ...children: Child[]) => View} */
export function section(title, aside, ...children) {
  return h("section.section", { "aria-label": title }, h("header", null, h("h2", null, title), aside), children);
}

/** @type {(name: IconName, title: string, text: string, action?: Child) => View} */
export function empty(name, title, text, action) {
  return h(".empty", null, icon(name), h("b", null, title), h("p", null, inline(text)), action);
}

/** @type {(tone: Tone, title: string, body: Child, action?: Child, name?: IconName) => View} */
export function banner(tone, title, body, action, name = "alert") {
  const words = h(".words", null, h("b", null, title), typeof body === "string" ? h("p", null, inline(body)) : body);
  return h(".banner", { class: tone, role: tone === "bad" ? "alert" : "status" }, icon(name), words, action);
}

/** @type {<Data>(loaded: {data?: Data, error?: string}, show: (data: Data) => Child) => Child} */
export function once({ data, error }, show) {
  if (data !== undefined) return show(data);
  return error ? banner("bad", "This cannot be shown", error) : h("p.loading", null, "Loading…");
}

/** @type {(label: string, entries: {href: string, label: Child, current: boolean}[]) => View} */
export function tabs(label, entries) {
  const links = entries.map(({ href, label: name, current }) =>
    h("a", { href, "aria-current": current && "page" }, name),
  );
  return h("nav.tabs", { "aria-label": label }, links);
}

/** @type {(props: Props, options: [value: string, label: string][]) => View} */
export function select(props, options) {
  return h(
    "select",
    props,
    options.map(([value, label]) => h("option", { key: value, value }, label)),
  );
}

/**
 * The value of the field that an event came from.
 * @type {(event: Event) => string}
 */
export const typed = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** @type {(event: KeyboardEvent) => boolean} */
export const withControl = (event) => event.ctrlKey || event.metaKey;
