// A conversation that ends in an approval, and work that waits for one.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";

import { commit, dashboard, eventually, inBrowser, read, scriptedFlow } from "./support.mjs";

const brief = { schema: { type: "object", required: ["audience"] } };
const turns = [
  { when: { prompt: "One ward" }, reply: 'Then I have it all.\n\n```json\n{"audience": "nurses"}\n```' },
  { when: { prompt: "Nurses" }, reply: "How many of them?" },
  { reply: "Who is it for?" },
];
scriptedFlow("brief", ["B-1: Agree on the brief"], turns, {
  loop: { conversation: true, approval: true, outputs: { brief } },
});
const colours = [
  { when: { prompt: "Make it blue" }, write: { "colour.txt": "blue\n" }, reply: "Now blue.\n<promise>DONE</promise>" },
  { write: { "colour.txt": "red\n" }, reply: "It is red.\n<promise>DONE</promise>" },
];
scriptedFlow("paint", ["P-1: Paint it"], colours, { loop: { approval: true } });
commit();

await inBrowser((await dashboard()).url, async (page, { dialog, panel, press, sees, follow, submit }) => {
  const finished = () => sees("1 of 1", page.getByRole("group", { name: "Items finished" }));
  await follow("brief");
  await press("Start run");
  await submit("Start");
  await follow("Open the whole conversation");
  for (const [asked, answer] of [
    ["Who is it for?", "Nurses"],
    ["How many of them?", "One ward"],
  ]) {
    await sees(asked, panel.locator(".bubble.open"));
    await panel.getByRole("textbox").fill(answer);
    await press("Reply", panel);
  }
  await sees("Then I have it all", panel.locator(".bubble.open"));
  const history = async () => (await panel.locator(".bubble:not(.open)").allInnerTexts()).join(" / ");
  await eventually(
    "each turn shows once",
    async () => (await history()) === "Who is it for? / Nurses / How many of them? / One ward",
  );
  await press("Finish the conversation", panel);
  await press("Approve", panel);
  await follow("Close", panel);
  await finished();
  await follow("Files");
  await follow("brief.json");
  assert.match(await page.getByRole("textbox", { name: "outputs/brief.json" }).inputValue(), /nurses/);

  await follow("paint");
  await press("Start run");
  await dialog.getByLabel("Keep going").check();
  await submit("Start");
  await follow("Review the changes");
  await sees("+red");
  assert.ok(!existsSync("colour.txt"));
  await follow("Overview");
  await sees("Pipeline");
  await page.getByRole("textbox").fill("Make it blue");
  await press("Refine");
  await sees("Now blue.", page.getByRole("article"));
  await press("Approve");
  await sees("its work has changed since you last saw it");
  await press("Show the new work");
  await press("Approve");
  await follow("Overview");
  await finished();
  assert.equal(read("colour.txt"), "blue\n");
});
