// The real `claude` on the mock model, which writes a greeting for T-1 and has no usage left for T-2.

import assert from "node:assert/strict";

import { dashboard, inBrowser, read } from "./support.mjs";

await inBrowser((await dashboard()).url, async (page, { dialog, panel, press, sees, follow, stands, submit }) => {
  await press("Start run");
  await submit("Start");
  await sees("1 of 2", page.getByRole("group", { name: "Items finished" }));
  assert.equal(read("greeting.txt"), "hello\n");

  const banner = page.getByRole("status").filter({ hasText: /Paused until .* from now/ });
  await sees(/usage limit/, banner);
  // Two requests, each of 100 tokens in and 20 out, at $3 and $15 a million.
  const cost = page.getByRole("group", { name: "Cost of this run" });
  await sees("$0.0012", cost);
  await sees(/tokens:\s240$/, cost);

  await follow(/^Items/);
  await follow("Write the greeting");
  await follow("Transcript", panel);
  await sees(/→ Write.*greeting\.txt/, panel.getByRole("log"));
  await sees("The greeting is written.", panel.getByRole("log"));
  await follow("Close", panel);

  await press("Stop");
  await dialog.getByLabel("End the launches").check();
  await submit("Stop");
  await stands("Interrupted");
  await banner.waitFor({ state: "detached" });
});
