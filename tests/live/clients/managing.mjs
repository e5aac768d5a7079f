// From an empty project to an archived flow, at the width of a phone.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";

import { dashboard, eventually, inBrowser, read, write } from "./support.mjs";

const YAML = ".ralph-flow/site/ralphflow.yaml";

await inBrowser((await dashboard()).url, async (page, { dialog, press, sees, follow, submit }) => {
  await page.setViewportSize({ width: 375, height: 720 });
  await sees("This project has no flow yet");
  await press("Menu");
  await press("Theme: system");
  await press("Theme: light");
  await follow("Templates");
  await follow(/^research/);
  await sees("Clone the template to change it");
  await press("Clone");
  await submit("Clone", { "Name of the copy": "study" });
  await page.getByRole("heading", { name: "study" }).waitFor();
  await press("Delete");
  await submit("Delete");

  await press("New template");
  await press("Add a loop");
  await submit("Create", { Name: "pages", "Loop 1": "Draft", "Loop 2": "Edit" });
  await page.getByRole("textbox", { name: /draft-loop/ }).fill("Draft {{item.title}}.\n");
  await page.keyboard.press("Control+s");
  await sees("Saved");
  await press("Create a flow");
  await sees("Template", dialog);
  await submit("Create", { Name: "site" });
  await sees("Nothing to do yet");
  assert.equal(read(".ralph-flow/site/00-draft-loop/prompt.md"), "Draft {{item.title}}.\n");

  write(YAML, `# My own words\n${read(YAML)}`);
  await page.getByTitle("Choose the model of Edit").click();
  await submit("Save", { Model: "small-one" });
  await sees("small-one");
  assert.match(read(YAML), /^# My own words\n[^]*model: small-one/);
  await press("Add item");
  await submit("Add", { Title: "The front page" });

  for (const tab of ["Overview", /^Items/, "Graph", "Timeline", "Files", "Archives"]) {
    await follow(tab);
    await page.locator(".tabs [aria-current]", { hasText: tab }).waitFor();
    const fits = (element) => element.scrollWidth <= element.clientWidth;
    assert.ok((await page.locator("html").evaluate(fits)) && (await page.locator(".content").evaluate(fits)), `${tab}`);
  }
  await press("Archive and start afresh");
  await submit("Archive");
  await eventually("the archive shows", async () =>
    (await page.getByRole("textbox").inputValue()).includes("The front page"),
  );

  await page.reload();
  await press("Delete flow");
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "dark");
  await submit("Delete");
  await sees("This project has no flow yet");
  assert.ok(!existsSync(YAML));
});
