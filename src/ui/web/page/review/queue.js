// The order of a review, and moving through it.

import { load, url } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { itemOf } from "../model.js";
import { button, select, stateIcon, typed } from "../parts.js";
import { flowLink, replace, route } from "../route.js";
import { pullRequestBadge, pullRequestName } from "./evidence.js";
import { markRead, unread } from "./stored.js";

/** @import {Child, View} from "../dom.js" */
/** @import {Flow, ReviewItem, ReviewQueue} from "../types.js" */

/** @type {Record<ReviewItem["group"], string>} */
const GROUPS = {
  waiting: "Waits for you",
  flagged: "Deserves a look",
  failed: "Failed",
  returned: "Back with an agent",
  skipped: "Skipped",
  landed: "Landed",
};

/** @type {(flow: Flow) => {data?: ReviewQueue, error?: string}} */
export const loadQueue = (flow) => load(url(["apps", flow.name, "review"]), flow.version);

/** @type {(flow: Flow) => ReviewItem[]} */
export const queued = (flow) => loadQueue(flow).data?.items ?? [];

/** @type {(flow: Flow, key?: string) => string} */
export const reviewLink = (flow, key) => flowLink(flow.name, "review", { at: key });

/** @type {(flow: Flow, by: number) => void} */
export function step(flow, by) {
  const items = queued(flow);
  const at = items.findIndex(({ key }) => key === route().query.at);
  const next = items.at(at < 0 ? Math.min(by, 0) : (at + by) % items.length);
  if (next) replace(reviewLink(flow, next.key));
}

/** @type {(flow: Flow, key: string) => ReviewItem | undefined} */
export function nextUnread(flow, key) {
  const items = queued(flow);
  const at = items.findIndex((item) => item.key === key);
  return unread(flow, [...items.slice(at + 1), ...items.slice(0, Math.max(at, 0))])[0];
}

/**
 * Gives what marks the item as read and opens the next unread one. An action takes its item out of
 * the order, so this is called before it.
 * @type {(flow: Flow, key: string) => () => void}
 */
export function wayOn(flow, key) {
  const item = queued(flow).find((each) => each.key === key);
  const next = nextUnread(flow, key);
  return () => {
    if (item) markRead(flow, [item]);
    if (route().query.at === key) replace(reviewLink(flow, next?.key));
  };
}

/** @type {(flow: Flow, queue: ReviewQueue) => View} */
export function queueView(flow, { items, left_out }) {
  const { at = "" } = route().query;
  const left = new Set(unread(flow, items));
  const read = items.length - left.size;
  /** @type {(item: ReviewItem, index: number) => Child} */
  const entry = (item, index) => [
    item.group !== items[index - 1]?.group && h(".heading", { key: item.group }, GROUPS[item.group]),
    row(flow, item, item.key === at, left.has(item)),
  ];
  /** @type {(item: ReviewItem) => [string, string]} */
  const choice = (item) => {
    const listed = itemOf(flow, item.key);
    return [item.key, `${left.has(item) ? "•" : "✓"} ${listed?.id} ${listed?.title}`];
  };
  const onchange = (/** @type {Event} */ event) => replace(reviewLink(flow, typed(event)));
  return h(
    "nav.queue",
    { "aria-label": "To review" },
    h(
      "header",
      null,
      h("b.grow", null, `${number(read)} of ${number(items.length)} read`),
      left.size > 0 && button("Mark all read", () => markRead(flow, items), { class: "small" }),
      h(".bar", null, read > 0 && h("span.good", { style: `width:${(read / items.length) * 100}%` })),
    ),
    select({ value: at, onchange, "aria-label": "Item to review" }, items.map(choice)),
    h(
      ".entries",
      null,
      items.map(entry),
      left_out > 0 && h("a.more", { href: flowLink(flow.name, "items") }, `${number(left_out)} more in Items`),
    ),
  );
}

/** @type {(flow: Flow, item: ReviewItem, isCurrent: boolean, isUnread: boolean) => Child} */
function row(flow, { key, concerns, pull_request }, isCurrent, isUnread) {
  const item = itemOf(flow, key);
  /** @type {(element: HTMLElement) => void} */
  const after = (element) => {
    if (isCurrent && !element.dataset.shown) element.scrollIntoView({ block: "nearest" });
    element.dataset.shown = isCurrent ? "yes" : "";
  };
  return h(
    "a.entry",
    {
      key,
      href: reviewLink(flow, key),
      class: isUnread ? "unread" : "read",
      "aria-current": isCurrent && "page",
      after,
    },
    item && stateIcon(item.state),
    h("span.about", { title: item?.title }, h("span.id", null, item?.id), item?.title),
    h(
      ".chips",
      null,
      concerns.length > 0 && h("small.warning", null, concerns.join(", ")),
      pull_request && [h("small", null, pullRequestName(pull_request)), pullRequestBadge(pull_request)],
    ),
  );
}
