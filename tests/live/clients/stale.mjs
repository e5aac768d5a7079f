// An approval counts only for the commit that was shown, wherever in the page it is given.

import assert from "node:assert/strict";
import { appendFileSync, existsSync } from "node:fs";

import { run } from "./night.mjs";
import { commit, dashboard, eventually, inBrowser, read, scriptedFlow } from "./support.mjs";

const paints = (colour, when) => ({
  when,
  write: { "colour.txt": `${colour}\n` },
  reply: `It is ${colour}.\n<promise>DONE</promise>`,
});
const steps = [paints("green", { prompt: "Make it green" }), paints("blue", { prompt: "Make it blue" }), paints("red")];
steps.unshift(
  paints("teal", { item: "P-2", prompt: "Use teal" }),
  { when: { item: "P-2" }, reply: "<question>Which colour?</question>" },
  { when: { item: "P-3" }, reply: "It is dry already.\n<promise>DONE</promise>" },
);
scriptedFlow("paint", ["P-1: Paint it"], steps, { loop: { approval: true } });
commit();
assert.equal(run("run"), 3);

function repaint(colour) {
  assert.equal(run("answer", "P-1", `refine Make it ${colour}`), 0);
  assert.equal(run("run"), 3);
}

const scene = async (page, { panel, press, sees, follow }) => {
  const refused = async (within) => {
    await press("Approve", within);
    await sees("has changed since it was shown");
    await press("Dismiss");
    assert.equal(run("run"), 3);
    assert.ok(!existsSync("colour.txt"));
  };
  await follow("Review");
  await sees("+red");
  repaint("blue");
  await sees("The work has changed since you opened it");
  await sees("+red");
  await refused(page);
  await press("Show the new work");
  await sees("+blue");

  // A page that hears no news goes on showing the old work in its card and its panel.
  let isDeaf = false;
  await page.routeWebSocket(/live/, (socket) => {
    socket.connectToServer().onMessage((message) => isDeaf || socket.send(message));
  });
  await follow("Overview");
  await page.reload();
  await sees("It is blue.", page.getByRole("article"));
  isDeaf = true;
  repaint("green");
  await refused(page.getByRole("article"));
  await follow("Paint it", page.getByRole("article"));
  await refused(panel);

  isDeaf = false;
  await page.reload();
  await sees("It is green.", panel);

  // The panel names the new commit, which nobody has read.
  await press("Approve", panel);
  await sees("its work has changed since you last saw it");
  await sees("+green");
  assert.ok(!read(".ralph-flow/paint/tasks.md").includes("continue\n"));
  await follow("Overview");
  await sees("Pipeline");
  await press("Approve");
  await eventually("the answer is written", () => read(".ralph-flow/paint/tasks.md").includes("continue\n"));
  assert.equal(run("run"), 0);
  assert.equal(read("colour.txt"), "green\n");

  // An item that had no work on the screen shows its first work unasked.
  appendFileSync(".ralph-flow/paint/tasks.md", "- [ ] P-2: Paint the door\n- [ ] P-3: Let it dry\n");
  assert.equal(run("run"), 3);
  const queue = page.getByRole("navigation", { name: "To review" });
  await follow(/^Review/);
  await follow("P-3", queue);
  await sees("It changed nothing");
  await follow("P-2", queue);
  await sees("No changes to show");
  await page.getByLabel("Your answer").fill("Use teal");
  await press("Answer");
  await sees("Answered P-2");
  assert.equal(run("run"), 3);
  await sees("+teal");
  await press("Approve");
  await sees("Approved P-2");
};
await inBrowser((await dashboard()).url, scene, { expected: /status of 400/ });
