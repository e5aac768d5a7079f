// Not a test: prints, as JSON, how many milliseconds the items of a review take to open. The time runs from
// the key to the frame after the one that has the item's evidence, its whole file list and its first diff.

import assert from "node:assert/strict";

import { run } from "./night.mjs";
import { commit, dashboard, inBrowser, scriptedFlow } from "./support.mjs";

const ITEMS = 30;
const MANY_FILES = 200;

/** Each file has 40 lines of its own. */
function writes(count) {
  const text = (file) =>
    Array.from({ length: 40 }, (_, line) => `{{item.id}}: line ${line} of file ${file}\n`).join("");
  const files = Array.from({ length: count }, (_, file) => [`{{item.id}}/file-${file}.txt`, text(file)]);
  return { write: Object.fromEntries(files), reply: "<promise>DONE</promise>" };
}
const items = Array.from({ length: ITEMS }, (_, at) => `A-${at + 1}: Task ${at + 1}`);
scriptedFlow("app", items, [{ when: { item: "A-15" }, ...writes(MANY_FILES) }, writes(3)], { loop: { gate: "true" } });
commit();
assert.equal(run("run"), 0);

async function timeOpening({ key, id, files }) {
  const frame = () => new Promise(requestAnimationFrame);
  const isOpen = () => {
    const item = document.querySelector(`[aria-label="Review of ${id}"]`);
    return (
      item?.querySelector(".facts") &&
      item.querySelector(".diff-line") &&
      item.querySelectorAll(".diff").length === files
    );
  };
  const began = performance.now();
  dispatchEvent(new KeyboardEvent("keydown", { key }));
  while (!isOpen()) await frame();
  await frame();
  return Math.round(performance.now() - began);
}

await inBrowser((await dashboard("--port", "0")).url, async (page, { sees }) => {
  await sees("Items finished");
  // Until then the browser is still starting, and the machine is not quiet.
  await page.waitForLoadState("networkidle");
  const times = [];
  for (let number = 1; number <= ITEMS; number += 1) {
    const opening = { key: number === 1 ? "2" : "n", id: `A-${number}`, files: number === 15 ? MANY_FILES : 3 };
    times.push(await page.evaluate(timeOpening, opening));
    await page.locator(".diff-line").last().waitFor();
  }
  console.log(JSON.stringify({ worst_ms: Math.max(...times), many_files_ms: times[14], all_ms: times }));
});
