// The review tab: all that waits or has landed, one item at a time.

import { load, reloadAll, url } from "../api.js";
import { h } from "../dom.js";
import { counted, dotted } from "../format.js";
import { markdown } from "../markdown.js";
import { STATES, itemOf, parseKey, versionOf } from "../model.js";
import { badge, banner, button, empty, once, section } from "../parts.js";
import { itemLink, replace, route } from "../route.js";
import { memo, redraw } from "../state.js";
import { changesView, lacksDiff, loadChanges, loadFirstDiffs } from "./changes.js";
import { commentField, threadOf, whereOf } from "./comments.js";
import { decisionBar } from "./decide.js";
import { fileId } from "./diff.js";
import { concernChips, evidenceSection, loadEvidence } from "./evidence.js";
import { loadQueue, nextUnread, queued, queueView, reviewLink } from "./queue.js";
import { requestProse } from "./request.js";
import { isSameCommit, markShown, unread } from "./stored.js";

/** @import {Child} from "../dom.js" */
/** @import {CommitChanges, Flow, ItemDetail, ItemEvidence, Listed, ReviewItem, ReviewQueue} from "../types.js" */
/** @import {Thread} from "./comments.js" */

/**
 * @typedef {object} Visit What has been on the screen since an item was opened.
 * @property {CommitChanges[]} [commits]
 * @property {string} commit The one among them that awaits approval, or empty.
 * @property {boolean} isSettled
 */

/** A second press of the key that approved one item must not approve the next. */
const SETTLES_IN_MS = 600;

const changes = changesView();

/** @type {(flow: string, key: string | undefined) => Visit} */
const visitOf = memo(() => ({ commit: "", isSettled: false }));

/** @type {(flow: Flow) => Child} */
export function reviewTab(flow) {
  return once(loadQueue(flow), (/** @type {ReviewQueue} */ queue) => {
    const [first] = unread(flow, queue.items);
    if (!route().query.at && first) replace(reviewLink(flow, first.key));
    const { at } = route().query;
    const visit = visitOf(flow.name, at);
    const item = at ? itemOf(flow, at) : undefined;
    if (!item && queue.items.length === 0)
      return empty("done", "Nothing to review yet", "Work that waits for you or has landed appears here.");
    return h(".review", null, queueView(flow, queue), item ? reading(flow, item, visit) : allRead(queue, at));
  });
}

/** @type {(queue: ReviewQueue, asked?: string) => Child} */
function allRead({ items }, asked) {
  if (asked) return empty("layers", `${asked} is no longer in its tracker`, "Choose another item.");
  const open = items.filter(({ group }) => group === "waiting" || group === "failed").length;
  const rest = open ? `${counted(open, "item")} still ${open === 1 ? "needs" : "need"} you.` : "Nothing waits for you.";
  return empty("done", "You have read it all", rest);
}

/** @type {(commits: CommitChanges[]) => string | undefined} */
const heldIn = (commits) => commits.find(({ state }) => state === "held")?.commit;

/** @type {(commits?: CommitChanges[]) => boolean} */
const hasFiles = (commits = []) => commits.some(({ files }) => files.length > 0);

/** @type {(visit: Visit, flow: Flow, item: Listed, commits: CommitChanges[]) => void} */
function show(visit, flow, item, commits) {
  Object.assign(visit, { commits, commit: heldIn(commits) ?? item.question?.commit ?? "", isSettled: false });
  if (item.question?.kind === "approval") markShown(flow, item.key, visit.commit);
  setTimeout(() => {
    visit.isSettled = true;
    redraw();
  }, SETTLES_IN_MS);
  redraw();
}

/**
 * Keeps the work on the screen while a person reads it. Gives a banner if there is newer work.
 * @type {(visit: Visit, flow: Flow, item: Listed, work: ReturnType<typeof loadChanges>) => Child}
 */
function follow(visit, flow, item, { data: latest, isStale }) {
  if (latest && !isStale && !visit.commits) show(visit, flow, item, latest);
  if (!latest || !visit.commits) return null;
  const waiting = heldIn(latest) ?? item.question?.commit ?? "";
  if (isSameCommit(waiting, visit.commit) || (!waiting && !item.question)) {
    visit.commits = latest;
    return null;
  }
  if (!hasFiles(visit.commits)) {
    visit.isSettled = false;
    if (!isStale) show(visit, flow, item, latest);
    return null;
  }
  const update = button("Show the new work", () => show(visit, flow, item, latest));
  return banner("warning", "The work has changed since you opened it", "The diffs below are the earlier ones.", update);
}

/**
 * @param {Flow} flow
 * @param {string} key
 */
