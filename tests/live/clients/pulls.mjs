// Played in a project whose first pull request was merged, whose second was closed, and whose third is open.

import assert from "node:assert/strict";

import { dashboard, eventually, inBrowser, read } from "./support.mjs";

await inBrowser((await dashboard()).url, async (page, { press, sees, follow }) => {
  const list = page.getByRole("region", { name: "Pull requests" });
  await sees("Merged", list);
  const rows = await list.getByRole("listitem").allInnerTexts();
  assert.deepEqual(
    rows.map((row) => /A-\d|$/.exec(row)[0] + row.replace(/[^]*#\d\s+/, " ")),
    ["A-3 Open", "A-2 Closed", "A-1 Merged"],
  );
  const address = await list.getByRole("link", { name: "Pull request #" }).first().getAttribute("href");
  assert.match(address, /^https:\/\/github.com\/team\/shop\/pull\/\d$/);

  // Neither of these commits is on the local branch.
  await follow("Write a.txt", list);
  await sees("+A-1 saw");
  await follow("Write c.txt");
  await sees("In its pull request as");
  await page.getByRole("button", { name: "Comment on line 1" }).click();
  await page.getByLabel("Comment on c.txt:1").fill("please add more");
  await press("Refine with 1 comment");
  await eventually("the comment is under the item", () => read("tasks.md").includes("please add more"));
});
