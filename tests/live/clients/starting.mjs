// The form that starts a run begins from the last run's settings, and one change leaves the others alone.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";

import { commit, dashboard, inBrowser, ralph, read, scriptedFlow, write } from "./support.mjs";

const DONE = { write: { "{{item.id}}.txt": "made\n" }, reply: "<promise>DONE</promise>", cost: 0.5 };

scriptedFlow("paid", ["P-1: One", "P-2: Two", "P-3: Three", "P-4: Four"], [DONE]);
write(".ralph-flow/paid/ralphflow.yaml", "version: 2\nloops:\n  work: {prompt: prompt.md, tracker: tasks.md}\n");
write("tasks.md", "- [ ] T-1: Good\n- [ ] T-2: Bad\n");
write("agent.yaml", JSON.stringify({ steps: [DONE] }));
commit();

const ends = async (...args) => (await once(ralph("run", ...args), "exit"))[0];
const GATE = "test ! -e T-2.txt";
assert.equal(await ends("--flow", "paid", "--cli", "script", "--max-cost", "0.5", "--max-time=8h"), 4);
assert.equal(await ends("--script", "agent.yaml", "--gate", GATE, "tasks.md", "--attempts=1", "--max-cost=0.5"), 4);

await inBrowser(
  (await dashboard()).url,
  async (page, { dialog, press, sees, follow, stands, submit }) => {
    const value = (label) => dialog.getByLabel(label).inputValue();
    const finished = (text) => sees(text, page.getByRole("group", { name: "Items finished" }));
    await follow("paid");
    await press("Carry on");
    assert.deepEqual(
      [await value("Agent CLI"), await value("Cost limit"), await value("Time limit")],
      ["script", "0.5", "8h"],
    );
    await submit("Start");
    await finished("2 of 4");
    await sees("the limit of $0.50 in cost was reached", page.locator(".banners"));

    // A refusal speaks of the form, which stays open.
    await press("Carry on");
    await dialog.getByLabel("Time limit").fill("soon");
    await press("Start", dialog);
    await sees("the time limit is wrong", dialog);
    await dialog.getByLabel("Time limit").fill("");
    await dialog.getByLabel("Agent CLI").selectOption("");
    await press("Start", dialog);
    await sees(/claude.*choose another agent CLI/s, dialog.getByRole("alert"));
    assert.doesNotMatch(await dialog.innerText(), /--[a-z]/);

    // A field that is emptied takes its limit away.
    await dialog.getByLabel("Agent CLI").selectOption("script");
    await submit("Start", { "Cost limit in dollars": "" });
    await stands("Complete");
    await sees("No limit is set", page.getByRole("group", { name: /^Cost/ }));

    await follow("tasks.md");
    await press("Carry on");
    await sees(GATE, dialog);
    await submit("Start", { "Cost limit in dollars": "3" });
    await sees("$0.50 of $3.00");
    await stands("Needs you");
    assert.ok(!existsSync("T-2.txt"), "the gate kept the bad item out");

    // The gate goes only when it is asked to.
    await press("Retry", page.getByRole("article", { name: "T-2" }));
    await press("Start a run");
    await dialog.getByLabel("Keep the last run's other settings").uncheck();
    await sees("Nothing will be checked", dialog);
    write("script.yaml", read("agent.yaml"));
    await submit("Start");
    await stands("Complete");
    assert.ok(existsSync("T-2.txt"));
  },
  { expected: /status of 400/ },
);
