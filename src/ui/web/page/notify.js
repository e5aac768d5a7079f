// The tab's title and the browser's notifications. A hidden tab draws nothing, so messages drive these.

import { noticeText, noticesOf, stuck } from "./model.js";
import { flowLink } from "./route.js";
import { preference, state, toast } from "./state.js";

/** @typedef {{title: string, body: string, link: string}} News */

/** @type {Map<string, News> | undefined} */
let told;

export function notificationsOn() {
  // Each drawing asks, and the browser is slow to tell its permission.
  return preference.get("notify") === "on" && "Notification" in window && Notification.permission === "granted";
}

export async function toggleNotifications() {
  if (notificationsOn()) return preference.set("notify", "off");
  if (!("Notification" in window) || (await Notification.requestPermission()) !== "granted") {
    return toast("warning", "The browser blocks notifications from this page. Allow them in its site settings.");
  }
  preference.set("notify", "on");
  toast("good", "While this tab is in the background, you will be told when you are needed and when a run ends.");
}

export function announce() {
  /** @type {Map<string, News>} */
  const news = new Map();
  let needs = 0;
  for (const flow of state.flows.values()) {
    const { name, run } = flow;
    for (const { key, id, state: now, question, reason } of stuck(flow)) {
      const [title, body] = [
        `${id || key} ${now === "failed" ? "failed" : "needs you"}`,
        question?.text ?? reason ?? "",
      ];
      news.set(`${name} ${key} ${body}`, { title, body, link: flowLink(name, "overview", { item: key }) });
      needs += 1;
    }
    for (const notice of noticesOf(flow)) {
      needs += news.has(notice.id) ? 0 : 1;
      news.set(notice.id, { title: `${name} needs you`, body: noticeText(notice), link: flowLink(name) });
    }
    if (run?.status === "finished" || run?.status === "dead") {
      news.set(run.id, { title: `${name}: ${run.headline}`, body: run.finish?.reason ?? "", link: flowLink(name) });
    }
  }
  document.title = needs ? `(${needs}) ralph` : "ralph";
  const fresh = [...news].filter(([id]) => told && !told.has(id));
  told = news;
  if (!notificationsOn() || document.hasFocus()) return;
  for (const [tag, { title, body, link }] of fresh.slice(-3)) {
    new Notification(title, { body: body.slice(0, 300), tag, icon: "icon.svg" }).onclick = () => {
      window.focus();
      location.hash = link;
    };
  }
}
