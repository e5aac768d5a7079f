// Typed text is sent, kept or asked about, and never turns into shortcuts.

import assert from "node:assert/strict";
import { once } from "node:events";

import { commit, dashboard, eventually, inBrowser, ralph, read, scriptedFlow } from "./support.mjs";

const done = { write: { "{{item.id}}.txt": "made\n" }, reply: "<promise>DONE</promise>" };
scriptedFlow("approve", ["A-1: One", "A-2: Two", "A-3: Three", "A-4: Four"], [done], { loop: { approval: true } });
scriptedFlow("talk", ["C-1: Agree"], [{ reply: "Who is it for?" }], { loop: { conversation: true } });
scriptedFlow("retry", ["R-1: One", "R-2: Two", "R-3: Three"], [{ reply: "No idea" }], {
  loop: { attempts: 1 },
});
commit();
await once(ralph("run", "--flow", "retry"), "exit");
await once(ralph("run", "--flow", "talk"), "exit");
ralph("run", "--flow", "approve", "--watch");

await inBrowser((await dashboard()).url, async (page, { dialog, press, sees, follow, submit }) => {
  const card = (id) => page.getByRole("article", { name: id });
  const fieldOf = (id) => card(id).getByRole("textbox");
  const gone = (id) => card(id).waitFor({ state: "detached" });
  const skipElsewhere = (id) => once(ralph("skip", "--flow", "approve", id), "exit");
  const unsent = page.getByRole("textbox", { name: "Unsent text" });

  await follow("approve");
  await card("A-4").waitFor();
  await fieldOf("A-1").fill("Rename the façade");
  await page.reload();
  assert.equal(await fieldOf("A-1").inputValue(), "Rename the façade");
  assert.equal(await fieldOf("A-2").inputValue(), "");
  await press("Approve", card("A-1"));
  await sees("Rename the façade", dialog);
  await submit("Cancel");
  assert.equal(await fieldOf("A-1").inputValue(), "Rename the façade");
  await press("Approve", card("A-1"));
  await submit("Approve without it");
  await sees("1 of 4", page.getByRole("group", { name: "Items finished" }));
  assert.equal(await unsent.count(), 0);

  // Another card goes, and this one keeps its caret.
  await fieldOf("A-3").pressSequentially("Fix ");
  await skipElsewhere("A-2");
  await gone("A-2");
  await page.keyboard.type("the ");
  assert.equal(await fieldOf("A-3").inputValue(), "Fix the ");
  await skipElsewhere("A-3");
  await gone("A-3");
  await page.keyboard.type("x axis, 2 + 2");
  assert.equal(await unsent.inputValue(), "Fix the x axis, 2 + 2");
  assert.equal(await dialog.count(), 0);
  await page.reload();
  assert.equal(await unsent.inputValue(), "Fix the x axis, 2 + 2");
  await press("Discard");
  await unsent.waitFor({ state: "detached" });

  // An empty field has nothing to keep, and Esc gives the keys back.
  await fieldOf("A-4").click();
  await skipElsewhere("A-4");
  await unsent.waitFor();
  await page.keyboard.press("Escape");
  await unsent.waitFor({ state: "detached" });
  await page.keyboard.press("x");
  await sees("Stop approve", dialog);
  await page.keyboard.press("Escape");
  await dialog.waitFor({ state: "detached" });

  await page.keyboard.press("a");
  await dialog.getByLabel("Details").pressSequentially("A long thought");
  await page.keyboard.press("Escape");
  await sees("Press Esc again to discard what you typed", dialog);
  const asked = once(page, "dialog");
  await page.evaluate(() => void setTimeout(() => location.reload()));
  const [question] = await asked;
  assert.equal(question.type(), "beforeunload");
  await question.dismiss();
  assert.equal(await dialog.getByLabel("Details").inputValue(), "A long thought");
  await page.keyboard.press("Escape");
  await dialog.waitFor({ state: "detached" });

  await follow("talk");
  await fieldOf("C-1").fill("Nurses");
  await press("Finish the conversation");
  await sees("Finish without your text?", dialog);
  await submit("Cancel");
  await fieldOf("C-1").press("Control+Enter");
  await gone("C-1");
  await sees("Answered C-1");
  assert.match(read(".ralph-flow/talk/tasks.md"), /Nurses/);
  assert.equal(await unsent.count(), 0);

  await follow("retry");
  await fieldOf("R-1").fill("Try the cache");
  await fieldOf("R-3").fill("Try the index");
  await press("Retry all 3 failed");
  await eventually("all are open", async () => (await page.getByRole("article").count()) === 0);
  assert.match(read(".ralph-flow/retry/tasks.md"), /R-1[^]*Try the cache[^]*R-2[^]*R-3[^]*Try the index/);
  const hasNoText = () => Object.keys(localStorage).every((name) => name.startsWith("ralph.shown."));
  await eventually("no sent text is kept", () => page.evaluate(hasNoText));
  assert.equal(await unsent.count(), 0);
});
