// The panel for one item: its text, conversation, attempts, transcript, changes and gates.

import { retry, skip, undo } from "../actions.js";
import { load, url } from "../api.js";
import { h } from "../dom.js";
import { dotted, time } from "../format.js";
import { icon } from "../icons.js";
import { inline, markdown } from "../markdown.js";
import { STATES, isClosed, itemOf, parseKey, stepOf, versionOf, whoOf } from "../model.js";
import { badge, banner, button, once, section, stateIcon, tabs } from "../parts.js";
import { changesView, loadChanges } from "../review/changes.js";
import { evidenceSection, loadEvidence } from "../review/evidence.js";
import { reviewLink } from "../review/queue.js";
import { itemLink, route } from "../route.js";
import { tell } from "../tell.js";
import { gates, transcript } from "./evidence.js";
import { reply } from "./needs.js";
import { figuresOf, launchId, toneOf, transcriptLink } from "./timeline.js";

/** @import {Child, Props} from "../dom.js" */
/** @import {Attempt, ItemDetail, Flow, Listed} from "../types.js" */

const PANES = { details: "Details", transcript: "Transcript", changes: "Changes", gates: "Gates" };

const changes = changesView();

/** @type {(flow: Flow, key: string) => Child} */
export function itemPanel(flow, key) {
  const item = itemOf(flow, key);
  const { pane = "details" } = route().query;
  const loaded = load(url(["apps", flow.name, "item"], parseKey(key)), versionOf(flow, key));
  /** @param {ItemDetail} detail */
  const show = (detail) => {
    if (pane === "transcript") return transcript(flow, detail.attempts);
    if (pane === "changes") return changesPane(flow, key, item, detail);
    return pane === "gates" ? gates(detail.gates) : details(flow, item, detail);
  };
  const links = Object.entries(PANES).map(([name, label]) => ({
    href: itemLink(key, name),
    label,
    current: name === pane,
  }));
  /** @type {(element: HTMLElement, isNew: boolean) => unknown} */
  const after = (element, isNew) => isNew && element.focus({ preventScroll: true });
  return h(
    "aside.panel",
    { "aria-label": "Item", tabindex: -1, after },
    h(
      "header",
      null,
      h(
        ".line",
        null,
        item && badge(STATES[item.state]),
        h("span.id.clip.grow", null, key),
        item && buttons(flow, item),
        h("a.tool", { href: itemLink(), "aria-label": "Close", title: "Close (Esc)" }, icon("close")),
      ),
      h("h2", null, item?.title ?? "This item is no longer in its tracker"),
      tabs("Item", links),
    ),
    h(".pane", { key: `${key} ${pane}`, class: `on-${pane}` }, once(loaded, show)),
  );
}

/** @type {(flow: Flow, key: string, item: Listed | undefined, detail: ItemDetail) => Child} */
function changesPane(flow, key, item, { attempts }) {
  const loaded = loadChanges(flow, key, item, `${attempts.length} ${attempts.at(-1)?.outcome}`);
  return once(loaded, (commits) => [
    commits.length > 0 && item && h("a.more", { href: reviewLink(flow, key) }, "Comment on these lines in Review"),
    changes(flow, key, commits),
  ]);
}

/**
 * A waiting or failed item has its own, beside its field.
 * @type {(flow: Flow, item: Listed) => Child}
 */
function buttons(flow, item) {
  if (!item.id) return null;
  const small = { class: "small" };
  return [
    !isClosed(item) && item.state !== "failed" && button("Tell", () => tell(flow, item), small),
    isClosed(item) && button("Reopen", () => retry(flow, item), small),
    item.state === "done" && button("Undo", () => undo(flow, item), small),
    ["pending", "blocked", "in_progress"].includes(item.state) && button("Skip", () => skip(flow, item), small),
  ];
}

