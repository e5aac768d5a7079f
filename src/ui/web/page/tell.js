// A word for an item's agent, also while it works.

import { order } from "./actions.js";
import { field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { toast } from "./state.js";

/** @import {Flow, Listed} from "./types.js" */

/** @type {(flow: Flow, item: Listed) => void} */
export function tell(flow, item) {
  const hint = "It is written under the item, and the work does not land until an agent has read it.";
  openDialog({
    title: `Tell the agent of ${item.id}`,
    verb: "Tell",
    body: () => field("What it should know", h("textarea", { name: "text", rows: 4, required: true }), hint),
    submit: async ({ text }) => {
      const { delivery } = await order(flow, "tell", { item: item.key, text });
      toast("good", delivery);
    },
  });
}
