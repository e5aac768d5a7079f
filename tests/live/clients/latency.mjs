// Not a test: prints, as JSON, how many milliseconds a list takes to open and a hand edit takes to
// reach the screen. Run it in an empty folder, with the variables that support.mjs names:
//   node latency.mjs ITEMS

import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { dashboard, inBrowser, write } from "./support.mjs";

const EDITS = 15;
const items = Number(process.argv[2] ?? 10_000);

write("tasks.md", Array.from({ length: items }, (_, at) => `- [ ] A-${at + 1}: Task ${at + 1}\n`).join(""));
const { url } = await dashboard("tasks.md", "--port", "0");

await inBrowser(url, async (page) => {
  const shows = (text) => page.waitForFunction((wanted) => document.body.textContent.includes(wanted), text);
  const timed = async (act) => {
    const began = performance.now();
    await act();
    return Math.round(performance.now() - began);
  };
  await page.getByRole("link", { name: /^Items/ }).click();
  const open = await timed(() => page.reload().then(() => shows("Task 1")));
  const edits = [];
  for (let edit = 1; edit <= EDITS; edit += 1) {
    // Uneven pauses, so that edits do not fall in step with the server's looks.
    await sleep(100 + edit * 7);
    appendFileSync("tasks.md", `- [ ] Z-${edit}: Typed by hand\n`);
    edits.push(await timed(() => shows(`Items${(items + edit).toLocaleString("en")}`)));
  }
  edits.sort((one, other) => one - other);
  console.log(JSON.stringify({ items, open_ms: open, edit_median_ms: edits[EDITS >> 1], edit_worst_ms: edits.at(-1) }));
});
