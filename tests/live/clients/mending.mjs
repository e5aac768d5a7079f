// A flow's file breaks during a run, and edits are held to what `ralph check` would say.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";

import { dashboard, eventually, inBrowser, ralph, read, scriptedFlow, write } from "./support.mjs";

const [YAML, PROMPT] = [".ralph-flow/app/ralphflow.yaml", ".ralph-flow/app/prompt.md"];
const GOOD = `version: 2
agent: {cli: script}
limits:
  cost_usd: 5
loops:
  work: {prompt: prompt.md, tracker: tasks.md}
`;
const BROKEN = GOOD.replace("cost_usd: 5", "cost_usd: [5]");

const steps = [{ when: { item: "T-1" }, reply: "<promise>DONE</promise>", cost: 0.25 }, { sleep: "10m" }];
scriptedFlow("app", ["T-1: Quick", "T-2: Endless"], steps);
write(YAML, GOOD);

async function scene(page, { dialog, press, sees, follow, stands, submit }) {
  let ended = once(ralph("run"), "exit");
  await sees("Endless", page.getByRole("region", { name: "Agents" }));
  write(YAML, BROKEN);
  await sees("ralphflow.yaml:4");
  await page.reload();
  await sees("The run goes on");
  await stands("Running");
  await sees("$0.25 of $5.00");
  await sees("Endless", page.getByRole("region", { name: "Agents" }));
  await press("Stop");
  await dialog.getByLabel("End the launches").check();
  await submit("Stop");
  await ended;
  await stands("Broken");

  const sheet = page.getByRole("textbox", { name: /^(ralphflow.yaml|prompt.md|tasks.md)$/ });
  async function remarkAt(line, text) {
    await sees(text, page.getByRole("list", { name: "Problems" }));
    assert.equal(await page.locator(".marked").evaluate((mark) => mark.firstChild.data.trim()), line);
    const [marked, aside] = [await page.locator(".marked").boundingBox(), await page.locator(".aside").boundingBox()];
    assert.ok(Math.abs(marked.y - aside.y) < 4, "the remark is level with its line");
  }
  await follow("Open the editor");
  await remarkAt("cost_usd: [5]", "cost_usd");
  const caretLine = (field) =>
    field === document.activeElement && field.value.slice(0, field.selectionStart).split("\n").length;
  await eventually("the caret is in the line", async () => (await sheet.evaluate(caretLine)) === 4);

  await sheet.fill(GOOD.replace("cost_usd", "cost_used"));
  await press("Save");
  await sees("Not saved");
  await remarkAt("cost_used: 5", "did you mean cost_usd");
  assert.equal(read(YAML), BROKEN);
  await sheet.fill(GOOD);
  await press("Save");
  await sees("Saved ralphflow.yaml");
  await page.locator(".remark").waitFor({ state: "detached" });
  await page.getByRole("button", { name: "Start run" }).waitFor();

  await follow("tasks.md");
  await page.getByRole("textbox", { name: "tasks.md" }).fill("- [x] T-1: Quick\n- [ ] T-2: Endless (depends on T-9)\n");
  await remarkAt("- [ ] T-2: Endless (depends on T-9)", "T-9, which does not exist");
  await press("Discard");

  await follow("prompt.md");
  await page.getByRole("textbox", { name: "prompt.md" }).fill("Do the work.\n{{#if item.body}}\nRead it.\n");
  await press("Save");
  await sees("Not saved");
  assert.equal(read(PROMPT), "Do the work.\n");
  const said = (await page.locator(".remark b").first().innerText()).replace(/^Line \d+: /, "");
  await press("Save anyway");
  await sees("Saved prompt.md, with 1 problem");
  const checked = spawnSync(process.env.RALPH, ["check"], { encoding: "utf8" });
  assert.ok(checked.stderr.replaceAll("`", "").includes(said), checked.stderr);
  await sheet.fill("Do the work.\n{{#if item.body}}\nRead it.\n{{/if}}\n");
  await press("Save");
  await eventually("it is saved", () => read(PROMPT).includes("{{/if}}"));

  await follow("Overview");
  ended = once(ralph("run"), "exit");
  await sees("1 of 1 at work");
  write(YAML, BROKEN);
  assert.deepEqual(await once(ralph("stop", "--now", "-f", "app"), "exit"), [0, null]);
  await ended;
}

await inBrowser((await dashboard()).url, scene, { expected: /status of 4(04|22)/ });
