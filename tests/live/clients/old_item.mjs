// An item keeps its whole history, however many runs have come since.

import assert from "node:assert/strict";

import { run } from "./night.mjs";
import { commit, dashboard, inBrowser, scriptedFlow } from "./support.mjs";

const step = {
  write: { "{{item.id}}.txt": "made\n" },
  reply: "I made {{item.id}}.\n<promise>DONE</promise>",
  cost: 0.25,
};
scriptedFlow("app", ["A-1: The first"], [step]);
commit();
assert.equal(run("run"), 0);
for (let later = 1; later <= 12; later += 1) {
  assert.equal(run("add", `Later ${later}`), 0);
  assert.equal(run("run"), 0);
}

await inBrowser((await dashboard()).url, async (page, { panel, sees, follow }) => {
  await follow("Items");
  await follow("The first");
  await sees("cost $0.25", panel);
  await follow("Transcript", panel);
  await sees("I made A-1.", panel);
  await follow("Close", panel);
  await follow("Review");
  await sees("0 of 13 read");
});
