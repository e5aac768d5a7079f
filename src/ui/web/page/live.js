// Keeps the state in step with the server's socket, and reconnects when that closes.

import { reloadAll, request, url } from "./api.js";
import { announce } from "./notify.js";
import { change, redraw, state } from "./state.js";

/** @import {Flow, Message, PostMessage} from "./types.js" */

/** The flows of a connection's opening messages. The old ones stay on the screen until all are here. */
let flows = state.flows;
let version = 0;

export function connect(failures = 0) {
  const address = new URL("live", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address);
  socket.onmessage = ({ data }) => {
    failures = 0;
    take(JSON.parse(data));
    if (flows === state.flows) announce();
    redraw();
  };
  socket.onclose = () => {
    change({ connection: "lost" });
    setTimeout(() => connect(failures + 1), Math.min(250 * 2 ** failures, 3000));
  };
}

/** @type {(name: string, changes: Partial<Flow>) => void} */
function update(name, changes) {
  const flow = { items: [], sentences: [], ...flows.get(name), ...changes, version: ++version };
  flows.set(name, /** @type {Flow} */ (flow));
}

/** @param {Message | PostMessage} message */
function take(message) {
  switch (message.type) {
    case "hello":
      flows = new Map();
      return change({ decisions: message.posts.decisions, notices: message.posts.notifications });
    case "ready":
      change({ flows, connection: "live" });
      reloadAll();
      return void request("GET", url(["context"])).then(
        (context) => change({ context, loaded: true }),
        () => change({ loaded: true }),
      );
    case "flow":
      return update(message.flow.name, { ...message.flow, sentences: message.sentences });
    case "gone":
      return void flows.delete(message.flow);
    case "items": {
      const was = flows.get(message.flow)?.items ?? [];
      const items = was.slice(0, message.at).concat(message.insert, was.slice(message.at + message.remove));
      for (const [at, item] of message.set) items[at] = item;
      return update(message.flow, { items });
    }
    case "file:changed":
      return flows.has(message.app) ? update(message.app, {}) : undefined;
    case "decision:reported":
      return change({ decisions: [...state.decisions, message.decision] });
    case "decision:dismissed":
      return change({ decisions: state.decisions.filter(({ id }) => id !== message.id) });
    case "notification:attention":
      return change({ notices: [...state.notices, message.notification] });
    case "notification:dismissed":
      return change({ notices: state.notices.filter(({ id }) => id !== message.id) });
  }
}
