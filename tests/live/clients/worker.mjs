// A run whose one agent is on the worker `far`, and lingers there until the file LETS_THE_AGENT_GO exists.

import { dashboard, inBrowser, write } from "./support.mjs";

await inBrowser((await dashboard()).url, async (page, { panel, sees, follow, stands }) => {
  const agents = page.getByRole("region", { name: "Agents" });
  await sees("1 of 1 at work", agents);
  await follow(/A-1.*agent-1@far/, agents);
  await sees("thinking", panel.getByRole("log"));
  await follow("Close", panel);
  await follow(/^Items/);
  await sees("agent-1@far", page.locator(".row"));

  write(process.env.LETS_THE_AGENT_GO, "");
  await stands("Complete");
  await follow("Timeline");
  await sees("agent-1@far");
});
