// What surrounds every view: the list of flows, the settings, dialogs and messages.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { showKeys } from "../keys.js";
import { newFlow } from "../manage.js";
import { inline } from "../markdown.js";
import { needsOf, standing } from "../model.js";
import { notificationsOn, toggleNotifications } from "../notify.js";
import { button, empty, iconButton } from "../parts.js";
import { flowLink, replace, route } from "../route.js";
import { change, dismissToast, preference, state } from "../state.js";
import { strayFields } from "../strays.js";
import { flowPage } from "./flow.js";
import { allFlows, home, sortedFlows } from "./home.js";
import { templatesPage } from "./templates.js";

/** @import {Child} from "../dom.js" */
/** @import {Toast} from "../state.js" */
/** @import {Flow} from "../types.js" */

const THEMES = /** @type {const} */ (["system", "light", "dark"]);
const CONNECTION = { connecting: ["plain", "Connecting"], live: ["good", "Live"], lost: ["bad", "Offline"] };

const theme = () => THEMES.find((name) => name === preference.get("theme")) ?? "system";

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}

function nextTheme() {
  preference.set("theme", THEMES[(THEMES.indexOf(theme()) + 1) % THEMES.length]);
  applyTheme();
}

export function frame() {
  const lost = "Not connected. This is the last that was heard, and the page reconnects by itself.";
  return h(
    ".frame",
    { class: `${state.connection}${state.menuOpen ? " menu-open" : ""}` },
    h(
      ".topbar",
      null,
      iconButton("menu", "Menu", () => change({ menuOpen: !state.menuOpen }), {
        "aria-expanded": String(state.menuOpen),
      }),
      brand(),
    ),
    sidebar(),
    h(".scrim", { onclick: () => change({ menuOpen: false }) }),
    h("main", null, state.connection === "lost" && h(".offline", { role: "alert" }, lost), state.loaded && page()),
    h(".toasts", { "aria-live": "polite" }, state.toasts.map(toastView), strayFields()),
    state.dialog?.(),
  );
}

/** @returns {Child} */
function page() {
  const { section, name } = route();
  if (section === "templates") return templatesPage(name);
  if (section === "flow") {
    const flow = state.flows.get(name);
    const back = h("a.button", { href: "#/flows" }, "All flows");
    return flow
      ? flowPage(flow)
      : empty("grid", `There is no flow named ${name}`, "It may have been deleted or renamed.", back);
  }
  const first = state.context.flow ?? (state.flows.size === 1 && sortedFlows()[0].name);
  if (section || !first) return state.flows.size ? allFlows() : home();
  replace(flowLink(first));
  return null;
}

function brand() {
  const { projectName, cwd } = state.context;
  return h(
    "a.brand",
    { href: "#/", title: cwd },
    h("img", { src: "icon.svg", alt: "" }),
    h("b", null, "ralph"),
    h("span", null, projectName),
  );
}

function sidebar() {
  const { section, name } = route();
  const [tone, connection] = CONNECTION[state.connection];
  /** @param {Flow} flow */
  const entry = (flow) => {
    const [{ label, tone: flowTone }, needs] = [standing(flow), needsOf(flow)];
    const current = section === "flow" && name === flow.name && "page";
    return h(
      "a",
      { key: flow.name, href: flowLink(flow.name), "aria-current": current, title: `${flow.name}: ${label}` },
      h("span.dot", { class: flowTone }),
      h("span.clip", null, flow.name),
      needs > 0 && h("span.count.warning", null, needs),
    );
  };
  return h(
    "aside.sidebar",
    null,
    brand(),
    h(
      "nav",
      { "aria-label": "Project" },
      h("a", { href: "#/flows", "aria-current": section === "flows" && "page" }, icon("grid"), "All flows"),
      h("a", { href: "#/templates", "aria-current": section === "templates" && "page" }, icon("layers"), "Templates"),
      h(
        ".heading",
        null,
        "Flows",
        iconButton("plus", "New flow", () => newFlow()),
      ),
      sortedFlows().map(entry),
    ),
    h(
      "footer",
      null,
      h("span.connection", { class: tone }, h("span.dot"), connection),
      iconButton("bell", "Notifications", toggleNotifications, { "aria-pressed": String(notificationsOn()) }),
      iconButton(theme(), `Theme: ${theme()}`, nextTheme, { "data-repeats": true }),
      iconButton("keys", "Keys", showKeys),
    ),
  );
}

/** @param {Toast} shown */
function toastView(shown) {
  const { key, tone, text, offer } = shown;
  const accept = () => {
    dismissToast(shown);
    offer?.act();
  };
  return h(
    ".toast",
    { key, class: tone },
    icon(tone === "good" || tone === "plain" ? "done" : "alert"),
    h("p", null, inline(text)),
    offer && button(offer.label, accept),
    iconButton("close", "Dismiss", () => dismissToast(shown)),
  );
}
