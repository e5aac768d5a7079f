// Modal forms. One stays open, with what was typed, until its action has worked.

import { messageOf } from "./api.js";
import { h } from "./dom.js";
import { inline } from "./markdown.js";
import { button, withControl } from "./parts.js";
import { change, redraw, state } from "./state.js";

/** @import {Child, Props, View} from "./dom.js" */

const WOULD_DISCARD = "Press Esc again to discard what you typed.";

export function hasTypedInDialog() {
  /** @type {NodeListOf<HTMLInputElement | HTMLTextAreaElement>} */
  const fields = document.querySelectorAll("dialog[open] :is(textarea, input:not([type]))");
  return [...fields].some(({ value, defaultValue }) => value.trim() && value !== defaultValue);
}

/**
 * @param {object} form
 * @param {string} form.title
 * @param {() => Child} form.body
 * @param {string} [form.verb] The main button's label; without one there is only Close.
 * @param {boolean} [form.danger]
 * @param {(fields: Record<string, string>) => Promise<unknown>} [form.submit]
 */
export function openDialog({ title, body, verb, danger, submit }) {
  const key = String(Math.random());
  let [busy, problem] = [false, ""];
  /** @type {HTMLDialogElement | undefined} */
  let shown;
  // Closing it before it is removed gives the focus back to what had it.
  const close = () => {
    shown?.close();
    if (state.dialog === dialog) change({ dialog: null });
  };
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    const fields = [...new FormData(/** @type {HTMLFormElement} */ (event.target))];
    [busy, problem] = [true, ""];
    redraw();
    try {
      await submit?.(Object.fromEntries(fields.map(([name, value]) => [name, String(value).trim()])));
      close();
    } catch (error) {
      [busy, problem] = [false, messageOf(error)];
      redraw();
    }
  };
  /** @param {KeyboardEvent & {currentTarget: HTMLFormElement}} event */
  const onkeydown = (event) =>
    void (event.key === "Enter" && withControl(event) && event.currentTarget.requestSubmit());
  /** @param {KeyboardEvent} event */
  const askBeforeEscape = (event) => {
    if (event.key !== "Escape" || !hasTypedInDialog()) return;
    if (problem === WOULD_DISCARD && !event.repeat) return;
    event.preventDefault();
    problem = WOULD_DISCARD;
    redraw();
  };
  /** @type {Props["after"]} */
  const after = (element, isNew) => {
    shown = element;
    if (isNew) element.showModal();
  };
  const dialog = () =>
    h(
      "dialog",
      { key, after, onclose: close, onkeydown: askBeforeEscape, "aria-label": title },
      h(
        "form",
        { onsubmit, onkeydown },
        h("h2", null, title),
        h(".fields", null, body()),
        problem && h("p.problem", { role: "alert" }, inline(problem)),
        h(
          "footer",
          null,
          button(verb ? "Cancel" : "Close", close),
          verb && h("button.button", { class: danger ? "danger" : "primary", disabled: busy }, verb),
        ),
      ),
    );
  change({ dialog, menuOpen: false });
}

/** @type {(title: string, text: string, verb: string, submit: () => Promise<unknown>) => void} */
export function confirmFirst(title, text, verb, submit) {
  openDialog({ title, body: () => h("p", null, inline(text)), verb, danger: true, submit });
}

/** @type {(label: string, control: View, hint?: string) => View} */
export function field(label, control, hint) {
  return h(".field", null, h("label", null, h("span", null, label), control), hint && h("small", null, inline(hint)));
}

/** @type {(name: string, props?: Props) => View} */
export const input = (name, props) => h("input", { name, autocomplete: "off", ...props });

/** @type {(label: string, hint: Child, props: Props) => View} */
export function check(label, hint, props) {
  return h(
    "label.check",
    null,
    h("input", { type: "checkbox", ...props }),
    h("span", null, label, h("small", null, hint)),
  );
}
