// An agent at work is told something from the page, which also says how it is confined.

import assert from "node:assert/strict";

import { commit, dashboard, inBrowser, read, scriptedFlow, write } from "./support.mjs";

const go = `${process.env.HOME}/go`;
const steps = [
  { when: { prompt: "Use SQLite" }, write: { "store.txt": "sqlite\n" }, reply: "<promise>DONE</promise>" },
  {
    run: `until [ -e ${go} ]; do sleep 0.1; done`,
    write: { "store.txt": "files\n" },
    reply: "<promise>DONE</promise>",
  },
];
scriptedFlow("app", ["A-1: Choose a store"], steps, { loop: { sandbox: "off" } });
commit();

await inBrowser((await dashboard()).url, async (page, { panel, press, sees, follow, submit }) => {
  await press("Start run");
  await submit("Start");
  await sees("Sandbox: off", page.locator(".head"));
  await follow("Choose a store", page.getByRole("region", { name: "Agents" }));
  await press("Tell", panel);
  await submit("Tell", { "What it should know": "Use SQLite" });
  await sees("An agent gets it before any of the work lands.");
  write(go, "");
  await sees("1 of 1", page.getByRole("group", { name: "Items finished" }));
  assert.equal(read("store.txt"), "sqlite\n");
});
