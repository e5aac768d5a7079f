// An editor's agent plans work, hands it over and sees it through.

import assert from "node:assert/strict";

import { eventually, read, require, scriptedFlow, write } from "./support.mjs";

const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const DONE = { reply: "<promise>DONE</promise>", cost: 0.5 };
const steps = [
  { when: { prompt: "Use UTC" }, ...DONE },
  { when: { title: "Show dates" }, reply: "<question>Which zone?</question>" },
  DONE,
];
scriptedFlow("app", ["T-1: Parse dates", "T-2: Drop this"], steps);
write("../elsewhere.md", "- [ ] Not this project's\n");

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: process.env.RALPH, args: ["mcp"], env: process.env }));

async function call(name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

async function refusal(name, args) {
  const { isError, content } = await client.callTool({ name, arguments: args });
  assert.ok(isError);
  return content[0].text;
}

const status = async () => (await call("status")).flows[0];

const { tools } = await client.listTools();
assert.deepEqual(
  tools.map(({ name }) => name),
  ["status", "list", "add", "retry", "skip", "answer", "tell", "start", "stop", "report"],
);
assert.deepEqual(tools[2].inputSchema.required, ["title"]);

const { id } = await call("add", { title: "Show dates", body: "As the reader's clock has them.", after: ["T-1"] });
assert.match(read(".ralph-flow/app/tasks.md"), /Show dates/);
const blocked = await call("list", { state: "blocked", bodies: true });
assert.deepEqual([blocked.total, blocked.items[0].id, blocked.items[0].needs], [1, id, ["work/T-1"]]);
assert.match(blocked.items[0].body, /reader's clock/);
assert.match((await call("tell", { item: id, text: "Keep it short" })).delivery, /next prompt/);
assert.match(read(".ralph-flow/app/tasks.md"), /Keep it short/);
await call("skip", { item: "T-2" });
const { counts } = await status();
assert.deepEqual([counts.total, counts.pending, counts.blocked, counts.skipped], [3, 1, 1, 1]);

const { run } = await call("start", { watch: true });
await eventually("it asks", async () => (await status()).needs_a_person[0]?.question.text === "Which zone?");
await call("answer", { item: id, text: "Use UTC" });
await eventually("both are done", async () => (await status()).run.done === 2);
assert.deepEqual((await call("stop")).stopping, [run]);
await eventually("it has stopped", async () => (await status()).live_runs === 0);
const report = await call("report");
assert.deepEqual([report.run, report.spend.cost_usd], [run, 1]);
assert.match(report.markdown, /Show dates/);
assert.deepEqual((await call("retry", { item: "T-1" })).reopened, ["work/T-1"]);

assert.match(await refusal("skip", { item: "T-99" }), /T-99/);
assert.match(await refusal("add", { titel: "Misspelt" }), /titel/);
assert.match(await refusal("list", { flow: "../elsewhere.md" }), /outside this project/);
await client.close();
