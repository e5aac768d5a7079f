// Starts the page.

import { sweep } from "./api.js";
import { patch } from "./dom.js";
import { onKey } from "./keys.js";
import { connect } from "./live.js";
import { change, drawWith, redraw, state } from "./state.js";
import { hasUnsavedEdits } from "./views/editor.js";
import { applyTheme, frame } from "./views/frame.js";

const root = /** @type {HTMLElement} */ (document.getElementById("page"));
/** @type {import("./dom.js").View[]} */
let drawn = [];

drawWith(() => {
  const now = [frame()];
  patch(root, drawn, now);
  drawn = now;
  sweep();
});

// The cookie holds the token from here on, and an address may be copied or seen.
if (location.search) history.replaceState(null, "", location.pathname + location.hash);

addEventListener("hashchange", () => change({ menuOpen: false }));
addEventListener("resize", redraw);
addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => hasUnsavedEdits() && event.preventDefault());
// Timers tick, and transcripts grow, without any message.
setInterval(() => [...state.flows.values()].some((flow) => flow.live_runs) && redraw(), 500);

applyTheme();
connect();
redraw();
