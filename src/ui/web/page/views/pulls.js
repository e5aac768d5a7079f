// The items' pull requests, for the overview.

import { h } from "../dom.js";
import { itemOf } from "../model.js";
import { section } from "../parts.js";
import { pullRequestLink } from "../review/evidence.js";
import { queued, reviewLink } from "../review/queue.js";

/** @import {Child} from "../dom.js" */
/** @import {Flow} from "../types.js" */

const SHOWN = 20;

/** @type {(flow: Flow) => Child} */
export function pullRequests(flow) {
  if (!flow.has_pull_requests) return null;
  const rows = queued(flow).flatMap(({ key, pull_request }) => {
    const item = itemOf(flow, key);
    if (!item || !pull_request) return [];
    const link = h("a.clip.grow", { href: reviewLink(flow, key) }, h("span.id", null, item.id), item.title);
    return [h("li.line", { key }, link, pullRequestLink(pull_request))];
  });
  if (rows.length === 0) return null;
  return section("Pull requests", h("span.count", null, rows.length), h("ul.card.rows", null, rows.slice(0, SHOWN)));
}
