// Items are found by any of their words, and every control is in reach on a small phone.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";

import { dashboard, eventually, inBrowser, ralph, scriptedFlow } from "./support.mjs";

const filler = Array.from({ length: 300 }, (_, at) => `F-${at + 1}: Filler ${at + 1}`);
const items = ["T-1: Parse the Résumé", "T-2: Store it\n  Use the café's Postgres.", "T-3: Plain resume", ...filler];
scriptedFlow("app", items, [{ when: { item: "T-1" }, reply: "<question>Which?</question>" }, { sleep: "10m" }]);
const { url } = await dashboard();

await inBrowser(url, async (page, { sees, follow }) => {
  const ids = () => page.locator(".row .id").allInnerTexts();
  async function finds(text, wanted) {
    await page.getByRole("searchbox").fill(text);
    await eventually(`${text} finds ${wanted}`, async () => (await ids()).join() === wanted);
  }
  await follow(/^Items/);
  await finds("RESUME", "T-1,T-3");
  await finds("store cafe", "T-2");
  await finds("résumé", "T-1,T-3");
  await finds("postgres", "T-2");
  appendFileSync(".ralph-flow/app/tasks.md", "- [ ] T-4: Back up\n  All of Postgres.\n");
  await finds("postgres", "T-2,T-4");
  await finds("mysql", "");

  const list = page.locator(".list");
  const scrolled = () => list.evaluate((element) => element.scrollTop);
  await page.getByRole("searchbox").fill("");
  await sees("Filler 1");
  await list.evaluate((element) => (element.scrollTop = 4400));
  await follow("Filler 100");
  await follow("Close");
  assert.equal(await scrolled(), 4400);
  await follow(/^Pending/);
  await sees("Parse the Résumé");
  assert.equal(await scrolled(), 0);

  ralph("run", "--agents", "12");
  const phone = await page
    .context()
    .browser()
    .newPage({ viewport: { width: 320, height: 640 }, hasTouch: true });
  await phone.goto(url);
  await sees("12 agents", phone);
  await phone.getByRole("article", { name: "T-1" }).waitFor();
  const stop = await phone.getByRole("button", { name: "Stop" }).boundingBox();
  assert.ok(stop.x + stop.width <= 320);
  const tooSmall = (controls) =>
    controls
      .filter((each) => each.checkVisibility() && getComputedStyle(each).display !== "inline")
      .filter((each) => Math.min(each.offsetWidth, each.offsetHeight) < 44)
      .map((each) => each.outerHTML);
  for (const [place, text] of [
    ["overview", "Pipeline"],
    ["items", "Filler 1"],
    ["files", "Save"],
    ["items?item=work/T-1", "Attempts"],
  ]) {
    await phone.goto(`${url}#/flow/app/${place}`);
    await sees(text, phone);
    assert.deepEqual(await phone.locator("a, button, input, select, textarea, summary").evaluateAll(tooSmall), []);
  }
});
