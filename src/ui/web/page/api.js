// Requests to the server, and a cache of what the views on the screen have asked for.

import { redraw, state } from "./state.js";
import { inPageWords } from "./wording.js";

/** @import {Address, Path, RouteAt} from "./types.js" */

/** The least time between two requests for one thing. */
const PAUSE_MS = 300;

/**
 * @template {Path} const P
 * @param {P} parts
 * @param {RouteAt<P>["query"]} [query]
 * @returns {Address<P>}
 */
export function url(parts, query) {
  const pairs = Object.entries(query ?? {}).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, `${value}`]],
  );
  const search = pairs.length ? `?${new URLSearchParams(pairs)}` : "";
  return /** @type {Address<P>} */ (`api/${parts.map(encodeURIComponent).join("/")}${search}`);
}

/**
 * @template {Path} P
 * @template {RouteAt<P>["method"]} Method
 * @param {Method} method
 * @param {Address<P>} address
 * @param {RouteAt<P, Method>["body"]} [body]
 * @returns {Promise<RouteAt<P, Method>["reply"]>}
 */
export const request = (method, address, body) => send(method, address, body);

/**
 * The same with no check, for a function whose own type names the route.
 * @type {(method: string, address: string, body?: unknown) => Promise<any>}
 */
export async function send(method, address, body) {
  const response = await fetch(address, { method, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The dashboard cannot be reached. Is `ralph dashboard` still running?");
  });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error ?? `The server answered ${response.status}.`);
  return reply;
}

/** @type {(error: unknown) => string} */
export function messageOf(error) {
  return inPageWords(error instanceof Error ? error.message : String(error));
}

/** @type {Map<string, {data?: any, error?: string, version?: string, answered?: string, busy: boolean, used: boolean}>} */
const cache = new Map();
let generation = 0;

/**
 * What `address` last gave. It is fetched again whenever `version` changes.
 * @template {Path} P
 * @param {Address<P>} address
 * @param {unknown} [version]
 * @param {(last?: RouteAt<P, "GET">["reply"]) => Promise<RouteAt<P, "GET">["reply"]>} [get] For a route that can
 *   send only what is new.
 * @returns {{data?: RouteAt<P, "GET">["reply"], error?: string, isStale?: boolean}} Stale data is of
 *   an earlier version.
 */
export function load(address, version, get = () => send("GET", address)) {
  const entry = cache.get(address) ?? { busy: false, used: true };
  const wanted = `${generation} ${version}`;
  cache.set(address, Object.assign(entry, { used: true }));
  if (entry.version !== wanted && !entry.busy && state.connection === "live") {
    Object.assign(entry, { version: wanted, busy: true });
    get(entry.data)
      .then((data) => Object.assign(entry, { data, error: undefined, answered: wanted }))
      .catch((error) => Object.assign(entry, { error: messageOf(error) }))
      .then(() => {
        redraw();
        setTimeout(() => {
          entry.busy = false;
          redraw();
        }, PAUSE_MS);
      });
  }
  return Object.assign(entry, { isStale: entry.answered !== wanted });
}

/**
 * Takes what a write has just stored as the reply of `address`.
 * @type {<P extends Path>(address: Address<P>, data: RouteAt<P, "GET">["reply"]) => void}
 */
export function assume(address, data) {
  cache.set(address, { data, busy: false, used: true });
}

export function reloadAll() {
  generation += 1;
  redraw();
}

/** Drops what the last drawing did not use. */
export function sweep() {
  for (const [address, entry] of cache) {
    if (entry.used) entry.used = false;
    else cache.delete(address);
  }
}
