// Starts the page.

import { sweep } from "./api.js";
import { hasTypedInDialog } from "./dialog.js";
import { patch } from "./dom.js";
import { hasUnstoredDrafts } from "./drafts.js";
import { onKey } from "./keys.js";
import { connect } from "./live.js";
import { guardPresses, watchingPointer } from "./presses.js";
import { change, drawWith, redraw, state } from "./state.js";
import { followTyping, keepingFields } from "./strays.js";
import { hasUnsavedEdits } from "./views/editor.js";
import { applyTheme, frame } from "./views/frame.js";

const root = /** @type {HTMLElement} */ (document.getElementById("page"));
/** @type {import("./dom.js").View[]} */
let drawn = [];

function draw() {
  const now = [frame()];
  patch(root, drawn, now);
  drawn = now;
  sweep();
}

drawWith(() => watchingPointer(() => keepingFields(draw)));

// The cookie holds the token from here on, and an address may be copied or seen.
if (location.search) history.replaceState(null, "", location.pathname + location.hash);

addEventListener("hashchange", () => change({ menuOpen: false }));
addEventListener("resize", redraw);
addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits() || hasUnstoredDrafts() || hasTypedInDialog()) event.preventDefault();
});
// Timers tick, and transcripts grow, without any message.
setInterval(() => [...state.flows.values()].some((flow) => flow.live_runs) && redraw(), 500);

guardPresses();
followTyping();
applyTheme();
connect();
redraw();
