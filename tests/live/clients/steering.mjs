// A run from its start to its stop, steered only from the page.

import assert from "node:assert/strict";

import { commit, dashboard, eventually, inBrowser, read, scriptedFlow, write } from "./support.mjs";

const MARKUP = "<script>window.broken = 1</script> <img src=x onerror='window.broken = 1'>";
const DONE = {
  write: { "{{item.id}}.txt": "made for {{item.title}}\n" },
  reply: "<promise>DONE</promise>",
  cost: 0.25,
};
const PROMPT = ".ralph-flow/app/prompt.md";

scriptedFlow(
  "app",
  [`T-1: Escape ${MARKUP}`, "T-2: Store the users", "T-3: List the users (depends on T-2)"],
  [
    { when: { item: "T-2", prompt: "Use Postgres" }, ...DONE },
    { when: { item: "T-2" }, reply: `<question>Which **database**? ${MARKUP}</question>` },
    { when: { title: "Never ends" }, write: { "first.txt": "" }, run: "sleep 600" },
    { ...DONE, reply: `<decision>Dates are ISO</decision>\n${DONE.reply}` },
  ],
  { limits: { cost_usd: 5 }, loop: { gate: "echo all 12 checks pass" } },
);
commit();

await inBrowser((await dashboard()).url, async (page, { dialog, panel, press, sees, follow, stands, submit }) => {
  await sees("This flow has not run yet");
  await press("Start run");
  await dialog.getByLabel("Keep going").check();
  await submit("Start", { Agents: "2" });
  await stands("Running");

  const question = page.getByRole("article", { name: "T-2" });
  await sees(`Which database? ${MARKUP}`, question);
  assert.equal(await page.title(), "(1) ralph");
  await question.getByRole("textbox").pressSequentially("Use Postgres");
  await press("Answer", question);
  await sees("3 of 3", page.getByRole("group", { name: "Items finished" }));
  await sees("$0.75 of $5.00");

  await follow(/^Items/);
  await follow(`Escape ${MARKUP}`);
  await sees("Dates are ISO", panel);
  await follow("Changes", panel);
  await sees(`+made for Escape ${MARKUP}`, panel);
  await follow("Gates", panel);
  await sees("all 12 checks pass", panel);
  await page.keyboard.press("j");
  await sees("Store the users", panel);
  await page.keyboard.press("Escape");
  await follow("Graph");
  await sees("2 of 3 items have links");
  await follow("Timeline");
  await sees("4 launches");

  await follow("Files");
  const sheet = page.getByRole("textbox", { name: "prompt.md" });
  await sheet.fill("Do the work.\nWrite tests first.\n");
  write(PROMPT, "# Rules\nDo the work.\n");
  await sees("Saving keeps both edits");
  await press("Save");
  await sees("Saved prompt.md");
  assert.equal(read(PROMPT), "# Rules\nDo the work.\nWrite tests first.\n");

  await page.keyboard.press("1");
  await page.keyboard.press("a");
  await submit("Add", { Title: "Never ends" });
  await press("One more agent");
  await sees("1 of 3 at work");
  await follow("Never ends", page.getByRole("region", { name: "Agents" }));
  await sees("Write: first.txt", panel.getByRole("log"));
  await page.keyboard.press("Escape");

  await press("Stop");
  await dialog.getByLabel("End the launches").check();
  await submit("Stop");
  await stands("Interrupted");
  await follow(/^Items/);
  await follow("List the users");
  await press("Undo", panel);
  await submit("Undo");
  await sees("Reverted T-3");
  await press("Skip", panel);
  await submit("Skip");
  await eventually("T-3 is skipped", () => /T-3.*skipped|~~T-3/.test(read(".ralph-flow/app/tasks.md")));
  assert.equal(await page.evaluate(() => window.broken), undefined);
});
