// One press acts on one item, however it is made, and each press that is meant counts.

import assert from "node:assert/strict";
import { once } from "node:events";

import { commit, dashboard, eventually, inBrowser, ralph, read, scriptedFlow } from "./support.mjs";

const six = (prefix) => Array.from({ length: 6 }, (_, at) => `${prefix}-${at + 1}: Task ${at + 1}`);
const done = { write: { "{{item.id}}.txt": "made\n" }, reply: "<promise>DONE</promise>" };
scriptedFlow("approve", six("A"), [done], { loop: { approval: true } });
scriptedFlow("retry", six("R").slice(0, 3), [{ reply: "No idea" }], {
  loop: { attempts: 1 },
});
commit();
await once(ralph("run", "--flow", "retry"), "exit");
ralph("run", "--flow", "approve", "--watch");

await inBrowser((await dashboard()).url, async (page, { dialog, press, sees, follow }) => {
  const card = (id) => page.getByRole("article", { name: id });
  const buttonOf = (id, name) => card(id).getByRole("button", { name, exact: true });
  const gone = (id) => card(id).waitFor({ state: "detached" });
  const sent = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.postDataJSON().item));
  /** Leaves the mouse on the button, and gives the place. */
  async function pointAt(button) {
    await button.hover();
    const { x, y, width, height } = await button.boundingBox();
    return [x + width / 2, y + height / 2];
  }
  /** The second click comes once the next card has taken the place of the first. */
  async function doubleClick(id, name) {
    await pointAt(buttonOf(id, name));
    await page.mouse.down();
    await page.mouse.up();
    await gone(id);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
  /** Until the next reload, so that a moment lasts however slow the machine is. */
  const stopTimers = () => page.evaluate(() => void (window.setTimeout = () => 0));
  const hold = async (key, times = 10) => {
    for (let at = 0; at < times; at += 1) await page.keyboard.down(key);
  };

  await follow("approve");
  await card("A-6").waitFor();
  await doubleClick("A-1", "Approve");
  // Two clicks that the browser does not count as a double one.
  const place = await pointAt(buttonOf("A-2", "Approve"));
  await stopTimers();
  await page.mouse.click(...place);
  await gone("A-2");
  await page.mouse.click(...place);
  await page.reload();
  // A card that goes by another hand slides the next one under a mouse that is about to click.
  await pointAt(buttonOf("A-3", "Approve"));
  await stopTimers();
  await once(ralph("skip", "--flow", "approve", "A-3"), "exit");
  await gone("A-3");
  await page.mouse.down();
  await page.mouse.up();
  await page.reload();
  assert.deepEqual(sent.splice(0), ["work/A-1", "work/A-2"]);

  // Clicks that are meant count, though they are on one spot.
  await buttonOf("A-4", "Approve").click();
  await gone("A-4");
  await buttonOf("A-5", "Approve").click();
  await sees("5 of 6", page.getByRole("group", { name: "Items finished" }));
  assert.deepEqual(sent.splice(0), ["work/A-4", "work/A-5"]);
  assert.match(read(".ralph-flow/approve/tasks.md"), /\[ \] A-6/);

  const agentsOfRun = async () => (await page.getByText(/^0 of \d+ at work$/).innerText()).split(" ")[2];
  await page.getByRole("button", { name: "One more agent" }).click({ clickCount: 3 });
  await sees("4 agents");
  await eventually("the run has four agents", async () => (await agentsOfRun()) === "4");
  for (const key of "+--") await page.keyboard.press(key);
  await eventually("the run has three agents", async () => (await agentsOfRun()) === "3");
  await hold("+");
  await page.keyboard.up("+");
  await eventually("a held key adds one", async () => (await agentsOfRun()) === "4");
  await sees("4 agents");
  await hold("a", 1);
  await dialog.waitFor();
  await hold("a");
  await page.keyboard.up("a");
  assert.equal(await dialog.getByLabel("Title").inputValue(), "");
  await hold("o", 3);
  await page.keyboard.up("o");
  assert.equal(await dialog.getByLabel("Title").inputValue(), "ooo");
  await press("Cancel", dialog);

  sent.length = 0;
  await follow("retry");
  await doubleClick("R-1", "Retry");
  await buttonOf("R-2", "Retry").focus();
  await hold("Enter");
  await gone("R-2");
  await buttonOf("R-3", "Retry").focus();
  await hold("Enter");
  await page.keyboard.up("Enter");
  // Enter opens the dialog, and is still down when a button of that has the focus.
  await buttonOf("R-3", "Skip").focus();
  await hold("Enter", 1);
  await dialog.getByRole("button", { name: "Skip" }).focus();
  await hold("Enter");
  await page.keyboard.up("Enter");
  assert.deepEqual(sent.splice(0), ["work/R-1", "work/R-2"]);
  await page.keyboard.press("Enter");
  await gone("R-3");
  assert.deepEqual(sent, ["work/R-3"]);
});