function loadItem(flow, key) {
  return {
    detail: load(url(["apps", flow.name, "item"], parseKey(key)), versionOf(flow, key)),
    evidence: loadEvidence(flow, key),
    work: loadChanges(flow, key, itemOf(flow, key), queued(flow).find((each) => each.key === key)?.launch),
  };
}

/** @type {(flow: Flow, item: ReviewItem | undefined) => void} */
function loadAhead(flow, item) {
  if (item) loadFirstDiffs(flow, loadItem(flow, item.key).work.data ?? []);
}

/**
 * Has the first item ready before the tab opens. During a run it would be fetched again at every event.
 * @param {Flow} flow
 */
export function prepareReview(flow) {
  if (flow.live_runs === 0 && flow.loops.length > 0) loadAhead(flow, unread(flow, queued(flow))[0]);
}

/** @type {(flow: Flow, item: Listed, visit: Visit) => Child} */
function reading(flow, item, visit) {
  const { key } = item;
  const { detail, evidence, work } = loadItem(flow, key);
  const newer = follow(visit, flow, item, work);
  const thread = threadOf(flow, key);
  const isApproval = item.question?.kind === "approval";
  const loaded = {
    data: detail.data &&
      evidence.data &&
      visit.commits && { ...detail.data, evidence: evidence.data, commits: visit.commits },
    error: detail.error ?? evidence.error ?? work.error,
  };
  /** @type {(element: HTMLElement, isNew: boolean) => unknown} */
  const after = (element, isNew) =>
    isNew && document.activeElement?.matches("body, .head *") && element.focus({ preventScroll: true });
  const links = h(
    "span.line",
    null,
    h("a.more", { href: itemLink(key, "gates") }, "Gate output"),
    h("a.more", { href: itemLink(key, "transcript") }, "Transcript"),
  );
  const body = once(loaded, (all) => [
    words(item, all, all.evidence),
    evidenceSection(all.evidence, all.gates.at(-1), [h("small.grow", null, spent(all)), links]),
    strayComments(thread, all.commits),
    isApproval && !hasFiles(all.commits)
      ? changedNothing()
      : changes(flow, key, all.commits, item.question && !isApproval ? undefined : thread),
  ]);
  const isShown = loaded.data !== undefined && loadFirstDiffs(flow, loaded.data.commits);
  if (isShown) loadAhead(flow, nextUnread(flow, key));
  const isIncomplete = Boolean(work.error) || lacksDiff(visit.commits ?? []);
  const isSettled = visit.isSettled && isShown && !isIncomplete;
  return h(
    "article.reading",
    { key, "aria-label": `Review of ${item.id}` },
    newer,
    isIncomplete &&
      banner("bad", "Some of the work did not load", "Approve and Undo wait for it.", button("Try again", reloadAll)),
    h(
      ".pane",
      { tabindex: -1, after },
      h(
        "header",
        null,
        h("h2", null, h("span.id", null, item.id), item.title),
        h(".chips", null, badge(STATES[item.state]), concernChips(evidence.data?.concerns ?? [])),
      ),
      body,
    ),
    decisionBar({ flow, item, thread, commit: visit.commit, isSettled }),
  );
}

/** Work in the person's own checkout has no commit either, and the page cannot tell the two apart. */
function changedNothing() {
  const text = "Approving it lands no file. If the agent works directly in your checkout, look there.";
  return empty("layers", "It changed nothing that could land", text);
}

/** @type {(detail: ItemDetail) => string} */
function spent({ attempts, cost }) {
  return attempts.length ? dotted(counted(attempts.length, "launch"), `cost ${cost}`) : "";
}

/**
 * What was asked for, and what came of it.
 * @type {(item: Listed, detail: ItemDetail, evidence: ItemEvidence) => Child}
 */
function words(item, { body, decisions }, evidence) {
  const { label, tone } = STATES[item.state];
  return [
    body.length > 0 && markdown(body),
    item.question
      ? h(".bubble.open", null, markdown(requestProse(item.question, evidence)))
      : item.reason && banner(tone, label, item.reason, null, item.state),
    decisions.length > 0 &&
      section(
        "Decisions",
        null,
        h(
          "ul.card.rows",
          null,
          decisions.map((text) => h("li.reason", null, text)),
        ),
      ),
  ];
}

/**
 * Those on lines that have changed since. They are sent with the rest.
 * @type {(thread: Thread, commits: CommitChanges[]) => Child}
 */
function strayComments(thread, commits) {
  const shown = new Set(commits.flatMap(({ files }) => files.map(fileId)));
  const strays = thread.all().filter(({ file }) => !shown.has(file));
  const rows = strays.map((comment) =>
    h("li", null, h("small", null, whereOf(comment)), h("pre", null, comment.line), commentField(thread, comment)),
  );
  return rows.length > 0 && section("Unsent comments on earlier work", null, h("ul.card.rows", null, rows));
}