/** @type {(flow: Flow, item: Listed | undefined, detail: ItemDetail) => Child} */
function details(flow, item, detail) {
  const { body, place, attempts, cost, tokens } = detail;
  const evidence = item?.id && loadEvidence(flow, item.key).data;
  const { label, tone } = STATES[item?.state ?? "pending"];
  /** @type {(title: string, texts: string[]) => Child} */
  const notes = (title, texts) =>
    texts.length > 0 &&
    section(
      title,
      null,
      h(
        "ul.card.rows",
        null,
        texts.map((text) => h("li.reason", null, inline(text))),
      ),
    );
  /** @type {(title: string, keys: string[]) => Child} */
  const relatives = (title, keys) =>
    keys.length > 0 &&
    section(
      title,
      null,
      h(
        ".card.rows",
        null,
        keys.map((key) => relative(flow, key)),
      ),
    );
  /**
   * In a conversation the cursor goes to the field, unless it is in use elsewhere, and the field stays in sight.
   * @type {Props["after"]}
   */
  const takeTurn = (element, isNew) => {
    const isFree = document.activeElement?.matches("body, .panel");
    if (isNew && isFree && item?.question?.kind === "turn") element.querySelector("textarea").focus();
    const turns = String(detail.conversation.length);
    if (element.dataset.turns !== turns && element.contains(document.activeElement)) {
      element.scrollIntoView({ block: "nearest" });
    }
    element.dataset.turns = turns;
  };
  return [
    item?.reason && !item.question && banner(tone, label, item.reason, null, item.state),
    conversation(detail, item),
    (item?.state === "waiting" || item?.state === "failed") &&
      h(".turn", { key: "reply", after: takeTurn }, reply(flow, item)),
    place &&
      section(
        "Text",
        h("small.clip", null, place),
        body.length > 0 ? markdown(body) : h("small", null, "It has only its title."),
      ),
    evidence && (attempts.length > 0 || evidence.pull_request) && evidenceSection(evidence, detail.gates.at(-1)),
    attempts.length > 0 &&
      section(
        "Attempts",
        h("small", null, `cost ${cost} · tokens: ${tokens}`),
        h(".card.rows", null, attempts.map(attemptRow)),
      ),
    notes("Decisions", detail.decisions),
    notes("Hints", detail.hints),
    notes("Sent back by the merge queue", detail.sent_back),
    relatives("Comes after", detail.needs),
    relatives("Comes before", detail.needed_by),
    relatives("Came from", item?.source ? [item.source] : []),
  ];
}

/** @type {(detail: ItemDetail, item?: Listed) => Child} */
function conversation(detail, item) {
  const turns = detail.conversation.map(({ by, prose }) => h(".bubble", { class: by }, markdown(prose)));
  if (item?.question) turns.push(h(".bubble.open", null, markdown(item.question.prose)));
  if (turns.length > 0 && item?.state === "in_progress")
    turns.push(h(".bubble.line", null, stateIcon("in_progress"), "The agent is at work"));
  return turns.length > 0 && section("Conversation", null, h(".chat", null, turns));
}

/** @param {Attempt} attempt */
function attemptRow(attempt) {
  return h(
    "a.attempt",
    { key: launchId(attempt), href: transcriptLink(attempt) },
    h(
      "header",
      null,
      h("span.clip.grow", null, stepOf(attempt) || "attempt 1"),
      h("small", null, figuresOf(attempt)),
      badge({ label: attempt.result, tone: toneOf(attempt) }),
    ),
    h("small", null, dotted(time(attempt.started), whoOf(attempt), attempt.cli, attempt.model)),
    attempt.reason && attempt.outcome !== "waiting" && h("p.about", null, inline(attempt.reason)),
  );
}

/** @type {(flow: Flow, key: string) => Child} */
function relative(flow, key) {
  const other = itemOf(flow, key);
  return h(
    "a.line",
    { href: itemLink(key) },
    other && stateIcon(other.state),
    h("span.clip", null, h("span.id", null, other?.id ?? key), other?.title),
  );
}
