// A checklist is edited while a run ticks its items.

import assert from "node:assert/strict";
import { resolve } from "node:path";

import { dashboard, eventually, inBrowser, ralph, read, scriptedFlow, write } from "./support.mjs";

const TASKS = ".ralph-flow/app/tasks.md";
const items = ["T-1: One", "T-2: Two", "T-3: Three", "T-4: Four", "T-5: Five", "T-6: Six"];
const waits = `until test -e '${resolve("go")}'/"$RALPH_ITEM_ID"; do sleep 0.05; done`;
scriptedFlow("app", items, [{ run: waits, reply: "<promise>DONE</promise>" }]);
write(TASKS, read(TASKS).replace("[ ] T-3", "[x] T-3"));

async function finish(id) {
  write(`go/${id}`, "");
  await eventually(`${id} is ticked`, () => read(TASKS).includes(`[x] ${id}`));
}

await inBrowser((await dashboard()).url, async (page, { press, sees, follow }) => {
  ralph("run", "--in-place");
  await sees("1 of 1 at work");
  await follow("Files");
  await follow("tasks.md");
  const sheet = page.getByRole("textbox", { name: "tasks.md" });
  const select = (text, from, to) =>
    sheet.evaluate(
      (field, [text, from, to]) => {
        field.focus();
        field.setSelectionRange(field.value.indexOf(text) + from, field.value.indexOf(text) + to);
      },
      [text, from, to],
    );
  const afterCaret = () => sheet.evaluate((field) => field.value.slice(field.selectionStart).split("\n")[0]);
  const shows = (text) => eventually(`${text} shows`, async () => (await sheet.inputValue()).includes(text));

  // With no edit the text follows the file, and the caret keeps its place in its line.
  await select("[x] T-3", 1, 2);
  write(TASKS, `# Plan\n\n${read(TASKS)}`);
  await shows("# Plan");
  await finish("T-1");
  await shows("[x] T-1");
  assert.equal(await afterCaret(), "x] T-3: Three");

  // The run ticks the lines on both sides of the one that is unticked.
  await page.keyboard.type(" ");
  await finish("T-2");
  await finish("T-4");
  await sees("Saving keeps both");
  await page.keyboard.press("Control+s");
  await sees("Saved tasks.md");
  await shows("[x] T-4");
  assert.deepEqual(read(TASKS).match(/\[.\] T-[1-4]/g), ["[x] T-1", "[x] T-2", "[ ] T-3", "[x] T-4"]);
  assert.equal(await afterCaret(), "] T-3: Three");

  // One line that both changed needs a choice, which costs no other line.
  await select("Six", 0, 3);
  await page.keyboard.type("Sixth");
  write(TASKS, read(TASKS).replace("Six", "Half a dozen"));
  await finish("T-5");
  await press("Save");
  await sees("T-6: Half a dozen", page.getByRole("status").filter({ hasText: "Not saved" }));
  assert.doesNotMatch(read(TASKS), /Sixth/);
  await press("Keep mine");
  await eventually("it is saved", () => /\[x\] T-5.*\n- \[ \] T-6: Sixth/.test(read(TASKS)));
});
