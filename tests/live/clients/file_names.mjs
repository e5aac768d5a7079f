// Files have their own names whatever is in them, and whatever happened to them.

import assert from "node:assert/strict";

import { run } from "./night.mjs";
import { commit, dashboard, inBrowser, scriptedFlow, write } from "./support.mjs";

const step = {
  write: { "résumé 日本.txt": "naïve\n", "plan b/notes.txt": "<b>plain</b>", ':"odd" one.txt': "odd\n" },
  run: "mv 'old name.txt' 'ünë.txt' && chmod +x tool && rm gone.txt && printf 'a\\0b' > image.bin",
  reply: "<promise>DONE</promise>",
};
scriptedFlow("app", ["A-1: Name things"], [step]);
write("old name.txt", "It only moves.\n");
write("tool", "true\n");
write("gone.txt", "bye\n");
commit();
assert.equal(run("run"), 0);

await inBrowser((await dashboard()).url, async (page, { sees, follow }) => {
  await follow("Review");
  await sees("7 files");
  const headings = await page.locator(".diff > summary").allInnerTexts();
  assert.deepEqual(
    headings.map((text) => text.replace(/\s+/g, " ")),
    [
      ':"odd" one.txt new +1 −0',
      "gone.txt deleted +0 −1",
      "image.bin new binary",
      "plan b/notes.txt new +1 −0",
      "résumé 日本.txt new +1 −0",
      "tool now executable +0 −0",
      "old name.txt → ünë.txt +0 −0",
    ],
  );
  for (const [name, shown] of [
    ["gone.txt", "-bye"],
    ["image.bin", "This is a binary file."],
    ["plan b/notes.txt", "+<b>plain</b> no final newline"],
    ["résumé 日本.txt", "+naïve"],
  ]) {
    await page.getByRole("button", { name }).click();
    await sees(shown, page.getByRole("group", { name }));
  }
});
