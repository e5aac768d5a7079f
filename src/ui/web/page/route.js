// Where the person is, kept in the address so that Back, reloading and links all work.

import { redraw } from "./state.js";

/** @typedef {Record<string, string | undefined>} Query */

/** Such as `#/flow/app/items?state=failed`. */
export function route() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [section = "", name = "", tab = "overview"] = path.split("/").map(decode);
  return { section, name, tab, query: /** @type {Query} */ (Object.fromEntries(new URLSearchParams(search))) };
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @type {(path: string, query: Query) => string} */
function withQuery(path, query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** @type {(name: string, tab?: string, query?: Query) => string} */
export function flowLink(name, tab = "overview", query = {}) {
  return withQuery(`#/flow/${encodeURIComponent(name)}/${tab}`, query);
}

/** @type {(name: string) => string} */
export const templateLink = (name) => `#/templates/${encodeURIComponent(name)}`;

/**
 * This place, with some of its query changed.
 * @type {(changes: Query) => string}
 */
export function here(changes) {
  return withQuery(location.hash.split("?")[0], { ...route().query, ...changes });
}

/**
 * Opens an item over the current view; without one, closes it.
 * @type {(item?: string, pane?: string, launch?: string) => string}
 */
export const itemLink = (item, pane, launch) => here({ item, pane, launch });

/**
 * Goes there without a new entry in the history.
 * @param {string} link
 */
export function replace(link) {
  history.replaceState(null, "", link);
  redraw();
}
