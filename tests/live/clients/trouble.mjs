// A failed verification, a killed run, the breaker, a pause, a broken flow, a huge list, and a server that goes away.

import assert from "node:assert/strict";
import { once } from "node:events";
import { appendFileSync } from "node:fs";

import { dashboard, eventually, inBrowser, ralph, read, scriptedFlow, write } from "./support.mjs";

const again = '<items to="work">\n## NEW-1: Mend the gap\n</items>\n<promise>AGAIN</promise>';
const verdicts = [
  { when: { prompt: "Look again" }, reply: "<promise>DONE</promise>" },
  { when: { item: "V-1" }, reply: again },
];
scriptedFlow("verify", ["V-1: Verify the login"], [...verdicts, { reply: "<promise>DONE</promise>" }], {
  loop: { rounds: 1 },
});
scriptedFlow("killed", ["K-1: Take for ever"], [{ sleep: "10m" }]);
scriptedFlow(
  "huge",
  Array.from({ length: 10_000 }, (_, at) => `H-${at + 1}: Task ${at + 1}`),
  [],
);
write(".ralph-flow/broken/ralphflow.yaml", "version: 2\nloops: [\n");

const token = ["--token", "a-token-for-this-test"];
const server = await dashboard(...token);

async function scene(page, { panel, press, sees, follow, stands }) {
  const open = (name) => follow(name, page.getByRole("navigation", { name: "Project" }));
  await open("broken");
  assert.ok(!page.url().includes("token"));
  await sees("ralphflow.yaml:2");

  // A headless browser always has the focus and shows no notifications, so both are stood in for.
  await page.evaluate(() => {
    window.notified = [];
    document.hasFocus = () => false;
    window.Notification = class {
      static permission = "granted";
      static requestPermission = async () => "granted";
      constructor(title) {
        window.notified.push(title);
      }
    };
  });
  await press("Notifications");
  await open("verify");
  assert.deepEqual(await once(ralph("run", "--flow", "verify"), "exit"), [3, null]);
  await stands("Needs you");
  await sees("1 failed", page.getByRole("region", { name: "Pipeline" }));
  assert.equal(await page.locator(".pipeline .bar .failed").count(), 1);
  assert.ok((await page.evaluate(() => window.notified)).includes("V-1 failed"));
  const failure = page.getByRole("article", { name: "V-1" });
  await failure.getByRole("textbox").fill("Look again");
  await press("Retry", failure);
  await sees("Reopened V-1. No run is live.");
  assert.match(read(".ralph-flow/verify/tasks.md"), /Look again/);

  await open("killed");
  const run = ralph("run", "--flow", "killed");
  await sees("1 of 1 at work");
  run.kill("SIGKILL");
  await stands("Dead");
  await sees("The last run is dead");
  await eventually("nothing shows as in progress", async () => (await page.locator(".is-in_progress").count()) === 0);

  scriptedFlow("stuck", ["S-1: One", "S-2: Two", "S-3: Three"], [{ reply: "No idea" }]);
  await open("stuck");
  await once(ralph("run", "--flow", "stuck"), "exit");
  await stands("Breaker open");
  await press("Close the breaker");
  await page.getByRole("alert").waitFor({ state: "detached" });
  const capped = ralph("run", "--flow", "stuck", "--calls", "1");
  await sees(/^Paused until .* from now$/);
  capped.kill();

  await open("huge");
  await follow(/^Items/);
  await sees("Task 1");
  assert.ok((await page.locator(".row").count()) < 100);
  await page.keyboard.press("k");
  await sees("Task 10000", panel);
  await sees("Task 9999");
  await page.keyboard.press("Escape");
  await page.getByRole("searchbox").fill("by hand");
  await sees("No item matches");
  appendFileSync(".ralph-flow/huge/tasks.md", "- [ ] Typed by hand\n");
  await sees("Typed by hand");

  server.child.kill();
  await sees("Not connected");
  appendFileSync(".ralph-flow/huge/tasks.md", "- [ ] By hand meanwhile\n");
  await dashboard("--port", new URL(server.url).port, ...token);
  await sees("By hand meanwhile");
}

await inBrowser(server.url, scene, { expected: /ERR_CONNECTION_RE/ });
