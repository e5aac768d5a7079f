// Figures and labels say what they cover, and go when they no longer hold.

import assert from "node:assert/strict";
import { once } from "node:events";

import { dashboard, inBrowser, ralph, read, scriptedFlow, write } from "./support.mjs";

const TOKEN = "a-token-for-this-test";
const DONE = { reply: "<promise>DONE</promise>", cost: 0.25 };
const numbered = (count) => Array.from({ length: count }, (_, at) => `T-${at + 1}: Task ${at + 1}`);
scriptedFlow("twice", numbered(3), [DONE]);
scriptedFlow("crowded", numbered(5), [{ when: { item: "T-1" }, ...DONE }, { sleep: "10m" }]);
scriptedFlow("stuck", numbered(3), [{ reply: "No idea" }]);
const ends = (...args) => once(ralph(...args), "exit");
const tickAll = (name) => {
  const path = `.ralph-flow/${name}/tasks.md`;
  write(path, read(path).replaceAll("[ ]", "[x]"));
};

const { origin } = new URL((await dashboard("--token", TOKEN)).url);
const refused = await fetch(origin);
assert.equal(refused.status, 401);
assert.match((await refused.json()).error, /needs its token/);

async function scene(page, { dialog, press, sees, follow, stands, submit }) {
  await page.getByRole("heading", { name: "This dashboard needs its token" }).waitFor();
  await page.getByLabel("Token").fill(TOKEN);
  await press("Open");

  const card = (name) => page.locator("a.card", { hasText: name });
  await ends("run", "--flow", "twice", "-n", "2");
  await ends("run", "--flow", "twice");
  await sees("Cost of the last run: $0.25", card("twice"));

  const crowd = ["run", "--flow", "crowded", "--agents", "2"];
  const first = ends(...crowd);
  await sees("Cost of this run: $0.25", card("crowded"));
  await follow("crowded");
  await sees("2 of 2 at work");
  const second = ends(...crowd);
  await sees("4 of 4 at work, in 2 runs");
  const costs = page.getByRole("group", { name: "Cost of this run" });
  assert.deepEqual(await costs.locator("b").allInnerTexts(), ["$0.25", "$0.00"]);
  await follow("All flows");
  await sees("Cost of the 2 live runs: $0.25 and $0.00", card("crowded"));

  await follow("crowded");
  await press("Stop");
  await sees("This stops all 2 live runs", dialog);
  await dialog.getByLabel("End the launches").check();
  await submit("Stop");
  await Promise.all([first, second]);
  await stands("Interrupted");
  tickAll("crowded");
  await stands("Complete");

  await follow("stuck");
  await ends("run", "--flow", "stuck", "-n", "2");
  await sees("Stopped at a limit", page.locator(".banners"));
  await sees("The circuit breaker is half open");
  await ends("run", "--flow", "stuck");
  await stands("Breaker open");
  await ends("reset-breaker", "--flow", "stuck");
  await stands("Ready");
  assert.equal(await page.locator(".banner").count(), 0);

  await ends("run", "--flow", "stuck", "-n", "2", "--attempts", "9");
  await sees("The circuit breaker is half open");
  write(".ralph-flow/stuck/tasks.md", "- [x] T-1: Done by hand\n");
  await stands("Complete");
  assert.equal(await page.locator(".banner").count(), 0);
}

await inBrowser(origin, scene, { expected: /status of 401/ });
