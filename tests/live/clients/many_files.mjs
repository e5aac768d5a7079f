// Every one of many files is listed, and a diff is fetched only when it comes near the screen.

import assert from "node:assert/strict";

import { run } from "./night.mjs";
import { commit, dashboard, inBrowser, scriptedFlow } from "./support.mjs";

const files = Array.from({ length: 200 }, (_, at) => [`file-${100 + at}.txt`, `line of ${100 + at}\n`.repeat(20)]);
scriptedFlow("app", ["A-1: Write many"], [{ write: Object.fromEntries(files), reply: "<promise>DONE</promise>" }]);
commit();
assert.equal(run("run"), 0);

await inBrowser((await dashboard()).url, async (page, { sees, follow }) => {
  let fetched = 0;
  page.on("request", (request) => (fetched += Number(request.url().includes("/diff?"))));
  await follow("Review");
  await sees("+line of 100");
  await page.getByText("List of files").click();
  await page.getByRole("button", { name: "file-299.txt" }).click();
  await sees("+line of 299");
  assert.equal(await page.locator(".file-list > button").count(), 200);
  assert.ok(fetched < 20, `${fetched} diffs were fetched`);
});
