// What is chosen in a form is what happens: a phase to go back to, a dependency, and an agent CLI.

import assert from "node:assert/strict";
import { chmodSync, globSync } from "node:fs";
import { resolve } from "node:path";

import { dashboard, eventually, inBrowser, ralph, read, scriptedFlow, write } from "./support.mjs";

const phase = (name, more) => ({ prompt: "prompt.md", tracker: `${name}.md`, ...more });
const loops = { discover: phase("discover"), design: phase("design"), build: phase("build", { approval: true }) };
scriptedFlow("phases", [], [{ reply: "<promise>DONE</promise>" }]);
write(".ralph-flow/phases/ralphflow.yaml", JSON.stringify({ version: 2, agent: { cli: "script" }, loops }));
write(".ralph-flow/phases/discover.md", "- [ ] A-1: Discover\n");
write(".ralph-flow/phases/design.md", "- [ ] B-1: Design (depends on A-1)\n");
write(".ralph-flow/phases/build.md", "- [ ] C-1: Build (depends on B-1)\n");
scriptedFlow("list", ["T-1: One", "T-2: Two"], [], { loop: { prefix: "T" } });

// The only agent CLI that ralph can find is this empty one.
write("bin/codex", "#!/bin/sh\n");
chmodSync("bin/codex", 0o755);
process.env.PATH = `${resolve("bin")}:${process.env.PATH}`;

async function scene(page, { dialog, press, sees, follow, submit }) {
  const launched = async () => {
    const reply = await page.request.get(new URL("api/apps/phases/timeline", page.url()).href);
    return (await reply.json()).launches.map(({ item }) => item.id).join(" ");
  };
  const card = page.getByRole("article", { name: "C-1" });
  await follow("phases");
  const run = ralph("run", "--flow", "phases", "--watch");
  await card.getByRole("textbox").fill("Discover was fine but the design is too plain");
  await press("Go back", card);
  assert.deepEqual(await dialog.getByRole("option").allInnerTexts(), ["discover", "design"]);
  await submit("Go back");
  await eventually("the design alone is done again", async () => (await launched()) === "A-1 B-1 C-1 B-1 C-1");
  const [log] = globSync(".ralph-flow/.state/phases/runs/*/logs/4.log");
  assert.match(read(log), /Discover was fine but the design is too plain/);
  await eventually("it asks again", () => /approval/.test(read(".ralph-flow/phases/build.md")));
  await press("Go back", card);
  await dialog.getByLabel("Phase").selectOption("discover");
  await submit("Go back");
  await eventually("both are done again", async () => (await launched()).endsWith("B-1 C-1 A-1 B-1 C-1"));
  run.kill();

  await follow("list");
  await follow("Graph");
  await press("Add item");
  await submit("Add", { Title: "Three (depends on T-1 and T-2)" });
  await sees("Added T-3, after T-1, T-2");
  await sees("3 of 3 items have links");
  await press("Add item");
  await dialog.getByLabel("Title").fill("Four (depends on T-9)");
  await press("Add", dialog);
  await sees("there is no item T-9", dialog);
  assert.doesNotMatch(await dialog.innerText(), /--[a-z]/);
  await dialog.getByLabel("Title").fill("Picnic (depends on the weather)");
  await sees("name them under After", dialog);
  await submit("Add");
  await sees("3 of 4 items have links");
  await follow(/^Items/);
  await sees("Picnic (depends on the weather)");

  await follow("Templates");
  await follow(/^research/);
  await press("Clone");
  await submit("Clone", { "Name of the copy": "study" });
  await page.getByRole("heading", { name: "study" }).waitFor();
  await page.getByRole("textbox").fill("Read {{itme.title}}.\n");
  await sees("is not a known name", page.locator(".remarks"));
  await press("Discard");
  await press("Create a flow");
  await dialog.getByRole("option", { name: "The first installed" }).waitFor({ state: "attached" });
  await dialog.getByLabel("Name", { exact: true }).fill("list");
  await press("Create", dialog);
  await sees("there is already a flow named list", dialog);
  assert.doesNotMatch(await dialog.innerText(), /--[a-z]/);
  await submit("Create", { Name: "open" });
  assert.match(read(".ralph-flow/open/ralphflow.yaml"), /cli: codex/);

  // A template that has chosen its agent keeps it, and the form says so.
  const template = ".ralph-flow/.templates/study/ralphflow.yaml";
  write(template, read(template).replace("cli: claude", "cli: script"));
  await page.getByRole("heading", { name: "open" }).waitFor();
  await press("New flow");
  await dialog.getByLabel("Template").selectOption("study");
  await dialog.getByRole("option", { name: "The template's own" }).waitFor({ state: "attached" });
  await submit("Create", { Name: "chosen" });
  assert.match(read(".ralph-flow/chosen/ralphflow.yaml"), /cli: script/);
}

await inBrowser((await dashboard()).url, scene, { expected: /status of 40[09]/ });
