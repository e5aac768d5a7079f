// What waits for a person, each with the controls that settle it.

import { answer, dismiss, retry, retryFailed, skip, slotOf, withoutDraft } from "../actions.js";
import { load, url } from "../api.js";
import { goBack, waysBack } from "../back.js";
import { h } from "../dom.js";
import { draftProps, draftText } from "../drafts.js";
import { dotted, number, time } from "../format.js";
import { icon } from "../icons.js";
import { inline, markdown } from "../markdown.js";
import { STATES, noticeText, noticesOf, parseKey, stuck, versionOf } from "../model.js";
import { button, section, stateIcon, withControl } from "../parts.js";
import { reviewLink } from "../review/queue.js";
import { requestProse } from "../review/request.js";
import { commitShown, isSameCommit, markShown } from "../review/stored.js";
import { flowLink, itemLink } from "../route.js";
import { state, toast } from "../state.js";

/** @import {Child} from "../dom.js" */
/** @import {ItemDetail, Flow, Listed, Notice} from "../types.js" */

const SHOWN = 8;
const GATE_LINES = 3;
const KINDS = {
  question: "Question",
  approval: "Approval",
  consent: "Consent",
  turn: "Conversation",
  pull_request: "Pull request",
};

/** @type {(flow: Flow) => Child} */
export function needsYou(flow) {
  const [items, notices] = [stuck(flow), noticesOf(flow)];
  if (!items.length && !notices.length) return null;
  const more = items[SHOWN];
  const all =
    flow.counts.failed > 1 &&
    button(`Retry all ${number(flow.counts.failed)} failed`, () => retryFailed(flow), { class: "small" });
  return section(
    "Needs you",
    [h("span.count.warning", null, number(items.length + notices.length)), h("span.grow"), all],
    h(
      ".needs",
      null,
      items.slice(0, SHOWN).map((item) => card(flow, item)),
      notices.slice(-SHOWN).map(noticeCard),
    ),
    more &&
      h(
        "a.more",
        { href: flowLink(flow.name, "items", { state: more.state }) },
        `${number(items.length - SHOWN)} more in Items`,
      ),
  );
}

/** @type {(flow: Flow, item: Listed) => Child} */
function card(flow, item) {
  const { label, tone } = STATES[item.state];
  const talks = flow.loops.some((loop) => loop.key === item.loop && loop.conversation);
  return h(
    "article.card.need",
    { key: item.key, class: tone, "aria-label": item.id || item.key },
    h(
      "header",
      null,
      stateIcon(item.state),
      h("a.clip", { href: itemLink(item.key) }, h("span.id", null, item.id), item.title),
      h("span.kind", null, item.question ? KINDS[item.question.kind] : label),
    ),
    h(".said", null, item.question ? markdown(requestProse(item.question)) : failure(flow, item)),
    talks && h("a.more", { href: itemLink(item.key) }, "Open the whole conversation"),
    !talks &&
      item.question?.kind === "approval" &&
      h("a.more", { href: reviewLink(flow, item.key) }, "Review the changes"),
    reply(flow, item),
  );
}

/**
 * The reason, and the end of what the gate said if it was the gate.
 * @type {(flow: Flow, item: Listed) => Child}
 */
function failure(flow, { key, reason }) {
  /** @type {ItemDetail | undefined} */
  const detail = load(url(["apps", flow.name, "item"], parseKey(key)), versionOf(flow, key)).data;
  const gate = detail?.attempts.at(-1)?.outcome === "gate_failed" ? detail.gates.at(-1) : undefined;
  const end = gate?.went_well === false && gate.output.trim().split("\n").slice(-GATE_LINES).join("\n");
  return [
    h("p.reason", null, inline(reason ?? "")),
    end && h("a", { href: itemLink(key, "gates"), title: "See all of its output" }, h("pre", null, end)),
  ];
}

/** @param {Notice} notice */
function noticeCard(notice) {
  return h(
    "article.card.need.warning",
    { key: notice.id },
    h(
      "header",
      null,
      h("span.mark", null, icon("bell")),
      h("b.clip", null, dotted(notice.loop, time(notice.timestamp))),
      h("span.kind", null, "Notification"),
    ),
    h(".said", null, h("p.reason", null, noticeText(notice))),
    h(
      ".buttons",
      null,
      button("Dismiss", () => dismiss("notification", notice.id)),
    ),
  );
}

/**
 * A card or a panel takes on new work without a word, so work that has changed is read in Review first.
 * @type {(flow: Flow, item: Listed) => void}
 */
function approve(flow, item) {
  const isKnown = isSameCommit(commitShown(flow, item.key) ?? "", item.question?.commit ?? "");
  // Review has no screen for the question of a whole loop.
  if (isKnown || !item.id) return withoutDraft(flow, item, "Approve", () => answer(flow, item, "continue"));
  toast("warning", `${item.id} is not approved: its work has changed since you last saw it.`);
  location.hash = reviewLink(flow, item.key);
}

/**
 * The field and the buttons for a waiting or failed item.
 * @type {(flow: Flow, item: Listed) => Child}
 */
export function reply(flow, item) {
  const slot = slotOf(flow, item);
  const busy = state.busy.has(slot);
  // Read when it is sent, since the last keys may have come after the last drawing.
  const text = () => draftText(slot);
  /** @type {(label: string, act: () => unknown, primary?: boolean, needsText?: boolean) => Child} */
  const choice = (label, act, primary, needsText) =>
    button(label, act, { class: primary && "primary", disabled: busy || (needsText && !text()) });
  const say = (/** @type {string} */ word) => () => answer(flow, item, word);
  const sayTyped =
    (word = "") =>
    () =>
      answer(flow, item, `${word} ${text()}`.trim());
  const drop = item.id && choice("Skip", () => skip(flow, item));

  /** @type {(placeholder: string, send: () => unknown, ...buttons: Child[]) => Child} */
  const form = (placeholder, send, ...buttons) => {
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => void (event.key === "Enter" && withControl(event) && text() && send());
    const props = { ...draftProps(slot), rows: 1, placeholder, "aria-label": placeholder, onkeydown };
    return h(".reply", null, h("textarea", props), h(".buttons", null, buttons));
  };

  const again = () => retry(flow, item);
  switch (item.question?.kind) {
    case "question":
      return form("Your answer", sayTyped(), choice("Answer", sayTyped(), true, true), drop);
    case "turn":
      return form(
        "Your reply",
        sayTyped(),
        choice("Reply", sayTyped(), !item.question.ready, true),
        choice("Finish the conversation", () => withoutDraft(flow, item, "Finish", say("done")), item.question.ready),
      );
    case "approval":
      if (commitShown(flow, item.key) === undefined) markShown(flow, item.key, item.question.commit ?? "");
      return form(
        "What should change, if anything",
        sayTyped("refine"),
        choice("Approve", () => approve(flow, item), true),
        choice("Refine", sayTyped("refine"), false, true),
        waysBack(item).length > 0 && choice("Go back", () => goBack(flow, item)),
      );
    case "consent":
      return h(".buttons", null, choice("Allow", say("yes"), true), choice("Refuse", say("no")));
    default:
      return form("A hint for the next attempt (optional)", again, choice("Retry", again, true), drop);
  }
}
