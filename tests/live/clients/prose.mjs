// Markdown is drawn from the server's tree, and earlier turns of a conversation read as words.

import assert from "node:assert/strict";

import { run } from "./night.mjs";
import { commit, dashboard, inBrowser, scriptedFlow } from "./support.mjs";

const body = `
  Read [the guide](https://example.com/guide), not [this](javascript:alert(1)) or <img src=x>.

  | Size | Beds |
  |---|---|
  | Small | 12 |`;
const turns = [
  { when: { prompt: "Nurses" }, reply: "How many of them?" },
  { reply: '<question>Who is it **for**?</question>\n\n```json\n{"audience": "unknown"}\n```' },
];
const brief = { schema: { type: "object", required: ["audience"] } };
scriptedFlow("brief", [`B-1: Agree on the brief${body}`], turns, { loop: { conversation: true, outputs: { brief } } });
commit();
assert.equal(run("run"), 3);
assert.equal(run("answer", "B-1", "Nurses"), 0);
assert.equal(run("run"), 3);

await inBrowser((await dashboard()).url, async (page, { panel, sees, follow }) => {
  await follow("Open the whole conversation");
  await sees("How many of them?", panel);
  assert.deepEqual(await panel.locator(".bubble").allInnerTexts(), ["Who is it for?", "Nurses", "How many of them?"]);
  assert.equal(await panel.locator(".bubble b").innerText(), "for");

  const text = panel.getByRole("region", { name: "Text" });
  await sees("Read the guide, not this or <img src=x>.", text);
  const links = await text.locator("a, img").evaluateAll((all) => all.map((each) => each.href));
  assert.deepEqual(links, ["https://example.com/guide"]);
  assert.deepEqual(await text.locator("td").allInnerTexts(), ["Size", "Beds", "Small", "12"]);
});
