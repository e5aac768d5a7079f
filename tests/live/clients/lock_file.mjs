// A huge lock file hides no other file, and is itself folded until it is asked for.

import assert from "node:assert/strict";

import { run } from "./night.mjs";
import { commit, dashboard, inBrowser, scriptedFlow } from "./support.mjs";

const lock = Array.from({ length: 5500 }, (_, at) => `package-${at} = "1.0.0"`.padEnd(43) + "\n").join("");
assert.equal(lock.length, 242_000);
const write = { "Cargo.lock": lock, "notes.txt": "one\ntwo\n", "zebra.txt": "stripes\n" };
scriptedFlow("app", ["A-1: Add packages"], [{ write, reply: "<promise>DONE</promise>" }]);
commit();
assert.equal(run("run"), 0);

await inBrowser((await dashboard()).url, async (page, { panel, sees, follow }) => {
  const showsEveryFile = async (within) => {
    await sees("+stripes", within);
    const headings = await within.locator(".commit > header, .diff > summary").allInnerTexts();
    assert.deepEqual(
      headings.map((text) => text.replace(/\s+/g, " ").replace(/^Landed as \w+ /, "")),
      ["3 files +5,503 −0", "notes.txt new +2 −0", "zebra.txt new +1 −0", "Cargo.lock lock file new +5,500 −0"],
    );
    assert.equal(await within.locator(".diff-line").count(), 3);
  };
  await follow("Items");
  await follow("Add packages");
  await follow("Changes", panel);
  await showsEveryFile(panel);
  await follow("Close", panel);

  await follow(/^Review/);
  await showsEveryFile(page.getByRole("article"));

  // A folded file has no line to comment on, so the words go to the note.
  await page.locator("summary", { hasText: "Cargo.lock" }).focus();
  await page.keyboard.type("cwhy");
  assert.equal(await page.getByLabel("What should change", { exact: true }).inputValue(), "why");
  await page.locator("summary", { hasText: "Cargo.lock" }).click();
  await sees("package-5499");
});
